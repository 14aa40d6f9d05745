package leaser_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func TestEndedContextIsTheError(t *testing.T) {
	server, l := startRedis(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	for range 20 { // a select between two ready cases takes either
		_, err := l.Lease(cancelled, one)
		require.Equal(t, context.Canceled, err)
		_, err = l.HandBack(cancelled, "k", span(1, 1))
		require.Equal(t, context.Canceled, err)
		_, err = allCounters(cancelled, l)
		require.Equal(t, context.Canceled, err)
		require.Equal(t, context.Canceled, l.Ping(cancelled))
	}
	assert.Zero(t, server.Int("DBSIZE"))

	server.Freeze()
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	_, err := l.Lease(brief, one)
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	assert.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.ErrorContains(t, err, "redis is unavailable at "+server.Addr)
}

func TestCredentialsAreReadAtEachDial(t *testing.T) {
	server := redistest.Start(t, "user app on >first ~* +@all")
	var password atomic.Value
	password.Store("first")
	errNoToken := errors.New("the token service is down")
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{
		URL: "redis://app@" + server.Addr,
		Credentials: func(context.Context) (string, string, error) {
			if password.Load() == "" {
				return "", "", errNoToken
			}
			return "", password.Load().(string), nil
		},
	}})
	lease(t, l, one)

	server.Do("ACL", "SETUSER", "app", "resetpass", ">second")
	server.Do("CLIENT", "KILL", "USER", "app")
	err := l.Ping(t.Context())
	require.ErrorIs(t, err, leaser.ErrRejected)
	assert.NotContains(t, err.Error(), "first")

	password.Store("")
	err = l.Ping(t.Context())
	assert.ErrorIs(t, err, errNoToken)
	assert.ErrorIs(t, err, leaser.ErrUnavailable)

	password.Store("second")
	assert.Equal(t, span(2, 2), lease(t, l, one).Range)
}

func TestSharedClientIsOneSetOfConnections(t *testing.T) {
	server := redistest.Start(t)
	client, err := leaser.NewClient(leaser.Connection{URL: server.URL()})
	require.NoError(t, err)
	shared := leaser.RedisOptions{Connection: leaser.Connection{Client: client}}
	first, second := connect(t, shared), connect(t, shared)
	lease(t, first, one)
	require.NoError(t, first.Close())
	assert.ErrorIs(t, first.Ping(t.Context()), leaser.ErrRejected)
	lease(t, second, one)
	redistest.Await(t, "only this test's connection stands beside theirs", func() bool { return server.Info("connected_clients") == "2" })

	require.NoError(t, client.Close())
	assert.ErrorContains(t, second.Ping(t.Context()), "closed")

	for _, wrong := range []leaser.Connection{{Client: client, URL: server.URL()}, {Client: &leaser.Client{}}} {
		_, err = leaser.NewRedis(leaser.RedisOptions{Connection: wrong})
		assert.ErrorContains(t, err, "client: ")
	}
}

// leaseMany leases 10 serials of each of count keys, all at once, and returns their errors.
func leaseMany(ctx context.Context, l leaser.Leaser, count int) []error {
	errs := make([]error, count)
	var leasing sync.WaitGroup
	for i := range count {
		leasing.Go(func() {
			// Each key has a start of its own, so that an answer which reaches the wrong caller shows.
			start := int64(i + 1)
			grant, err := l.Lease(ctx, leaser.Request{Key: fmt.Sprint("many", i), Count: 10, Start: start})
			if errs[i] = err; err == nil && grant.Range != span(start, start+9) {
				errs[i] = fmt.Errorf("key %d got %v", i, grant.Range)
			}
		})
	}
	leasing.Wait()
	return errs
}

func tailsOfMany(count int) []leaser.Tail {
	tails := make([]leaser.Tail, count)
	for i := range tails {
		tails[i] = leaser.Tail{Key: fmt.Sprint("many", i), Range: span(int64(i+5), int64(i+10))}
	}
	return tails
}

func TestManyKeysShareRoundTrips(t *testing.T) {
	const keys = 2000
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server)
	proxy.Delay(20 * time.Millisecond)
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: proxy.URL(), Timeout: time.Minute}})
	// The server reads once for each round trip at least, and once for each 16 KB.
	readsOf := func(job func()) (reads int) {
		server.Do("CONFIG", "RESETSTAT")
		job()
		_, err := fmt.Sscan(server.Info("total_reads_processed"), &reads)
		require.NoError(t, err)
		return reads
	}
	lease(t, l, one)
	require.True(t, handBack(t, l, "k", 1, 1))
	_, err := l.Counter(t.Context(), "k")
	require.NoError(t, err)

	assert.Less(t, readsOf(func() { require.NoError(t, errors.Join(leaseMany(t.Context(), l, keys)...)) }), keys/5)
	assert.Less(t, readsOf(func() {
		taken, err := leaser.HandBackAll(t.Context(), l, tailsOfMany(keys))
		require.NoError(t, err)
		assert.NotContains(t, taken, false)
	}), keys/5)
	assert.Less(t, readsOf(func() {
		all, err := allCounters(t.Context(), l)
		require.NoError(t, err)
		require.Len(t, all, keys+1)
		assert.Equal(t, leaser.Counter{Key: "many10", Value: 14, Top: 20, Start: 11, Limit: 999_999_999_999_999}, all[3].Counter)
	}), keys/5)
}

