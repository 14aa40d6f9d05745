//go:build faults

package ledgerfaults

import (
	"flag"
	"testing"
)

var interleavingsInFull = flag.Int("interleavings", 100_000, "how many seeds to run")

func TestSimulationInFull(t *testing.T) {
	t.Parallel()
	checkInterleavings(t, *interleavingsInFull)
}
