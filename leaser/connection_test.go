package leaser_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

var one = leaser.Request{Key: "k", Count: 1}

func TestBadURLsNeverShowThePassword(t *testing.T) {
	for _, url := range []string{
		"redis://:s3cret@127.0.0.1:port", "redis://:s3cret/x@127.0.0.1", "redis://user:1/s3cret@127.0.0.1", "redis://s3cret?x@127.0.0.1",
		"redis://s3cret#x@127.0.0.1", "redis://:s3cret%zz@127.0.0.1", "redis:s3cret@127.0.0.1", "s3cret@127.0.0.1:6379",
		"http://:s3cret@127.0.0.1", "redis://127.0.0.1?password=s3cret", "redis://:s3cret@127.0.0.1/x",
	} {
		_, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{URL: url}})
		require.ErrorContains(t, err, "url: ", url)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestWrongPasswordIsRejectedAtOnce(t *testing.T) {
	guarded, deaf := redistest.Start(t, "requirepass right"), redistest.Start(t, `rename-command AUTH ""`)
	for _, url := range []string{"redis://:s3cret@" + guarded.Addr, "redis://nobody:s3cret@" + guarded.Addr, "redis://" + guarded.Addr, "redis://:s3cret@" + deaf.Addr} {
		err := connectTo(t, url).Ping(t.Context())
		require.ErrorIs(t, err, leaser.ErrRejected)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	assert.Equal(t, "count=2", guarded.Info("errorstat_WRONGPASS"), "no retries")
}

func TestUserDatabaseAndTLS(t *testing.T) {
	cert, port := redistest.NewCertificate(t), redistest.FreePort(t)
	server := redistest.Start(t, append(cert.Config(port), "user app on >p@ss ~* +@all")...)
	url := "rediss://app:p%40ss@127.0.0.1:" + port + "/3"
	lease(t, connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: url, TLS: cert.Client}}), one)
	assert.Contains(t, server.Info("db3"), "keys=2")
	assert.ErrorIs(t, connectTo(t, url).Ping(t.Context()), leaser.ErrRejected, "an unknown certificate")
}

func TestRepliesAreSortedByWhetherToRetry(t *testing.T) {
	server, l := startRedis(t)
	for _, c := range []struct {
		on, off []string
		want    error
		code    string
	}{
		{[]string{"CONFIG", "SET", "maxmemory", "1"}, []string{"CONFIG", "SET", "maxmemory", "0"}, leaser.ErrRejected, "OOM"},
		{[]string{"CONFIG", "SET", "min-replicas-to-write", "1"}, []string{"CONFIG", "SET", "min-replicas-to-write", "0"}, leaser.ErrUnavailable, "NOREPLICAS"},
		{[]string{"ACL", "SETUSER", "default", "-evalsha"}, []string{"ACL", "SETUSER", "default", "+evalsha"}, leaser.ErrRejected, "NOPERM"},
		{[]string{"REPLICAOF", "127.0.0.1", redistest.FreePort(t)}, []string{"REPLICAOF", "NO", "ONE"}, leaser.ErrUnavailable, "READONLY"},
	} {
		if c.code == "NOREPLICAS" && server.Major() < 7 {
			continue // min-replicas-to-write does not hold its scripts back
		}
		server.Do(c.on[0], c.on[1:]...)
		_, err := l.Lease(t.Context(), one)
		assert.ErrorIs(t, err, c.want)
		assert.ErrorContains(t, err, c.code)
		server.Do(c.off[0], c.off[1:]...)
	}
	redistest.Await(t, "the connection to the replica is dropped", func() bool { return server.Info("connected_clients") == "1" })
	assert.Equal(t, span(1, 1), lease(t, l, one).Range)
}

func TestOneFailureDropsEveryIdleConnection(t *testing.T) {
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server)
	l := connectTo(t, proxy.URL())
	proxy.Delay(20 * time.Millisecond)
	var warming sync.WaitGroup
	for range 10 {
		warming.Go(func() { assert.NoError(t, l.Ping(t.Context())) })
	}
	warming.Wait()
	server.Restart()
	_, err := l.Lease(t.Context(), one)
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	lease(t, l, one)
}

