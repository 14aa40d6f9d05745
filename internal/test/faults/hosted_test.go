package faults

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// These tests go from a config file to the printed number, through what a Redis's own operators do to it.

func loadConfig(t *testing.T, server *redistest.Server, redisSettings string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "seqlease.yaml")
	require.NoError(t, os.WriteFile(path, fmt.Appendf(nil, `
redis: {%s}
rules:
  invoice: {pattern: "INV-{serial:5}", ordered: true}
  order: {pattern: "SO{serial:5}"}
`, redisSettings), 0o600))
	cfg, err := config.Load(path)
	require.NoError(t, err)
	cfg.Redis.URL, cfg.Logger = server.URL(), slog.New(slog.DiscardHandler)
	return cfg
}

func initRedis(t *testing.T, server *redistest.Server) *redistest.Server {
	t.Helper()
	require.NoError(t, loadConfig(t, server, "").Init(t.Context(), config.InitOptions{}))
	return server
}

func open(t *testing.T, cfg *config.Config) *allocator.Allocator {
	t.Helper()
	numbers, err := cfg.Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = numbers.Close(context.Background()) })
	return numbers
}

func next(t *testing.T, numbers *allocator.Allocator, rule string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	number, err := numbers.Next(ctx, rule)
	require.NoError(t, err)
	return number
}

func soon(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

func TestInvoicesGoOnThroughRestartsOfADurableRedis(t *testing.T) {
	t.Parallel()
	server := initRedis(t, redistest.Start(t, "appendonly yes", "appendfsync always"))
	running := open(t, loadConfig(t, server, "durable: true"))
	assert.Equal(t, "INV-00001", next(t, running, "invoice"))
	server.Restart()
	assert.Equal(t, "INV-00002", next(t, running, "invoice"))
	server.Restart()
	assert.Equal(t, "INV-00003", next(t, open(t, loadConfig(t, server, "durable: true")), "invoice"))

	// The word covers restarts only: a flush still meets the running process's floor.
	server.Do("FLUSHALL")
	_, err := running.Next(t.Context(), "invoice")
	assert.ErrorIs(t, err, allocator.ErrCounterLost)
}

func TestWritableReplicaLeasesNothing(t *testing.T) {
	t.Parallel()
	primary, server := initRedis(t, redistest.Start(t)), initRedis(t, redistest.Start(t, "replica-read-only no"))
	numbers := open(t, loadConfig(t, server, ""))
	server.Do("REPLICAOF", "127.0.0.1", primary.Port)
	redistest.Await(t, "the replica is in step", func() bool { return server.Info("master_link_status") == "up" })

	redistest.Await(t, "a call says why it fails", func() bool {
		_, err := numbers.Next(soon(t), "order")
		require.Error(t, err)
		return strings.Contains(err.Error(), "primary")
	})
	assert.ElementsMatch(t, primary.Strings("KEYS", "*"), server.Strings("KEYS", "*"))
}

// Redis 6.2 wraps READONLY in a script error.
func TestCallsRecoverAfterAFailoverAndBack(t *testing.T) {
	t.Parallel()
	server := initRedis(t, redistest.Start(t))
	other := redistest.Start(t, "replicaof 127.0.0.1 "+server.Port)
	numbers := open(t, loadConfig(t, server, "durable: true")) // each swap waits for the replica
	swap := func(from, to *redistest.Server) {
		redistest.Await(t, "the replica is in step", func() bool {
			return to.Info("master_link_status") == "up" && to.Info("master_repl_offset") == from.Info("master_repl_offset")
		})
		to.Do("REPLICAOF", "NO", "ONE")
		from.Do("REPLICAOF", "127.0.0.1", to.Port)
	}
	swap(server, other)
	redistest.Await(t, "a lease meets the replica", func() bool {
		_, err := numbers.Next(soon(t), "order")
		require.ErrorIs(t, err, allocator.ErrUnavailable)
		return numbers.Stats().Errors > 0
	})
	swap(other, server)
	assert.Equal(t, "SO00001", next(t, numbers, "order"))
}

func TestMissingReplicaDrainsNoCounter(t *testing.T) {
	t.Parallel()
	const batch = 10_000
	server := redistest.Start(t)
	// It has had a replica before, since to Redis 6.2 a first one looks like a restart.
	gone := redistest.Start(t, "replicaof 127.0.0.1 "+server.Port)
	redistest.Await(t, "the replica attaches", func() bool { return server.Info("repl_backlog_active") == "1" })
	gone.Kill()
	initRedis(t, server)
	numbers := open(t, loadConfig(t, server, "wait_replicas: 1, timeout: 200ms"))
	seq, err := numbers.Sequence(t.Context(), "order")
	require.NoError(t, err)
	redistest.Await(t, "five leases have failed", func() bool {
		_, err := seq.TakeN(soon(t), batch)
		require.Error(t, err)
		return numbers.Stats().Errors >= 5
	})
	assert.Less(t, server.Int("INCRBY", "seqlease:n:SO", "0"), int64(2*batch), "at most one range is in doubt")

	redistest.Start(t, "replicaof 127.0.0.1 "+server.Port)
	assert.Less(t, next(t, numbers, "order"), "SO20000")
}
