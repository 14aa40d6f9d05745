package metrics_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/metrics"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func TestMetricsAreByRuleNeverByValue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spec := rules.Spec{Pattern: "{var:site}-{serial:3}", Start: 500, Lease: rules.Lease{Size: 100}}
		a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{`销"售`: spec}, allocator.Options{})
		require.NoError(t, err)
		for _, site := range []string{"A", "A", "B"} {
			_, err := a.Next(t.Context(), `销"售`, rules.Var{Name: "site", Value: site})
			require.NoError(t, err)
		}
		registry := prometheus.NewPedanticRegistry()
		require.NoError(t, registry.Register(metrics.NewCollector(a)))
		families, err := registry.Gather()
		require.NoError(t, err)

		got := map[string]float64{}
		for _, family := range families {
			require.Len(t, family.GetMetric(), 1)
			m := family.GetMetric()[0]
			for _, label := range m.GetLabel() {
				assert.Equal(t, `rule=销"售`, label.GetName()+"="+label.GetValue())
			}
			got[strings.TrimPrefix(family.GetName(), "seqlease_")] = m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
		}
		assert.Equal(t, map[string]float64{
			"issued_total": 3, "leases_total": 2, "lease_duration_seconds": 2, "errors_total": 0, "waits_total": 2, "wait_seconds_total": 0,
			"stock": 197, "wasted_total": 0, "capacity_used_ratio": 0.2, "losses_total": 0, "skipped_total": 0, "keys": 2,
			"handed_back_total": 0, "stopped_counters": 0, "passed_total": 2 * 499,
		}, got)
		problems, err := testutil.GatherAndLint(registry)
		require.NoError(t, err)
		assert.Empty(t, problems)
		require.NoError(t, a.Close(t.Context()))
	})
}

func ExampleNewCollector() {
	a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{"order": {Pattern: "SO{serial:6}"}}, allocator.Options{})
	if err != nil {
		log.Fatal(err)
	}
	registry := prometheus.NewRegistry()
	fmt.Println(registry.Register(metrics.NewCollector(a)), a.Close(context.Background()))
	// Output: <nil> <nil>
}
