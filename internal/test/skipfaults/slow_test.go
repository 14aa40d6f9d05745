//go:build faults

package skipfaults

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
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

// kindsOfCrew starts the ledgers, which every row shares.
func kindsOfCrew(t *testing.T) []kind {
	second := redistest.Start(t)
	inRedis := func() (book, error) { return redisledger.New(leaser.Connection{URL: second.URL()}) }
	kinds := []kind{
		defaults,
		{name: "narrow", connect: overRedigo, narrow: true},
		{name: "HighWater", connect: overRedigo, highWater: true},
		{name: "go-redis", connect: overGoRedis},
		withLedger(kind{name: "Redis ledger"}, inRedis),
		withLedger(kind{name: "Redis ledger, narrow", narrow: true}, inRedis),
	}
	for name, database := range map[string]sqltest.Kind{"PostgreSQL": sqltest.Postgres, "MariaDB": sqltest.MariaDB} {
		url := sqltest.Start(t, database).URL()
		kinds = append(kinds, withLedger(kind{name: name + " ledger"}, func() (book, error) { return sqlledger.Open(url) }))
	}
	return kinds
}

type book interface {
	ledger.Ledger
	Close() error
}

func withLedger(k kind, open func() (book, error)) kind {
	k.ledger = true
	k.prepare = func(t *testing.T, options leaser.RedisOptions) {
		own, err := open()
		require.NoError(t, err)
		defer own.Close()
		options.Timeout = patience
		redis := config.Redis{Client: harness.OverGoRedis(t, options.Connection).Client, KeyPrefix: options.KeyPrefix, Timeout: rules.Duration(patience)}
		cfg := config.Config{Redis: redis, Ledger: config.Ledger{Own: own}, Logger: slog.New(slog.DiscardHandler)}
		require.NoError(t, cfg.Init(t.Context(), config.InitOptions{}))
	}
	k.connect = func(t *testing.T, options leaser.RedisOptions) (leaser.Leaser, func() error) {
		counters, release := overRedigo(t, options)
		own, err := open()
		require.NoError(t, err)
		l, err := ledger.NewLeaser(counters, own, ledger.Options{Timeout: patience, Logger: slog.New(slog.DiscardHandler)})
		require.NoError(t, err)
		return l, func() error { return errors.Join(l.Close(), own.Close(), release()) }
	}
	return k
}

func overGoRedis(t *testing.T, options leaser.RedisOptions) (leaser.Leaser, func() error) {
	options.Connection = harness.OverGoRedis(t, options.Connection)
	return overRedigo(t, options)
}
