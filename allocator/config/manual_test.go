package config_test

import (
	"context"
	"testing"

	redigo "github.com/gomodule/redigo/redis"
	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
)

func TestOnTheCallersOwnClientAndDatabase(t *testing.T) {
	postgres, server := sqltest.Start(t, sqltest.Postgres), redistest.Start(t)
	ctx, db, rdb := t.Context(), postgres.DB(postgres.URL()), redis.NewClient(&redis.Options{Addr: server.Addr})
	defer rdb.Close()
	cfg := load(t, "redis: {url: 'redis://127.0.0.1:"+redistest.FreePort(t)+"'}\n"+ordered)
	var err error
	cfg.Redis.Client, err = goredis.NewClient(rdb)
	require.NoError(t, err)
	cfg.Ledger.Own, err = sqlledger.New(db, sqlledger.Postgres)
	require.NoError(t, err)
	require.NoError(t, cfg.Init(ctx, config.InitOptions{}))

	for _, want := range []string{"R0001", "R0002"} {
		numbers, err := cfg.Open(ctx)
		require.NoError(t, err)
		assert.Equal(t, want, next(t, numbers, "r"))
		require.NoError(t, numbers.Close(ctx))
		require.NoError(t, rdb.FlushAll(ctx).Err(), "the caller's client is still open")
	}
}

func TestWithNoFileOnARedigoPool(t *testing.T) {
	server := redistest.Start(t)
	pool := &redigo.Pool{DialContext: func(ctx context.Context) (redigo.Conn, error) { return redigo.DialContext(ctx, "tcp", server.Addr) }}
	defer pool.Close()
	l, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{Pool: pool}})
	require.NoError(t, err)
	require.NoError(t, l.Init(t.Context()))
	a, err := allocator.New(l, map[string]rules.Spec{
		"order": {Pattern: "SO{date:yyyyMMdd}{serial:6}"},
	}, allocator.Options{})
	require.NoError(t, err)
	assert.Regexp(t, `^SO\d{8}000001$`, next(t, a, "order"))
	assert.NoError(t, a.Close(t.Context()))
}
