//go:build faults

package leaser_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func TestMoveOutOfASentinelGroupOutlastsItsFailover(t *testing.T) {
	group := redistest.StartSentinel(t, redistest.Setup{})
	from := connect(t, leaser.RedisOptions{
		Connection: leaser.Connection{SentinelMaster: redistest.Master, SentinelAddrs: group.Addrs},
	})
	_, to := startRedis(t)
	leaseEventually(t, from, strictly("held"))
	assert.Equal(t, leaser.Carried{Raised: 1}, moveAll(t, from, to).Carried)
	assert.EqualValues(t, 2, lease(t, to, strictly("held")).First)

	old := group.Primary()
	for _, server := range group.Servers {
		redistest.Await(t, "each server has the mark", func() bool {
			return server.Do("HGET", "{held}:guard", "version") == old.Do("HGET", "{held}:guard", "version")
		})
	}
	old.Kill()
	group.AwaitFailover(t, old)
	redistest.Await(t, "the new primary refuses the counter", func() bool {
		_, err := from.Lease(t.Context(), strictly("held"))
		require.Error(t, err)
		return errors.Is(err, leaser.ErrBadCounter)
	})

	// The denial of TIME does not reach replicas, so a new counter can start until the move is run again.
	leaseEventually(t, from, strictly("late"))
	moveAll(t, from, to)
	_, err := from.Lease(t.Context(), strictly("later"))
	assert.ErrorIs(t, err, leaser.ErrRejected)
	assert.EqualValues(t, 2, lease(t, to, strictly("late")).First)
	assert.EqualValues(t, 3, lease(t, to, strictly("held")).First)
}
