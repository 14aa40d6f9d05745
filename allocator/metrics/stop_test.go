package metrics_test

import (
	"context"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/allocator/metrics"
	"github.com/seqlease/seqlease/leaser"
)

// A scriptedProber answers each probe with the next of its errors.
type scriptedProber struct {
	leaser.Leaser
	answers chan error
}

func (p scriptedProber) Probe(ctx context.Context) error {
	select {
	case err := <-p.answers:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func TestAStopShowsWithNoLeaseAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		prober := scriptedProber{answers: make(chan error)}
		gauge, began := metrics.WatchForStop(t.Context(), prober, slog.New(slog.NewTextHandler(&log, nil))), time.Now()
		var shown []float64
		for _, err := range []error{nil, leaser.ErrUnavailable, leaser.ErrCounterLost, leaser.ErrCounterLost, leaser.ErrUnavailable, nil} {
			prober.answers <- err
			synctest.Wait()
			shown = append(shown, testutil.ToFloat64(gauge))
		}
		assert.Equal(t, []float64{0, 0, 1, 1, 1, 0}, shown)
		assert.Equal(t, 25*time.Second, time.Since(began))
		assert.Regexp(t, `^.*ERROR.*leases are stopped.*\n.*INFO.*leases can go on.*\n$`, log.String())
	})
}
