package redisledger_test

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/leasertest"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/ledgertest"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
)

func open(t *testing.T, connection leaser.Connection) *redisledger.Ledger {
	t.Helper()
	connection.Timeout = time.Minute
	book, err := redisledger.New(connection)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, book.Close()) })
	return book
}

func start(t *testing.T, settings ...string) (*redistest.Server, *redisledger.Ledger) {
	server := redistest.Start(t, settings...)
	return server, open(t, leaser.Connection{URL: server.URL()})
}

var claim = ledger.Claim{Key: "k", Range: leaser.Range{First: 1, Last: 10}, ID: "id", Owner: "me"}

// everyCall returns the error of each method but Init.
func everyCall(ctx context.Context, book *redisledger.Ledger) []error {
	_, marks := book.Marks(ctx, []string{"k"})
	_, records := book.Records(ctx, "k", 0, 1)
	claimed := book.Claim(ctx, claim)
	_, handBack := book.HandBack(ctx, "me", []leaser.Tail{{Key: "k", Range: claim.Range}})
	_, prune := book.Prune(ctx, 0)
	_, list := book.List(ctx, "", "", 1)
	_, count := book.Count(ctx, "", 1)
	settle := book.Settle(ctx, "me", []leaser.Tail{{Key: "k", Range: claim.Range}}, true)
	return []error{marks, records, claimed, handBack, prune, list, count, settle, book.Seal(ctx, []ledger.Seal{{Key: "k", UpTo: 5}})}
}

func TestConformance(t *testing.T) {
	server, book := start(t)
	ledgertest.Run(t, book)
	for _, set := range []string{"claims", "handed_back", "ages", "drops", "drop_ages", "holders"} {
		assert.LessOrEqual(t, server.Int("ZCARD", "{seqlease:ledger}:"+set), int64(1), "pruning leaves only the last claim in %s", set)
	}
}

func TestAsLeaser(t *testing.T) {
	_, book := start(t)
	cfg := config.Config{Redis: config.Redis{URL: redistest.Start(t).URL()}, Ledger: config.Ledger{Own: book}}
	require.NoError(t, cfg.Init(t.Context(), config.InitOptions{}))
	counters, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{URL: cfg.Redis.URL, Timeout: time.Minute}})
	require.NoError(t, err)
	defer counters.Close()
	l, err := ledger.NewLeaser(counters, book, ledger.Options{Timeout: time.Minute})
	require.NoError(t, err)
	defer l.Close()
	leasertest.Run(t, l)
}

func TestEveryScriptRunsEmbedded(t *testing.T) {
	book := open(t, leaser.Connection{URL: "redis://" + miniredis.RunT(t).Addr()})
	require.NoError(t, book.Init(t.Context()))
	for i, err := range everyCall(t.Context(), book) {
		require.NoError(t, err, i)
	}
}

func TestAWipedOrNewerLedgerIsRefused(t *testing.T) {
	server, book := start(t)
	require.NoError(t, book.Init(t.Context()))
	server.Do("FLUSHALL")
	for i, err := range everyCall(t.Context(), book) {
		require.ErrorIs(t, err, ledger.ErrNotInitialized, i)
	}
	assert.Zero(t, server.Int("DBSIZE"), "nothing is created in passing")

	server.Do("SET", "{seqlease:ledger}:schema", "2")
	for i, err := range append(everyCall(t.Context(), book), book.Init(t.Context())) {
		require.ErrorIs(t, err, ledger.ErrNewerSchema, i)
	}
}

func TestAWritableReplicaIsRefused(t *testing.T) {
	server, book := start(t, "replica-read-only no")
	require.NoError(t, book.Init(t.Context()))
	server.Do("REPLICAOF", "127.0.0.1", redistest.FreePort(t))
	for i, err := range everyCall(t.Context(), book) {
		require.ErrorIs(t, err, leaser.ErrUnavailable, i)
		require.ErrorContains(t, err, "replica")
	}
}

func TestAFullServerIsNotReadyAndCanStillBePruned(t *testing.T) {
	server, book := start(t)
	require.NoError(t, book.Init(t.Context()))
	require.NoError(t, book.Claim(t.Context(), claim))
	server.Do("CONFIG", "SET", "maxmemory", "1")
	l, err := ledger.NewLeaser(nil, book, ledger.Options{Timeout: time.Minute})
	require.NoError(t, err)
	err = l.Probe(t.Context())
	require.ErrorIs(t, err, leaser.ErrRejected)
	assert.ErrorContains(t, err, "the ledger")
	redistest.Await(t, "the claim is pruned", func() bool {
		removed, err := book.Prune(t.Context(), 0)
		require.NoError(t, err)
		return removed == 1
	})
}

func TestBadConnections(t *testing.T) {
	_, err := redisledger.New(leaser.Connection{})
	require.ErrorContains(t, err, "second Redis")
	_, err = redisledger.New(leaser.Connection{URL: "redis://:sec/ret@db"})
	require.ErrorContains(t, err, "not a Redis URL")
	assert.NotContains(t, err.Error(), "ret")

	server := redistest.Start(t, "requirepass right")
	err = open(t, leaser.Connection{URL: "redis://:secret@" + server.Addr}).Init(t.Context())
	require.ErrorIs(t, err, leaser.ErrRejected)
	assert.ErrorContains(t, err, "check the user and password")
	assert.NotContains(t, err.Error(), "secret")
}

func TestDescribe(t *testing.T) {
	server, book := start(t, "appendonly yes", "appendfsync everysec", "maxmemory-policy allkeys-lru")
	described, err := book.Describe(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "Redis at "+server.Addr, described.Name)
	assert.Equal(t, server.Info("run_id"), described.RunID)
	var values []string
	for _, setting := range described.Settings {
		values = append(values, setting.Value)
	}
	assert.Equal(t, []string{"yes", "everysec", "no", "allkeys-lru"}, values)
}

func TestTheFirstRevisionIsMigrated(t *testing.T) {
	server, book := start(t)
	ctx, sum := t.Context(), sha256.Sum256([]byte("old"))
	server.Do("SET", "{seqlease:ledger}:schema", "1")
	server.Do("HSET", "{seqlease:ledger}:counters", base64.RawURLEncoding.EncodeToString(sum[:16]), "000000000000007000000000000007999999999999999")
	for i, err := range everyCall(ctx, book) {
		require.ErrorIs(t, err, ledger.ErrNotInitialized, i)
	}
	require.NoError(t, book.Init(ctx))
	assert.EqualValues(t, 1, server.Int("GET", "{seqlease:ledger}:schema"), "the first revision's processes refuse any other")

	require.NoError(t, book.Seal(ctx, []ledger.Seal{{Key: "old"}}))
	entries, err := book.List(ctx, "", "", 10)
	require.NoError(t, err)
	assert.Equal(t, []ledger.Entry{{Key: "old", Mark: ledger.Mark{Known: true, Highest: 7, Closed: 7}}}, entries)
}
