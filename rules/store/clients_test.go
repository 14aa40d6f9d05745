package store_test

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// useEveryCommand sends each command that the store has, on a small hash and on a large one.
func useEveryCommand(t *testing.T, s *store.Store, large int) {
	ctx := t.Context()
	for _, count := range []int{2, large} {
		require.NoError(t, putAll(ctx, s, tenants(count)))
		assert.Len(t, exported(t, s), count)
		assert.Equal(t, []string{"t000000"}, ids(t, s, store.Query{Limit: 1}))
		w, _ := watch(t, s, time.Hour)
		_, err := w.Rule(ctx, "t000001")
		require.NoError(t, err)
		_, err = w.Rule(ctx, "nope")
		require.ErrorIs(t, err, rules.ErrUnknownRule)
	}
	require.NoError(t, s.Delete(ctx, "t000001", store.DeleteOptions{}))
	assert.Len(t, story(t, s, "t000001"), 2, "the second import left it as it was")
	assert.Equal(t, store.Restored{Kept: large}, restore(t, s, dump(t, s)))
}

func TestOnTheCallersGoRedisClient(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]func(*testing.T) *redis.UniversalOptions{
		"single": func(t *testing.T) *redis.UniversalOptions {
			return &redis.UniversalOptions{Addrs: []string{redistest.Start(t).Addr}}
		},
		"cluster": func(t *testing.T) *redis.UniversalOptions {
			return &redis.UniversalOptions{Addrs: []string{redistest.StartCluster(t, redistest.Setup{}).Primaries[0].Addr}, IsClusterMode: true}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rdb := redis.NewUniversalClient(options(t))
			t.Cleanup(func() { _ = rdb.Close() })
			client, err := goredis.NewClient(rdb)
			require.NoError(t, err)
			s, err := store.New(store.Options{Connection: leaser.Connection{Client: client}})
			require.NoError(t, err)
			useEveryCommand(t, s, 260)
			require.NoError(t, s.Close())
			assert.NoError(t, rdb.Ping(t.Context()).Err(), "the client is still the caller's")
		})
	}
}

func TestBehindAProxyThatCapsArgumentsAndWantsLiteralKeys(t *testing.T) {
	t.Parallel()
	proxy := redistest.StartStrictProxy(t, redistest.Start(t))
	s := open(t, store.Options{Connection: leaser.Connection{URL: proxy.URL()}})
	useEveryCommand(t, s, 260)
	require.NoError(t, putAll(t.Context(), s, tenants(4300)))
	assert.Equal(t, []string{"t004299"}, ids(t, s, store.Query{After: "t004298", Limit: 1}))
}
