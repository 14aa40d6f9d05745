//go:build faults

package faults

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
)

var slowRows = []row{
	{"failover by hand", sentinelFailoverByHand},
	{"failover by hand, wait_replicas", waitingFor(2, sentinelFailoverByHand)},
	{"failover to a lagging replica", sentinelFailoverToALaggingReplica},
	{"failover to a lagging replica, wait_replicas", waitingFor(2, sentinelFailoverToALaggingReplica)},
	{"failover in a Cluster", clusterFailoverAfterACrash},
	{"failover in a Cluster, wait_replicas", waitingFor(1, clusterFailoverAfterACrash)},
	{"slot moves", slotMovedUnderLoad},
	{"slot moves, wait_replicas", waitingFor(1, slotMovedUnderLoad)},
	{"restart empty, evicted keys", restartWithMoreKeysThanFit},
}

// kindsOfCrew starts the ledgers, which every row shares. What is not installed shows as a skipped subtest.
func kindsOfCrew(t *testing.T) []kind {
	logging.Disable() // go-redis logs each failed dial
	second := redistest.Start(t)
	inRedis := withLedger(t, func() (book, error) { return redisledger.New(leaser.Connection{URL: second.URL()}) })
	kinds := []kind{
		defaults,
		{name: "narrow", connect: overRedigo, narrow: true},
		{name: "HighWater", connect: overRedigo, highWater: true},
		{name: "go-redis", connect: overGoRedis},
		{name: "Redis ledger", connect: inRedis, ledger: true},
		{name: "Redis ledger, narrow", connect: inRedis, ledger: true, narrow: true},
	}
	for name, database := range map[string]sqltest.Kind{"PostgreSQL": sqltest.Postgres, "MariaDB": sqltest.MariaDB} {
		if found(t, name, func(t *testing.T) { sqltest.Start(t, database) }) {
			url := sqltest.Start(t, database).URL()
			kinds = append(kinds, kind{name: name + " ledger", ledger: true, connect: withLedger(t, func() (book, error) { return sqlledger.Open(url) })})
		}
	}
	return kinds
}

func found(t *testing.T, name string, find func(*testing.T)) (ok bool) {
	// If -run leaves this subtest out, the program counts as found.
	ok = true
	t.Run("needs "+name, func(t *testing.T) {
		ok = false
		find(t)
		ok = true
	})
	return ok
}

type book interface {
	ledger.Ledger
	Close() error
}

func withLedger(t *testing.T, open func() (book, error)) connect {
	first, err := open()
	require.NoError(t, err)
	require.NoError(t, errors.Join(first.Init(t.Context()), first.Close()))
	return func(t *testing.T, options leaser.RedisOptions) (leaser.Leaser, func() error) {
		counters, release := overRedigo(t, options)
		own, err := open()
		require.NoError(t, err)
		l, err := ledger.NewLeaser(counters, own, ledger.Options{Timeout: patience, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		return l, func() error { return errors.Join(l.Close(), own.Close(), release()) }
	}
}

// overGoRedis leaves the client's retries at their default.
func overGoRedis(t *testing.T, options leaser.RedisOptions) (leaser.Leaser, func() error) {
	universal := redis.UniversalOptions{MasterName: options.SentinelMaster, Addrs: options.SentinelAddrs, ReadTimeout: options.Timeout}
	if options.SentinelMaster == "" {
		parsed, err := redis.ParseURL(options.URL)
		require.NoError(t, err)
		universal.Addrs = append([]string{parsed.Addr}, options.ClusterAddrs...)
	}
	own := redis.NewUniversalClient(&universal)
	client, err := goredis.NewClient(own)
	require.NoError(t, err)
	options.Connection = leaser.Connection{Client: client, Timeout: options.Timeout}
	l, release := overRedigo(t, options)
	return l, func() error { return errors.Join(release(), client.Close(), own.Close()) }
}
