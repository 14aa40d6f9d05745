package leaser_test

import (
	"context"
	"log/slog"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/leasertest"
)

func connect(t testing.TB, options leaser.RedisOptions) *leaser.Redis {
	t.Helper()
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	l, err := leaser.NewRedis(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

func connectTo(t testing.TB, url string) *leaser.Redis {
	return connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: url}})
}

func startRedis(t testing.TB, config ...string) (*redistest.Server, *leaser.Redis) {
	server := redistest.Start(t, config...)
	return server, connectTo(t, server.URL())
}

func lease(t testing.TB, l leaser.Leaser, req leaser.Request) leaser.Grant {
	t.Helper()
	grant, err := l.Lease(t.Context(), req)
	require.NoError(t, err)
	return grant
}

func handBack(t testing.TB, l leaser.Leaser, key string, first, last int64) bool {
	t.Helper()
	taken, err := l.HandBack(t.Context(), key, span(first, last))
	require.NoError(t, err)
	return taken
}

// advance forces the counter to a serial, as an operator does.
func advance(t testing.TB, l *leaser.Redis, key string, to int64) error {
	return l.Counters().Advance(t.Context(), []counter.Advance{{Copy: copyNamed(key), To: to, Force: true}}, false)[0]
}

func copyNamed(key string) counter.Copy { return counter.Copy{Counter: counter.Counter{Key: key}} }

// allCounters scans for the counters, as init and recover do.
func allCounters(ctx context.Context, l *leaser.Redis) ([]counter.Copy, error) {
	return l.Counters().All(ctx, counter.Register{}, nil)
}

func span(first, last int64) leaser.Range { return leaser.Range{First: first, Last: last} }

func conforms(t *testing.T, l *leaser.Redis) {
	require.NoError(t, l.Init(t.Context()))
	leasertest.Run(t, l)
}

func TestConformance(t *testing.T) {
	t.Run("memory", func(t *testing.T) { leasertest.Run(t, &leaser.Memory{}) })
	t.Run("miniredis", func(t *testing.T) {
		conforms(t, connect(t, leaser.RedisOptions{Connection: leaser.Connection{URL: "redis://" + miniredis.RunT(t).Addr()}, Durable: true}))
	})
	t.Run("redis", func(t *testing.T) { conforms(t, connectTo(t, redistest.Start(t).URL())) })
	t.Run("own pool", func(t *testing.T) {
		server := redistest.Start(t)
		pool := &redis.Pool{MaxIdle: 2, MaxActive: 2, Wait: true, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", server.Addr) }}
		l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{Pool: pool}})
		conforms(t, l)
		require.NoError(t, l.Close())
		assert.NoError(t, pool.Get().Err(), "the caller's pool stays open")
	})
}