func TestLostReplyIsNeverSentAgain(t *testing.T) {
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server)
	l := connectTo(t, proxy.URL())
	lease(t, l, leaser.Request{Key: "k", Count: 10})
	require.True(t, handBack(t, l, "k", 10, 10))
	calls := server.Calls("evalsha")

	proxy.Drop(true)
	_, err := l.HandBack(t.Context(), "k", span(5, 9))
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	_, err = l.Lease(t.Context(), one)
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.Equal(t, calls+2, server.Calls("evalsha"))
}

func TestShortfallRepeatsTheWaitNotTheLease(t *testing.T) {
	primary := redistest.Start(t)
	replica := redistest.Start(t, "replicaof 127.0.0.1 "+primary.Port)
	redistest.Await(t, "the replica is up", func() bool { return replica.Info("master_link_status") == "up" })
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: primary.URL()}, WaitReplicas: 1})
	lease(t, l, one)

	replica.Freeze()
	waits, granted := primary.Calls("wait"), make(chan leaser.Grant)
	go func() {
		grant, _ := l.Lease(t.Context(), one)
		granted <- grant
	}()
	redistest.Await(t, "WAIT is repeated", func() bool { return primary.Calls("wait") >= waits+2 })
	replica.Thaw()
	assert.Equal(t, span(2, 2), (<-granted).Range)

	impatient := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: primary.URL(), Timeout: time.Second}, WaitReplicas: 2})
	grant, err := impatient.Lease(t.Context(), one)
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.Zero(t, grant, "an unconfirmed range is dropped")

	_, err = connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: replica.URL()}, WaitReplicas: 1}).Lease(t.Context(), one)
	assert.ErrorIs(t, err, leaser.ErrUnavailable, "WAIT on a demoted server is worth a retry")
}

func TestDeniedWaitBurnsNothing(t *testing.T) {
	server := redistest.Start(t, "user app on >pw ~* +@all -wait")
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: "redis://app:pw@" + server.Addr}, WaitReplicas: 1})
	_, err := l.Lease(t.Context(), one)
	require.ErrorIs(t, err, leaser.ErrRejected)
	assert.Zero(t, server.Int("DBSIZE"))
}

func TestSentinelIsAskedAgainThoughNothingFailed(t *testing.T) {
	t.Parallel()
	group, successor := redistest.StartSentinel(t, redistest.Setup{}), redistest.Start(t)
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{SentinelMaster: redistest.Master, SentinelAddrs: group.Addrs[:1]}})
	lease(t, l, one)
	// The old primary stays up and takes writes, as one does that restarts after a failover.
	group.Sentinels[0].Do("SENTINEL", "REMOVE", redistest.Master)
	group.Sentinels[0].Do("SENTINEL", "MONITOR", redistest.Master, "127.0.0.1", successor.Port, "1")
	redistest.Await(t, "leases move to the successor", func() bool {
		lease(t, l, one)
		return successor.Int("EXISTS", "k") == 1
	})
}

// leaseEventually retries as an allocator does.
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

func TestSentinelWithPasswordsAndTLSOutlivesAFrozenPrimary(t *testing.T) {
	t.Parallel()
	cert := redistest.NewCertificate(t)
	group := redistest.StartSentinel(t, redistest.Setup{Password: "s3cret", SentinelPassword: "watch", TLS: &cert})
	connection := leaser.Connection{
		URL: "rediss://:s3cret@127.0.0.1", TLS: cert.Client, Timeout: time.Second, SentinelMaster: redistest.Master, SentinelPassword: "watch",
		SentinelAddrs: append([]string{"127.0.0.1:" + redistest.FreePort(t)}, group.Addrs...), // the first is dead
	}
	patient := connection
	patient.Timeout = time.Minute
	conforms(t, connect(t, leaser.RedisOptions{Connection: patient, WaitReplicas: 1}))
	l := connect(t, leaser.RedisOptions{Connection: connection, WaitReplicas: 1})
	before := leaseEventually(t, l, one)

	wrongPassword, wrongName := connection, connection
	wrongPassword.SentinelPassword, wrongName.SentinelMaster = "wrong", "other"
	for _, wrong := range []leaser.Connection{wrongPassword, wrongName} {
		assert.ErrorIs(t, connect(t, leaser.RedisOptions{Connection: wrong}).Ping(t.Context()), leaser.ErrRejected)
	}

	renewed := wrongPassword
	renewed.SentinelCredentials = func(context.Context) (string, string, error) { return "", "watch", nil }
	assert.NoError(t, connect(t, leaser.RedisOptions{Connection: renewed}).Ping(t.Context()))

	group.Servers[0].Freeze()
	assert.Greater(t, leaseEventually(t, l, leaser.Request{Key: "k", Count: 1, Floor: before.Last}).First, before.Last)
}

