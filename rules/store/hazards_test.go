package store_test

import (
	"encoding/json"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

func withSecret(t *testing.T, server *redistest.Server, secret string) *store.Store {
	return open(t, store.Options{Connection: leaser.Connection{URL: server.URL()}, Defaults: rules.Defaults{ScrambleSecret: rules.NewSecret(secret)}})
}

func counters(t *testing.T, server *redistest.Server) *leaser.Redis {
	l, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL()}})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Close()) })
	return l
}

// issue leases count serials for rule, and returns the first.
func issue(t *testing.T, l *leaser.Redis, rule *rules.Rule, count int64) int64 {
	t.Helper()
	stamp, err := rule.Stamp(time.Now())
	require.NoError(t, err)
	grant, err := l.Lease(t.Context(), leaser.Request{Key: stamp.Counter().Key, Count: count, Limit: rule.MaxSerial(), Fingerprint: rule.Fingerprint()})
	require.NoError(t, err)
	return grant.First
}

func TestAWaivedEditGivesTheAdvanceThatPreventsRepeats(t *testing.T) {
	server, s := start(t)
	l := counters(t, server)
	spec := rules.Spec{Pattern: "PRO-{date:yyyyMM}-{serial:3}"}
	issue(t, l, put(t, s, "pro", spec).Rule, 41)

	spec.Reset, spec.AllowOverlap = rules.Never, true
	writes := server.Info("rdb_changes_since_last_save")
	tried, err := s.Try(t.Context(), "pro", spec)
	require.NoError(t, err)
	assert.Equal(t, writes, server.Info("rdb_changes_since_last_save"))
	entry := put(t, s, "pro", spec)
	require.Len(t, entry.Warnings(), 1)
	assert.Equal(t, entry.Warnings(), tried.Warnings())

	command := regexp.MustCompile(`seqlease counters advance (\S+) --to (\d+)`).FindStringSubmatch(entry.Warnings()[0])
	require.NotNil(t, command, entry.Warnings())
	to, err := strconv.ParseInt(command[2], 10, 64)
	require.NoError(t, err)
	require.NoError(t, l.Advance(t.Context(), strings.Trim(command[1], `'"`), to))
	assert.EqualValues(t, 42, issue(t, l, entry.Rule, 1))

	spec.Name = "the same counter"
	assert.Empty(t, put(t, s, "pro", spec).Warnings())
}

func TestMistakesAreWarnedOfWhenStoredAndWhenFirstUsed(t *testing.T) {
	_, s := start(t)
	warnings, err := s.PutAll(t.Context(), map[string]rules.Spec{"odoo": {Pattern: "INV/%(year)s/{serial:4}"}, "unused": {Pattern: "X%Y%m{serial:4}"}})
	require.NoError(t, err)
	require.NotEmpty(t, warnings)
	assert.Regexp(t, `^rule "odoo": .*\{date:yyyy\}`, warnings[0])

	w, log := watch(t, s, time.Hour)
	for range 2 {
		_, err := w.Rule(t.Context(), "odoo")
		require.NoError(t, err)
		require.NoError(t, w.Refresh(t.Context()))
	}
	assert.Equal(t, 1, strings.Count(log.String(), "may hold a mistake"), log)
}

func TestACounterKeepsTheWayItsSerialsArePrinted(t *testing.T) {
	server := redistest.Start(t)
	s, l := withSecret(t, server, "the first secret of all"), counters(t, server)
	refused := func(s *store.Store, id string, spec rules.Spec) {
		t.Helper()
		spec.AllowOverlap = true
		_, err := s.Put(t.Context(), id, spec)
		assert.ErrorIs(t, err, rules.ErrInvalidRule)
		assert.ErrorContains(t, err, "start a new series")
	}
	issue(t, l, put(t, s, "plain", rules.Spec{Pattern: "P{serial:6}"}).Rule, 1)
	refused(s, "plain", rules.Spec{Pattern: "P{serial:6}", Scramble: true})
	refused(s, "plain", rules.Spec{Pattern: "P{serial:4:base32}"})
	refused(s, "newcomer", rules.Spec{Pattern: "P{serial:9:base36}"})

	hidden := rules.Spec{Pattern: "H{serial:6}", Scramble: true}
	issue(t, l, put(t, s, "hidden", hidden).Rule, 1)
	refused(s, "hidden", rules.Spec{Pattern: hidden.Pattern})
	refused(withSecret(t, server, "a second, different secret"), "hidden", hidden)
	put(t, s, "hidden", hidden)
	put(t, s, "plain", rules.Spec{Pattern: "Q{serial:6}", Scramble: true})
}

