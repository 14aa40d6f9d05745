//go:build faults

package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func startSentinel(t *testing.T) (*redistest.Sentinel, leaser.Connection) {
	t.Helper()
	group := redistest.StartSentinel(t, redistest.Setup{})
	return group, leaser.Connection{SentinelMaster: redistest.Master, SentinelAddrs: group.Addrs}
}

func TestSentinelFailoverToALaggingReplica(t *testing.T) {
	t.Parallel()
	withAndWithoutWait(t, 2, func(t *testing.T, s setup) {
		group, connection := startSentinel(t)
		f := startFleet(t, connection, s)
		old := group.Servers[0]

		lost := crashAheadOfReplicas(f, old, group.Servers[1:]...)
		require.Less(t, group.AwaitFailover(t, old).Int("GET", f.key), lost)
		if s.waitReplicas > 0 {
			old.Restart() // no lease is confirmed until it is back as a replica
		}
		// The worst order: the first lease comes from a process with no floor.
		awaitFreshNumbers(t, f.restart(0))

		assert.NotEmpty(t, f.finish(controlRepeats))
	})
}

// The old primary takes writes for about ten seconds after the promotion.
func TestSentinelFailoverByHand(t *testing.T) {
	t.Parallel()
	withAndWithoutWait(t, 2, func(t *testing.T, s setup) {
		group, connection := startSentinel(t)
		f := startFleet(t, connection, s)
		old := group.Servers[0]

		redistest.Await(t, "a sentinel starts the failover", func() bool {
			_, err := group.Sentinels[0].Try("SENTINEL", "FAILOVER", redistest.Master)
			return err == nil
		})
		group.AwaitFailover(t, old)
		f.restart(0) // it leases from the new primary while the others still use the old
		redistest.Await(t, "the old primary steps down", func() bool { return old.Info("role") == "slave" })

		assert.NotEmpty(t, f.finish(controlRepeats))
	})
}
