package benchtest

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
)

// This file uses what the release lacks. When scripts/bench builds the benchmarks on the release, it leaves the file out.

// OnLocals returns a [Loop] that runs loop on a local handle, of which there is one for each core.
func (s Subject) OnLocals(loop func(Subject, int) error) Loop {
	free := make(chan Subject, runtime.GOMAXPROCS(0))
	for range cap(free) {
		free <- Subject{Sequence: s.Sequence.Local()}
	}
	return func(n int) error {
		own := <-free
		defer func() { free <- own }()
		return loop(own, n)
	}
}

// RequireQuiet fails the benchmark if a has opened a window by its end.
func RequireQuiet(b *testing.B, a *allocator.Allocator) {
	b.Cleanup(func() { require.Zero(b, a.Stats().Windows, "a window opened, so this was not the quiet path") })
}