func TestDeadServerIsSentOneBatchALane(t *testing.T) {
	const keys = 5000
	server := redistest.Start(t)
	proxy := redistest.StartProxy(t, server)
	l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: proxy.URL(), Timeout: time.Minute}})
	proxy.Drop(true)
	taken, err := leaser.HandBackAll(t.Context(), l, tailsOfMany(keys))
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.Len(t, taken, keys)
	const lanes, attempts = 8, 3
	assert.LessOrEqual(t, proxy.Dropped(), int64(lanes))

	advances := slices.Repeat([]counter.Advance{{Copy: copyNamed("k")}}, keys)
	require.ErrorIs(t, l.Counters().Advance(t.Context(), advances, true)[keys-1], leaser.ErrUnavailable)
	assert.LessOrEqual(t, proxy.Dropped(), int64(lanes+lanes*attempts))

	for _, err := range leaseMany(t.Context(), l, 500) {
		require.ErrorIs(t, err, leaser.ErrUnavailable)
	}
	proxy.Drop(false)
	assert.NoError(t, errors.Join(leaseMany(t.Context(), l, 500)...), "every lane is free again")
}

func TestAScanFindsOnlyCounters(t *testing.T) {
	server, l := startRedis(t)
	lease(t, l, leaser.Request{Key: "own", Count: 10, Start: 5000, Limit: 5099, Rule: "order"})
	for key, value := range map[string]string{"seqlease:n:theirs": "4", "seqlease:n:text": "x", "seqlease:n:{brace}": "1", "elsewhere": "9"} {
		server.Do("SET", key, value)
	}
	all, err := allCounters(t.Context(), l)
	require.NoError(t, err)
	require.Len(t, all, 2)
	assert.Equal(t, leaser.Counter{Key: "own", Value: 5009, Top: 5009, Start: 5000, Limit: 5099, Rule: "order"}, all[0].Counter)
	assert.Equal(t, leaser.Counter{Key: "seqlease:n:theirs", Value: 4}, all[1].Counter)
	_, err = l.Counter(t.Context(), "seqlease:n:text")
	assert.ErrorContains(t, err, "whole number")
}

func TestManyCountersEachGetTheirOwnAnswer(t *testing.T) {
	const keys = 300
	for name, url := range map[string]func(*redistest.Server) string{
		"a plain server":                     (*redistest.Server).URL,
		"a proxy that wants one slot's keys": func(s *redistest.Server) string { return redistest.StartStrictProxy(t, s).URL() },
	} {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: url(server), Timeout: time.Minute}})
			require.NoError(t, errors.Join(leaseMany(t.Context(), l, keys)...))
			lease(t, l, leaser.Request{Key: "many70", Count: 1})
			server.Do("HSET", "{many130}:guard", "refused", "a sign")
			server.Do("SET", "{many299}:guard", "text")
			kept := map[int]bool{70: true, 130: true, 299: true}

			taken, err := leaser.HandBackAll(t.Context(), l, tailsOfMany(keys))
			require.NoError(t, err)
			all, err := l.Counters().AllToCarry(t.Context(), counter.Register{}, func(string) bool { return true })
			require.NoError(t, err)
			require.Len(t, all, keys)
			for _, counter := range all {
				i, err := strconv.Atoi(strings.TrimPrefix(counter.Key, "many"))
				require.NoError(t, err)
				assert.Equal(t, !kept[i], taken[i], counter.Key)
				assert.Equal(t, !kept[i], counter.Value == int64(i+4), counter.Key)
				assert.Equal(t, i == 299, counter.Problem != "", counter.Key)
			}

			server.Do("REPLICAOF", "127.0.0.1", redistest.FreePort(t))
			taken, err = leaser.HandBackAll(t.Context(), l, tailsOfMany(keys))
			assert.ErrorIs(t, err, leaser.ErrUnavailable)
			assert.NotContains(t, taken, true)
		})
	}
}

func TestBatchSendsAnUnknownScriptOnce(t *testing.T) {
	server, l := startRedis(t)
	require.NoError(t, errors.Join(l.Counters().Advance(t.Context(), slices.Repeat([]counter.Advance{{Copy: copyNamed("k"), To: 5}}, 200), true)...))
	assert.Equal(t, 1, server.Calls("eval"))
}

// Each key counts from its own million, so a reply that reaches the wrong caller shows.
func TestSharedPipelineKeepsRepliesApartUnderCancellation(t *testing.T) {
	server, l := startRedis(t)
	var wg sync.WaitGroup
	for caller := range int64(30) {
		wg.Go(func() {
			req := leaser.Request{Key: fmt.Sprint("k", caller), Count: 3, Start: (caller + 1) * 1_000_000}
			var highest int64
			for i := range 40 {
				if caller == 0 && i%10 == 0 {
					_, _ = server.Try("SCRIPT", "FLUSH")
					_, _ = server.Try("CLIENT", "KILL", "TYPE", "normal")
				}
				ctx, cancel := context.WithCancel(t.Context())
				if i%2 == 0 {
					time.AfterFunc(time.Duration(i)*100*time.Microsecond, cancel)
				}
				grant, err := l.Lease(ctx, req)
				cancel()
				if err == nil {
					assert.Equal(t, caller+1, grant.First/1_000_000)
					assert.Greater(t, grant.First, highest)
					highest = grant.Last
				}
			}
			assert.Positive(t, highest, "some lease succeeded")
		})
	}
	wg.Wait()
}

func TestHandBackOutlivesAnIdleConnectionThatRedisClosed(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "timeout 1")
	pool := &redis.Pool{MaxIdle: 2, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", server.Addr) }}
	leasers := map[string]*leaser.Redis{"own": connectTo(t, server.URL()), "given": connect(t, leaser.RedisOptions{Connection: leaser.Connection{Pool: pool}})}
	for key, l := range leasers {
		lease(t, l, leaser.Request{Key: key, Count: 80})
	}
	redistest.Await(t, "Redis has closed both", func() bool { return server.Info("connected_clients") == "1" })
	for key, l := range leasers {
		assert.True(t, handBack(t, l, key, 28, 80), key)
	}
}
