package leaser_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

// impatient waits for one replica, and gives up on it in about a second.
func impatient(t *testing.T, server *redistest.Server) *leaser.Redis {
	return connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL(), Timeout: 500 * time.Millisecond}, WaitReplicas: 1})
}

func TestWritableReplicaIsNotAPrimary(t *testing.T) {
	primary, l := startRedis(t)
	lease(t, l, leaser.Request{Key: "k", Count: 10})
	replica, stray := startRedis(t, "replica-read-only no")
	follow(t, replica, primary)

	_, err := stray.Lease(t.Context(), one)
	assert.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.ErrorContains(t, err, "not a primary")
	assert.ErrorContains(t, advance(t, stray, "k", 99), "not a primary")
	assert.ErrorContains(t, stray.Probe(t.Context()), "not a primary")
	taken, _ := stray.HandBack(t.Context(), "k", span(5, 10))
	assert.False(t, taken)
	assert.EqualValues(t, 10, replica.Int("GET", "k"))
}

// With INFO denied it is the server that refuses the write, and Redis 6.2 wraps that reply in another.
func TestDemotionIsRetriedOnANewConnection(t *testing.T) {
	server := redistest.Start(t, "user app on >pw ~* +@all -info")
	for name, addr := range map[string]string{"direct": server.Addr, "strict proxy": redistest.StartStrictProxy(t, server).Addr} {
		l := connectTo(t, "redis://app:pw@"+addr)
		req := leaser.Request{Key: name, Count: 1}
		lease(t, l, req)
		server.Do("REPLICAOF", "127.0.0.1", redistest.FreePort(t))
		_, err := l.Lease(t.Context(), req)
		require.ErrorIs(t, err, leaser.ErrUnavailable, name)
		redistest.Await(t, "the connection is dropped", func() bool { return server.Info("connected_clients") == "1" })
		server.Do("REPLICAOF", "NO", "ONE")
		assert.Equal(t, span(2, 2), lease(t, l, req).Range)
		require.NoError(t, l.Close())
	}
}

func TestMissingReplicaCostsAtMostOneRange(t *testing.T) {
	t.Parallel()
	primary, replica := redistest.Start(t), redistest.Start(t)
	batch := leaser.Request{Key: "k", Count: 10_000, AtLeast: 10_000, Limit: 99_999}
	l := impatient(t, primary)
	_, err := l.Lease(t.Context(), batch)
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	require.Zero(t, primary.Int("DBSIZE"), "with no replica from the start, nothing is cut")

	follow(t, replica, primary)
	require.Equal(t, span(1, 10_000), leaseEventually(t, l, batch).Range)
	replica.Freeze() // it stays connected, so only a write shows that it is gone
	for _, retry := range []*leaser.Redis{l, l, l, impatient(t, primary)} {
		_, err = retry.Lease(t.Context(), batch)
		require.ErrorIs(t, err, leaser.ErrUnavailable)
	}
	assert.EqualValues(t, 20_000, primary.Int("GET", "k"))
	replica.Thaw()
	assert.Equal(t, span(20_001, 30_000), leaseEventually(t, l, batch).Range)
}

func TestLostRepliesCostAtMostOneRange(t *testing.T) {
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server)
	l := connectTo(t, proxy.URL())
	req := leaser.Request{Key: "k", Count: 10}
	lease(t, l, req)
	proxy.Drop(true)
	for range 5 {
		_, err := l.Lease(t.Context(), req)
		require.ErrorIs(t, err, leaser.ErrUnavailable)
	}
	proxy.Drop(false)
	assert.Equal(t, span(21, 30), lease(t, l, req).Range)
}

func TestAdvanceAndProbeWaitForReplicas(t *testing.T) {
	t.Parallel()
	primary, replica := redistest.Start(t), redistest.Start(t)
	l := impatient(t, primary)
	assert.NoError(t, l.Counters().Advance(t.Context(), []counter.Advance{{Copy: copyNamed("k"), To: 50}}, true)[0])
	assert.ErrorIs(t, advance(t, l, "k", 50), leaser.ErrUnavailable)
	assert.ErrorIs(t, l.Probe(t.Context()), leaser.ErrUnavailable)

	follow(t, replica, primary)
	redistest.Await(t, "an advance is confirmed", func() bool { return advance(t, l, "k", 70) == nil })
	assert.EqualValues(t, 70, replica.Int("GET", "k"))
}
