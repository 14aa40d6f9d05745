package leaser_test

import (
	"log/slog"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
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

func span(first, last int64) leaser.Range { return leaser.Range{First: first, Last: last} }

func TestConformance(t *testing.T) {
	t.Run("memory", func(t *testing.T) { conform(t, &leaser.Memory{}) })
	t.Run("miniredis", func(t *testing.T) { conform(t, connectTo(t, "redis://"+miniredis.RunT(t).Addr())) })
	t.Run("redis", func(t *testing.T) { conform(t, connectTo(t, redistest.Start(t).URL())) })
	t.Run("own pool", func(t *testing.T) {
		server := redistest.Start(t)
		pool := &redis.Pool{MaxIdle: 2, MaxActive: 2, Wait: true, Dial: func() (redis.Conn, error) { return redis.Dial("tcp", server.Addr) }}
		l := connect(t, leaser.RedisOptions{Connection: leaser.Connection{Pool: pool}})
		conform(t, l)
		require.NoError(t, l.Close())
		assert.NoError(t, pool.Get().Err(), "the caller's pool stays open")
	})
}

// conform checks what every Leaser must do.
func conform(t *testing.T, l leaser.Leaser) {
	t.Run("ranges follow each other", func(t *testing.T) {
		const key = "销售 \"'\r\n*]]"
		assert.Equal(t, span(1, 10), lease(t, l, leaser.Request{Key: key, Count: 10}).Range)
		assert.Equal(t, leaser.Grant{Range: span(11, 13)}, lease(t, l, leaser.Request{Key: key, Count: 3, Floor: 10}))
	})
	t.Run("start, floor and limit", func(t *testing.T) {
		req := leaser.Request{Key: "bounds", Count: 6, Start: 90, Limit: 99}
		assert.Equal(t, span(90, 95), lease(t, l, req).Range)
		_, err := l.Lease(t.Context(), leaser.Request{Key: "bounds", Count: 6, AtLeast: 5, Limit: 99})
		require.ErrorIs(t, err, leaser.ErrExhausted)
		assert.Equal(t, span(96, 99), lease(t, l, req).Range)
		_, err = l.Lease(t.Context(), req)
		require.ErrorIs(t, err, leaser.ErrExhausted)
		assert.Greater(t, lease(t, l, leaser.Request{Key: "floor", Count: 1, Floor: 500}).First, int64(500))
	})
	t.Run("large numbers stay exact", func(t *testing.T) {
		const top = 999_999_999_999_999
		assert.Equal(t, span(1, 1e8), lease(t, l, leaser.Request{Key: "large", Count: 1e8}).Range)
		assert.Equal(t, span(top-2, top), lease(t, l, leaser.Request{Key: "large", Count: 9, Start: top - 2}).Range)
		assert.True(t, handBack(t, l, "large", top, top))
		assert.Equal(t, span(top, top), lease(t, l, leaser.Request{Key: "large", Count: 9}).Range)
	})
	t.Run("an expired period is refused", func(t *testing.T) {
		_, err := l.Lease(t.Context(), leaser.Request{Key: "old", Count: 1, ExpireAt: time.Now().Add(-time.Second)})
		require.ErrorIs(t, err, leaser.ErrPeriodExpired)
	})
	t.Run("only the latest tail is taken back", func(t *testing.T) {
		req := leaser.Request{Key: "tail", Count: 10}
		lease(t, l, req)
		lease(t, l, req)
		assert.False(t, handBack(t, l, "tail", 4, 10))
		assert.True(t, handBack(t, l, "tail", 15, 20))
		assert.False(t, handBack(t, l, "unknown", 1, 1))
		assert.Equal(t, leaser.Grant{Range: span(15, 24)}, lease(t, l, req))
	})
	t.Run("bad requests take nothing", func(t *testing.T) {
		for _, req := range []leaser.Request{
			{Key: "bad"}, {Key: "bad", Count: -5}, {Count: 1}, {Key: "{bad}", Count: 1}, {Key: "bad", Count: 1e15},
			{Key: "bad", Count: 1, OnLoss: leaser.LossPolicy{Width: -17}},
		} {
			_, err := l.Lease(t.Context(), req)
			require.Error(t, err)
		}
		assert.Equal(t, span(1, 1), lease(t, l, leaser.Request{Key: "bad", Count: 1}).Range)
	})
	t.Run("concurrent ranges tile", func(t *testing.T) {
		firsts := make([]int64, 100)
		var leasing sync.WaitGroup
		for i := range firsts {
			leasing.Go(func() {
				grant, err := l.Lease(t.Context(), leaser.Request{Key: "race", Count: 7})
				assert.NoError(t, err)
				firsts[i] = grant.First
			})
		}
		leasing.Wait()
		for i, first := range slices.Sorted(slices.Values(firsts)) {
			require.EqualValues(t, 7*i+1, first)
		}
	})
}
