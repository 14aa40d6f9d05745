package admin_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func TestALedgerRollsOutWithNoUnsafeWindow(t *testing.T) {
	server := redistest.Start(t)
	without, with := ready(t, server, tenants), system(t, server, withLedger(tenants))
	done, err := with.Admin.Init(t.Context(), true)
	require.NoError(t, err)
	require.False(t, done.LedgerInUse)
	assert.Equal(t, []int64{1, 2}, []int64{nextOf(t, with, "a"), nextOf(t, without, "a")})
	server.Do("SAVE")
	nextOf(t, without, "a")
	nextOf(t, without, "late")
	server.Restart()
	assert.Equal(t, []int64{0, 0}, []int64{nextOf(t, with, "a"), nextOf(t, with, "late")})
	_, err = with.Admin.Init(t.Context(), false)
	require.ErrorIs(t, err, leaser.ErrCounterLost)

	recoverWith(t, with, admin.Recovery{Skip: 10})
	require.True(t, initialise(t, with).LedgerInUse)
	for _, tenant := range []string{"a", "new"} {
		_, err = without.Allocator.Next(t.Context(), "r", id(tenant))
		assert.ErrorContains(t, err, "this process has none", tenant)
	}
	_, err = without.Config.Open(t.Context())
	assert.ErrorContains(t, err, "this process has none")

	server.Do("FLUSHALL")
	assert.Equal(t, []int64{13, 11, 11}, []int64{nextOf(t, with, "a"), nextOf(t, with, "late"), nextOf(t, with, "unseen")}, "the ledger keeps the skip")
	assert.Zero(t, nextOf(t, without, "another"), "a ledger's process makes no register")
}

func TestNoLedgerTakesOverACounterInDoubt(t *testing.T) {
	server := redistest.Start(t)
	without, with := ready(t, server, tenants), system(t, server, withLedger(tenants))
	nextOf(t, without, "lost")
	server.Do("DEL", keyOf("lost"), guardOf(keyOf("lost")))
	done, err := with.Admin.Init(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, []string{keyOf("lost")}, done.Doubtful)
	assert.False(t, done.LedgerInUse)
	assert.Zero(t, nextOf(t, with, "lost"))
}

func TestInitRefillsWhicheverStoreIsBehind(t *testing.T) {
	server, cfg := redistest.Start(t), withLedger(tenants)
	sys := ready(t, server, cfg)
	serial(t, sys, "r", 30, id("idle"))
	server.Do("FLUSHALL")

	page, err := sys.Admin.List(t.Context(), admin.Query{})
	require.NoError(t, err)
	require.Len(t, page.Counters, 1)
	assert.Equal(t, []any{int64(30), admin.StateOK}, []any{page.Counters[0].Value, page.Counters[0].State}, "what the ledger knows")
	planned, err := sys.Admin.Advance(t.Context(), keyOf("idle"), 40, admin.AdvanceOptions{DryRun: true})
	require.NoError(t, err)
	assert.EqualValues(t, 30, planned.Before.Value)
	compared, err := sys.Admin.CompareLedger(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{keyOf("idle")}, compared.LedgerAhead)

	assert.Equal(t, 1, initialise(t, sys).Refilled)
	server.Do("SAVE")
	server.Restart()
	assert.Empty(t, initialise(t, sys).Doubtful, "a restart is nothing to a ledger in use")

	emptied := system(t, server, withLedger(tenants))
	assert.Zero(t, nextOf(t, emptied, "idle"), "now both stores may have forgotten")
	recoverWith(t, emptied, admin.Recovery{})
	initialise(t, emptied)
	server.Do("FLUSHALL")
	assert.EqualValues(t, 31, nextOf(t, emptied, "idle"))
}

func TestTheLedgerKeepsAnAdvanceAndAnAlphabet(t *testing.T) {
	server := redistest.Start(t)
	server.Do("SET", prefix+"C", "500")
	sys := ready(t, server, withLedger(config.Config{Rules: map[string]rules.Spec{"coded": {Pattern: "C{serial:4:base32}", Ordered: true}}}))
	_, err := sys.Allocator.Next(t.Context(), "coded")
	require.ErrorIs(t, err, leaser.ErrWrongFingerprint, "nothing says how another system printed")
	for to, options := range map[int64]admin.AdvanceOptions{900: {DryRun: true}, 600: {}, 400: {}} {
		_, err = sys.Admin.Advance(t.Context(), prefix+"C", to, options)
		require.NoError(t, err)
	}
	server.Do("FLUSHALL")
	assert.EqualValues(t, 601, serial(t, sys, "coded", 1))
	server.Do("FLUSHALL")
	_, err = sys.Leaser.Lease(t.Context(), leaser.Request{Key: prefix + "C", Count: 1})
	assert.ErrorIs(t, err, leaser.ErrWrongFingerprint)
}

func TestTheOutlookNamesAPolicyThatEvicts(t *testing.T) {
	server := redistest.Start(t, "maxmemory 1gb", "maxmemory-policy allkeys-lru")
	outlook := initialise(t, system(t, server, tenants)).Outlook
	assert.True(t, outlook.Evicts)
	assert.Contains(t, outlook.FullMemory, "allkeys-lru")
	assert.Contains(t, outlook.Advice, "ledger:")
	assert.Empty(t, initialise(t, system(t, server, withLedger(tenants))).Outlook.Advice)
}