func TestAProcessWithNoSecretKeepsClearOfScrambledRules(t *testing.T) {
	server, s := start(t)
	put(t, withSecret(t, server, "the first secret of all"), "hidden", rules.Spec{Pattern: "H{serial:6}", Scramble: true})
	entry, err := s.Get(t.Context(), "hidden")
	require.NoError(t, err)
	assert.ErrorIs(t, entry.Err, rules.ErrNoSecret)
	_, err = s.ReadBy(t.Context(), "hidden", "H000001", rules.ReadOptions{})
	assert.ErrorIs(t, err, rules.ErrNoSecret, "it would read the wrong serial")

	_, err = s.Put(t.Context(), "rival", rules.Spec{Pattern: "H1{serial:5}"})
	assert.ErrorContains(t, err, "can both print")
	put(t, s, "neighbour", rules.Spec{Pattern: "H-{serial:5}"})
	assert.NotContains(t, server.Do("HGET", hash, "hidden")+server.Do("HGET", histories, "hidden")+server.Do("HGET", journals, "hidden"), "secret")
}

// These values are rule format 2 in history format 1. Every later release must read them.
func TestStoredFormatTwo(t *testing.T) {
	const value = `{"version":2,"edit":1,"pattern":"I{fy:yy}Q{quarter}{serial:4}","reset":"quarter","year_start":4,"year_start_day":6,"end":900,` +
		`"scramble":true,"scope":["tenant"],"vars":{"tenant":{"values":["a","b"]}}}`
	const version = `{"pattern":"I{fy:yy}Q{quarter}{serial:4}","name":"{\"reset\":\"quarter\",\"year_start_day\":6,\"end\":900,\"scramble\":true,` +
		`\"scope\":[\"tenant\"],\"vars\":{\"tenant\":{\"values\":[\"a\",\"b\"]}}}","reset":"never","year_start":4,"key":"#newer"}`
	spec := rules.Spec{
		Pattern: "I{fy:yy}Q{quarter}{serial:4}", Reset: rules.Quarterly, YearStart: 4, YearStartDay: 6, End: 900, Scramble: true, Scope: []string{"tenant"},
		Vars: map[string]rules.VarLimit{"tenant": {Values: []string{"a", "b"}}},
	}
	server := redistest.Start(t)
	s := withSecret(t, server, "the first secret of all")
	revision := put(t, s, "r", spec).Revision
	assert.Equal(t, value, server.Do("HGET", hash, "r"))
	assert.Equal(t, `{"version":1,"versions":[`+version+`],"revision":"`+revision+`"}`, server.Do("HGET", histories, "r"))
	assert.Equal(t, spec, exported(t, s)["r"])
	history, err := s.History(t.Context(), "r")
	require.NoError(t, err)
	assert.Equal(t, []rules.Spec{spec}, history.Versions)
}

func TestTheFirstReleaseSeesAClashWithAVersionThatItReadsInPart(t *testing.T) {
	const pattern = "I{fy:yy}{date:yyyyMM}-{serial:4}"
	server := redistest.Start(t)
	s := withSecret(t, server, "the first secret of all")
	for name, c := range map[string]struct {
		spec    rules.Spec
		clashes bool
	}{
		"quarterly": {rules.Spec{Reset: rules.Quarterly}, true},
		"day":       {rules.Spec{Reset: rules.Yearly, YearStartDay: 6}, true},
		"scope":     {rules.Spec{Reset: rules.Never, Scope: []string{"tenant"}, Key: "k"}, true},
		"scramble":  {rules.Spec{Reset: rules.Never, Scramble: true}, true},
		"end":       {rules.Spec{Reset: rules.Never, End: 900, Key: "k#newer"}, false},
	} {
		server.Do("FLUSHALL")
		c.spec.Pattern, c.spec.YearStart = pattern, 4
		put(t, s, "r", c.spec)
		history, err := s.History(t.Context(), "r")
		require.NoError(t, err)
		assert.Equal(t, []rules.Spec{c.spec}, history.Versions, name)

		var asReleased struct{ Versions []rules.Spec }
		require.NoError(t, json.Unmarshal([]byte(server.Do("HGET", histories, "r")), &asReleased))
		seen := asReleased.Versions[0]
		twin := rules.Spec{Pattern: pattern, YearStart: 4, Reset: seen.Reset, Key: c.spec.Key}
		_, err = rules.CompileAll(map[string]rules.Spec{"r": seen, "twin": twin}, rules.Defaults{})
		_, clashes := errors.AsType[*rules.OverlapError](err)
		assert.Equal(t, c.clashes, clashes, "%s: %v", name, err)
	}
}

func TestRulesThatNameOneKeyAreHeldAgainstEachOther(t *testing.T) {
	server := redistest.Start(t)
	s := withSecret(t, server, "the first secret of all")
	put(t, s, "plain", rules.Spec{Pattern: "A{serial:4}", Key: "k"})
	put(t, s, "hidden", rules.Spec{Pattern: "H{serial:4}", Key: "h", Scramble: true})
	for _, spec := range []rules.Spec{{Pattern: "B{serial:4:base32}", Key: "k"}, {Pattern: "B{serial:4}", Key: "h"}} {
		_, err := s.Put(t.Context(), "b", spec)
		assert.ErrorContains(t, err, "count on the same key", "the first to lease would shut the other out")
		assert.ErrorContains(t, s.Check(t.Context(), map[string]rules.Spec{"b": spec}), "count on the same key")
	}
	put(t, s, "b", rules.Spec{Pattern: "B{serial:4}", Key: "k"})
}
