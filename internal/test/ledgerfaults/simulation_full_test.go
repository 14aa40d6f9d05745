//go:build faults

package ledgerfaults

import "testing"

func TestSimulationInFull(t *testing.T) {
	t.Parallel()
	checkInterleavings(t, 100_000)
}
