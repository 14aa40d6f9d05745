package leaser_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/leasertest"
)

// leaseRights is all that a user which only leases is given.
const leaseRights = "+ping +select +eval +evalsha +type +get +hget +hmget +hgetall +hset +incrby +pttl +pexpireat +persist +time +info +wait"

func TestProbeFailsWhereALeaseWould(t *testing.T) {
	server := redistest.Start(t, "user app on >pw ~seqlease:* ~{seqlease:* "+leaseRights)
	l := connectTo(t, "redis://app:pw@"+server.Addr)
	require.NoError(t, l.Probe(t.Context()))
	assert.Zero(t, server.Int("DBSIZE"))

	server.Do("CONFIG", "SET", "maxmemory", "1")
	require.NoError(t, l.Ping(t.Context()))
	err := l.Probe(t.Context())
	assert.ErrorIs(t, err, leaser.ErrRejected)
	assert.ErrorContains(t, err, "free memory")
	server.Do("CONFIG", "SET", "maxmemory", "0")

	server.Do("ACL", "SETUSER", "app", "-time")
	assert.ErrorContains(t, l.Probe(t.Context()), "seqlease move has shut this server")
	server.Do("ACL", "SETUSER", "app", "+time")

	server.Do("ACL", "SETUSER", "app", "resetkeys", "~own", "~{own*")
	assert.NoError(t, l.Probe(t.Context()), "a user with only its rule's key can lease")
	server.Do("ACL", "SETUSER", "app", "-evalsha")
	assert.ErrorIs(t, l.Probe(t.Context()), leaser.ErrRejected)
}

func TestAbilitiesAreWhatAScriptCanDo(t *testing.T) {
	server := redistest.Start(t, "user blind on >pw ~* +@all -info", "user hasty on >pw ~* +@all -wait", "user reader on >pw ~* +@all -hset")
	abilities := func(login string) leaser.Abilities {
		found, err := connectTo(t, "redis://"+login+server.Addr).Abilities(t.Context())
		require.NoError(t, err)
		require.Len(t, found, 1)
		return found[0]
	}
	assert.Equal(t, leaser.Abilities{Addr: server.Addr, SeesRestarts: true, ExcusesNewID: server.Major() >= 7}, abilities(""))
	assert.Equal(t, leaser.Abilities{Addr: server.Addr}, abilities("blind:pw@"))
	assert.ErrorIs(t, abilities("hasty:pw@").Wait, leaser.ErrRejected)
	assert.ErrorIs(t, abilities("reader:pw@").Write, leaser.ErrRejected)
	assert.Zero(t, server.Int("DBSIZE"))
}

func TestEveryScriptPassesAStrictProxy(t *testing.T) {
	leasertest.Run(t, connectTo(t, redistest.StartStrictProxy(t, redistest.Start(t)).URL()))
}
