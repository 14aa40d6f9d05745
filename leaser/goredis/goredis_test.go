package goredis_test

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/leaser/leasertest"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

var ten = leaser.Request{Key: "k", Count: 10}

func TestMain(m *testing.M) {
	logging.Disable()
	m.Run()
}

func share(t *testing.T, rdb redis.UniversalClient) leaser.Connection {
	t.Helper()
	t.Cleanup(func() { _ = rdb.Close() })
	client, err := goredis.NewClient(rdb)
	require.NoError(t, err)
	return leaser.Connection{Client: client}
}

func connect(t *testing.T, rdb redis.UniversalClient, waitReplicas int) *leaser.Redis {
	t.Helper()
	l, err := leaser.NewRedis(leaser.RedisOptions{Connection: share(t, rdb), WaitReplicas: waitReplicas})
	require.NoError(t, err)
	return l
}

// leaseEventually retries as an allocator does.
func conforms(t *testing.T, l *leaser.Redis) {
	require.NoError(t, l.Init(t.Context()))
	leasertest.Run(t, l)
}

func leaseEventually(t *testing.T, l leaser.Leaser, req leaser.Request) (grant leaser.Grant) {
	t.Helper()
	redistest.Await(t, "a lease succeeds", func() bool {
		var err error
		if grant, err = l.Lease(t.Context(), req); err != nil {
			require.ErrorIs(t, err, leaser.ErrUnavailable)
		}
		return err == nil
	})
	return grant
}

func TestSingleServer(t *testing.T) {
	for _, protocol := range []int{2, 3} {
		t.Run(fmt.Sprint("RESP", protocol), func(t *testing.T) {
			rdb := redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr, Protocol: protocol, PoolSize: 2})
			l := connect(t, rdb, 0)
			conforms(t, l)
			checkRuleStore(t, rdb)
			require.NoError(t, l.Close())
			assert.NoError(t, rdb.Ping(t.Context()).Err(), "the caller's client stays open")
		})
	}
}

func checkRuleStore(t *testing.T, rdb redis.UniversalClient) {
	s, err := store.New(store.Options{Connection: share(t, rdb)})
	require.NoError(t, err)
	_, err = s.Get(t.Context(), "order")
	require.ErrorIs(t, err, rules.ErrUnknownRule)
	_, err = s.Put(t.Context(), "order", rules.Spec{Pattern: "SO{serial:6}"})
	require.NoError(t, err)
	page, err := s.List(t.Context(), store.Query{})
	require.NoError(t, err)
	require.Len(t, page.Entries, 1)
	assert.Equal(t, "SO{serial:6}", page.Entries[0].Rule.Spec().Pattern)
}

