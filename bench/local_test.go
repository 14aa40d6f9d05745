package bench_test

import (
	"testing"

	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/rules"
)

// BenchmarkLocal gives each core a local handle. The baseline's cores share one counter.
func BenchmarkLocal(b *testing.B) {
	s := benchtest.NewSubject(b, rules.Spec{Pattern: benchtest.Plain})
	benchtest.Run(b, s.OnLocals(benchtest.Subject.Take), benchtest.AtomicAdd())
	stats := s.Allocator.Stats()
	b.ReportMetric(1e6*float64(stats.Wasted)/float64(stats.Issued), "wasted/million")
}
