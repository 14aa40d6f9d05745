//go:build faults

package counter_test

func init() { interleavings = 100_000 }
