//go:build faults

package faults

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
)

// withAndWithoutWait runs a test with the defaults, and waiting for all of a primary's replicas.
func withAndWithoutWait(t *testing.T, replicas int, test func(*testing.T, setup)) {
	t.Helper()
	for name, s := range map[string]setup{
		"defaults": {},
		// A skip of 1 hides nothing, so WAIT alone must keep the numbers unique.
		"wait_replicas": {waitReplicas: replicas, lossSkip: 1},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, s)
		})
	}
}

// crashAheadOfReplicas kills a primary that holds leases which its replicas
// never got. It leaves the fleet held, and returns the counter that died.
func crashAheadOfReplicas(f *fleet, primary redistest.Node, replicas ...redistest.Node) (counter int64) {
	f.t.Helper()
	for _, replica := range replicas {
		replica.Freeze()
	}
	// A frozen replica would still find the writes in its socket when it thaws.
	require.EqualValues(f.t, len(replicas), primary.Int("CLIENT", "KILL", "TYPE", "replica"))
	replicated := primary.Int("GET", f.key)
	f.plain.awaitLeases(20)
	redistest.Await(f.t, "the counter is ahead of the replicas", func() bool {
		counter = primary.Int("GET", f.key)
		return counter > replicated
	})
	primary.Kill()
	f.hold()
	for _, replica := range replicas {
		replica.Thaw()
	}
	return counter
}
