//go:build faults

package skipfaults

import (
	"errors"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser"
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

func overGoRedis(t *testing.T, options leaser.RedisOptions) (leaser.Leaser, func() error) {
	options.Connection = harness.OverGoRedis(t, options.Connection)
	return overRedigo(t, options)
}