// Between a hand-back and go-redis's retry of it, another process leases the same range.
func TestLostReplyIsNeverSentAgain(t *testing.T) {
	for name, handBack := range map[string]func(*leaser.Redis, leaser.Range) error{
		"alone": func(l *leaser.Redis, tail leaser.Range) error {
			_, err := l.HandBack(t.Context(), "k", tail)
			return err
		},
		"in a batch": func(l *leaser.Redis, tail leaser.Range) error {
			_, err := leaser.HandBackAll(t.Context(), l, []leaser.Tail{{Key: "k", Range: tail}, {Key: "other", Range: tail}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			proxy := redistest.StartProxy(t, server)
			l, other := connect(t, redis.NewClient(&redis.Options{Addr: proxy.Addr}), 0), connect(t, redis.NewClient(&redis.Options{Addr: server.Addr}), 0)
			require.NoError(t, handBack(l, leaseEventually(t, l, ten).Range))
			held := leaseEventually(t, l, ten).Range

			proxy.DropOnce(func() {
				grant, err := other.Lease(t.Context(), ten)
				assert.NoError(t, err)
				assert.Equal(t, held, grant.Range)
			})
			assert.ErrorIs(t, handBack(l, held), leaser.ErrUnavailable)
			assert.Greater(t, leaseEventually(t, l, ten).First, held.Last)
		})
	}
}

// go-redis sends a whole pipeline again if its first reply says to try again, as during a slot move.
func TestPipelineIsNotRepeatedForItsFirstReply(t *testing.T) {
	server := redistest.Start(t)
	client, err := redisconn.New(redisconn.Options(share(t, redis.NewClient(&redis.Options{Addr: server.Addr}))))
	require.NoError(t, err)
	results := client.RunAll(t.Context(), []redisconn.Call{
		{Script: redisconn.NewScript("return redis.error_reply('TRYAGAIN later')"), Keys: []string{"a"}},
		{Script: redisconn.NewScript("return redis.call('INCR', KEYS[1])"), Keys: []string{"b"}},
	})
	assert.ErrorIs(t, results[0].Err, leaser.ErrUnavailable)
	assert.Equal(t, redisconn.Result{Value: int64(1)}, results[1])
}

func TestWaitIsOnTheConnectionThatWrote(t *testing.T) {
	t.Parallel()
	primary := redistest.Start(t)
	replica := redistest.Start(t, "replicaof 127.0.0.1 "+primary.Port)
	rdb := redis.NewClient(&redis.Options{Addr: primary.Addr, ReadTimeout: 500 * time.Millisecond, MinIdleConns: 4, PoolFIFO: true})
	l := connect(t, rdb, 1)
	leaseEventually(t, l, ten)
	replica.Freeze()
	_, err := l.Lease(t.Context(), ten)
	assert.ErrorIs(t, err, leaser.ErrUnavailable)
}

func TestFaultsMeanWhatTheyDoWithTheDefaultClient(t *testing.T) {
	server := redistest.Start(t, "requirepass right")
	wrong := connect(t, redis.NewClient(&redis.Options{Addr: server.Addr, Password: "s3cret"}), 0)
	_, err := leaser.HandBackAll(t.Context(), wrong, []leaser.Tail{{Key: "a", Range: leaser.Range{First: 1, Last: 1}}, {Key: "b", Range: leaser.Range{First: 1, Last: 1}}})
	for _, err := range []error{err, wrong.Ping(t.Context())} {
		require.ErrorIs(t, err, leaser.ErrRejected)
		assert.ErrorContains(t, err, "check the user and password")
		assert.NotContains(t, err.Error(), "s3cret")
	}

	rdb := redis.NewClient(&redis.Options{Addr: server.Addr, Password: "right", ReadTimeout: -1})
	l := connect(t, rdb, 0)
	server.Do("CONFIG", "SET", "maxmemory", "1")
	assert.ErrorContains(t, l.Probe(t.Context()), "free memory")
	server.Do("CONFIG", "SET", "maxmemory", "0")

	server.Do("REPLICAOF", "127.0.0.1", redistest.FreePort(t))
	assert.ErrorIs(t, l.Probe(t.Context()), leaser.ErrUnavailable)
	redistest.Await(t, "the connection to the replica is dropped", func() bool { return rdb.PoolStats().TotalConns == 0 })
	server.Do("REPLICAOF", "NO", "ONE")
	leaseEventually(t, l, ten)

	server.Freeze()
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err = l.Lease(brief, ten)
	assert.ErrorIs(t, err, context.DeadlineExceeded, "though go-redis would read for ever")
	server.Thaw()

	require.NoError(t, rdb.Close())
	assert.ErrorIs(t, l.Ping(t.Context()), leaser.ErrRejected)
}

func TestSentinel(t *testing.T) {
	t.Parallel()
	group := redistest.StartSentinel(t, redistest.Setup{})
	l := connect(t, redis.NewUniversalClient(&redis.UniversalOptions{MasterName: redistest.Master, Addrs: group.Addrs}), 1)
	conforms(t, l)
	before := leaseEventually(t, l, ten)
	group.Servers[0].Kill()
	assert.Greater(t, leaseEventually(t, l, leaser.Request{Key: "k", Count: 1, Floor: before.Last}).First, before.Last)

	routed := connect(t, redis.NewUniversalClient(&redis.UniversalOptions{MasterName: redistest.Master, Addrs: group.Addrs, RouteRandomly: true}), 0)
	assert.Greater(t, leaseEventually(t, routed, ten).First, before.Last, "a client that reads from replicas still leases from the primary")
}

func TestCluster(t *testing.T) {
	t.Parallel()
	cluster := redistest.StartCluster(t, redistest.Setup{})
	rdb := redis.NewUniversalClient(&redis.UniversalOptions{Addrs: []string{cluster.Primaries[0].Addr, cluster.Primaries[1].Addr}})
	cluster.Calmly(func() {
		conforms(t, connect(t, rdb, 1))
		checkRuleStore(t, rdb)
	})

	l := connect(t, rdb, 0)
	moving := leaser.Request{Key: "moving", Count: 10}
	last := leaseEventually(t, l, moving).Last
	leaseAtOnce := func() {
		grant, err := l.Lease(t.Context(), moving)
		require.NoError(t, err)
		require.Greater(t, grant.First, last)
		last = grant.Last
	}
	cluster.Calmly(func() {
		cluster.MoveSlot(moving.Key, leaseAtOnce)
		leaseAtOnce()
	})

	before := leaseEventually(t, l, ten)
	cluster.Primaries[cluster.Shard("k")].Kill()
	assert.Greater(t, leaseEventually(t, l, leaser.Request{Key: "k", Count: 1, Floor: before.Last}).First, before.Last)
}

func TestClientsThatCannotBeUsed(t *testing.T) {
	ring := redis.NewRing(&redis.RingOptions{})
	defer ring.Close()
	for _, c := range []struct {
		rdb  redis.UniversalClient
		want string
	}{{nil, "nil"}, {(*redis.Client)(nil), "nil"}, {ring, "Ring"}, {struct{ redis.UniversalClient }{}, "inside it"}} {
		_, err := goredis.NewClient(c.rdb)
		assert.ErrorContains(t, err, c.want)
	}
}
