package bench_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/latency"
	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

// BenchmarkMillionASecond warms up for one default horizon and then measures for another. Run it with -benchtime 1x.
func BenchmarkMillionASecond(b *testing.B) {
	const span = 30 * time.Second
	for _, c := range []struct {
		name       string
		toBoundary time.Duration
		periods    int
	}{{"steady", 12 * time.Hour, 1}, {"across a boundary", span + span*2/3, 2}} {
		b.Run(c.name, func(b *testing.B) {
			proxy := redistest.StartProxy(b, redistest.Start(b))
			proxy.Delay(5 * time.Millisecond)
			a := benchtest.Open(b, proxy.URL(), rules.Spec{
				Pattern: benchtest.Plain, Zone: "UTC", DayStart: time.Now().UTC().Add(c.toBoundary).Format(time.TimeOnly),
			})
			seq, err := a.Sequence(b.Context(), "r")
			require.NoError(b, err)
			drawAMillionASecond(b, seq, span, func(time.Duration) {})

			before, took := a.Stats(), new(latency.Histogram)
			drawAMillionASecond(b, seq, span, took.Add)
			after := a.Stats()
			require.Equal(b, c.periods, after.Keys)
			benchtest.ReportPercentiles(b, took)
			b.ReportMetric(float64(after.Waits-before.Waits), "waits")
			b.ReportMetric(float64(after.Leases-before.Leases)*1e6/float64(after.Issued-before.Issued), "redis-calls/million")
			b.ReportMetric(float64(after.Issued-before.Issued)/span.Seconds(), "numbers/s")
		})
	}
}

func drawAMillionASecond(b *testing.B, seq *allocator.Sequence, span time.Duration, record func(time.Duration)) {
	tick := time.NewTicker(time.Millisecond)
	defer tick.Stop()
	ctx, began := b.Context(), time.Now()
	for drawn := int64(0); drawn < span.Microseconds(); <-tick.C {
		for due := min(time.Since(began), span).Microseconds(); drawn < due; drawn++ {
			start := time.Since(began)
			if _, err := seq.Take(ctx); err != nil {
				b.Fatal(err)
			}
			record(time.Since(began) - start)
		}
	}
}