func TestClusterWithPasswordAndTLSOutlivesAFrozenPrimary(t *testing.T) {
	t.Parallel()
	cert := redistest.NewCertificate(t)
	cluster := redistest.StartCluster(t, redistest.Setup{Password: "s3cret", TLS: &cert})
	owner := cluster.Primaries[cluster.Shard("k")]
	connection := leaser.Connection{URL: "rediss://:s3cret@" + owner.Public, TLS: cert.Client, Timeout: time.Minute}
	cluster.Calmly(func() { checkCluster(t, cluster, connection) })

	connection.Cluster, connection.Timeout = true, time.Second
	l := connect(t, leaser.RedisOptions{Connection: connection})
	before := leaseEventually(t, l, one)
	owner.Freeze()
	assert.Greater(t, leaseEventually(t, l, leaser.Request{Key: "k", Count: 1, Floor: before.Last}).First, before.Last)
}

func checkCluster(t *testing.T, cluster *redistest.Cluster, connection leaser.Connection) {
	_, err := connect(t, leaser.RedisOptions{Connection: connection}).Lease(t.Context(), leaser.Request{Key: "a", Count: 1})
	require.ErrorContains(t, err, "set cluster: true")

	connection.Cluster = true
	l := connect(t, leaser.RedisOptions{Connection: connection})
	var want []string
	for i := range 10 {
		want = append(want, fmt.Sprint("spread", i))
		lease(t, l, leaser.Request{Key: want[i], Count: 1})
	}
	assert.Equal(t, want, keysUnder(t, l, ""))
	conforms(t, l)

	t.Run("a batch follows a slot that has moved", func(t *testing.T) {
		require.NoError(t, errors.Join(leaseMany(t.Context(), l, 300)...))
		cluster.MoveSlot("many7", func() {
			lease(t, l, leaser.Request{Key: "many7", Count: 1})
			taken, err := leaser.HandBackAll(t.Context(), l, tailsOfMany(300))
			require.NoError(t, err)
			assert.False(t, taken[7])
			assert.NotContains(t, taken[8:], false)
		})
		assert.Len(t, keysUnder(t, l, "many"), 300)
	})
	t.Run("a probe reaches every primary", func(t *testing.T) {
		for _, primary := range cluster.Primaries {
			primary.Do("CONFIG", "SET", "maxmemory", "1")
			assert.ErrorContains(t, l.Probe(t.Context()), "OOM")
			primary.Do("CONFIG", "SET", "maxmemory", "0")
		}
	})
}

func keysUnder(t *testing.T, l *leaser.Redis, prefix string) (keys []string) {
	all, err := allCounters(t.Context(), l)
	require.NoError(t, err)
	for _, c := range all {
		if strings.HasPrefix(c.Key, prefix) {
			keys = append(keys, c.Key)
		}
	}
	return keys
}

func TestAScanFindsThisPrefixsCountersAlone(t *testing.T) {
	server, other := startRedis(t)
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL()}, KeyPrefix: "p[1]*:"})
	lease(t, l, leaser.Request{Key: "own", Count: 1})
	lease(t, other, leaser.Request{Key: "another application's", Count: 1})
	server.Do("MSET", "p[1]*:theirs", "4", "p1:other", "4")
	assert.Equal(t, []string{"own", "p[1]*:theirs"}, keysUnder(t, l, ""))

	require.NoError(t, l.Counters().Delete(t.Context(), "own"))
	_, err := l.Counter(t.Context(), "own")
	assert.ErrorIs(t, err, leaser.ErrNoCounter)
}
