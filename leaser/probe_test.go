package leaser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

// leaseRights is all that a user which only leases is given.
const leaseRights = "+ping +select +eval +evalsha +type +get +hget +hmget +hgetall +hset +incrby +pttl +pexpireat +persist +time +info +wait +zadd +zrem +zrangebylex +zlexcount"

func TestProbeFailsWhereALeaseWould(t *testing.T) {
	server := redistest.Start(t, "user app on >pw ~seqlease:* ~{seqlease:* "+leaseRights)
	l := connectTo(t, "redis://app:pw@"+server.Addr)
	require.ErrorIs(t, l.Probe(t.Context()), leaser.ErrCounterLost, "there is no register")
	assert.Zero(t, server.Int("DBSIZE"))
	require.NoError(t, connectTo(t, server.URL()).Init(t.Context()))
	require.NoError(t, l.Probe(t.Context()))

	server.Do("CONFIG", "SET", "maxmemory", "1")
	require.NoError(t, l.Ping(t.Context()))
	err := l.Probe(t.Context())
	assert.ErrorIs(t, err, leaser.ErrRejected)
	assert.ErrorContains(t, err, "free memory")
	server.Do("CONFIG", "SET", "maxmemory", "0")

	server.Do("ACL", "SETUSER", "app", "-time")
	assert.ErrorIs(t, l.Probe(t.Context()), leaser.ErrRejected)
	server.Do("ACL", "SETUSER", "app", "+time")

	server.Do("ACL", "SETUSER", "app", "resetkeys", "~own", "~{own*")
	assert.ErrorIs(t, l.Probe(t.Context()), leaser.ErrRejected, "it cannot reach the register")
	l = connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: "redis://app:pw@" + server.Addr}, AlwaysSkips: true})
	assert.NoError(t, l.Probe(t.Context()), "a user with only its rule's key can lease, if it skips")
	lease(t, l, leaser.Request{Key: "own", Count: 1})
	server.Do("ACL", "SETUSER", "app", "-evalsha")
	assert.ErrorIs(t, l.Probe(t.Context()), leaser.ErrRejected)
}

func TestServersTellWhatAScriptCanSee(t *testing.T) {
	server := redistest.Start(t, "user blind on >pw ~* +@all -info")
	sees := func(login string) []bool {
		found, err := connectTo(t, "redis://"+login+server.Addr).Counters().Servers(t.Context())
		require.NoError(t, err)
		require.Len(t, found, 1)
		return []bool{found[0].SeesRestarts, found[0].ExcusesNewID}
	}
	assert.Equal(t, []bool{true, server.Major() >= 7}, sees(""))
	assert.Equal(t, []bool{false, false}, sees("blind:pw@"))
	assert.Zero(t, server.Int("DBSIZE"))
}

func TestEveryScriptPassesAStrictProxy(t *testing.T) {
	conforms(t, connectTo(t, redistest.StartStrictProxy(t, redistest.Start(t)).URL()))
}
