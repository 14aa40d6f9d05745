package store_test

import (
	"bytes"
	"fmt"
	"log/slog"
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

// watch returns a watcher and its log, which is safe to read after a Refresh if refresh is long.
func watch(t *testing.T, s *store.Store, refresh time.Duration) (*store.Watcher, *bytes.Buffer) {
	var log bytes.Buffer
	w := s.Watch(store.WatchOptions{Refresh: refresh, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	t.Cleanup(w.Close)
	return w, &log
}

func TestWatcherFollowsEditsAndDeletes(t *testing.T) {
	server, s := start(t)
	w, _ := watch(t, s, 20*time.Millisecond)
	becomes := func(name string) {
		redistest.Await(t, "the watcher sees "+name, func() bool {
			rule, err := w.Rule(t.Context(), "r")
			return err == nil && rule.Spec().Name == name || err != nil && name == "nothing"
		})
	}
	put(t, s, "r", rules.Spec{Pattern: orders, Name: "first"})
	becomes("first")
	server.Do("HSET", hash, "r", `{"version":1,"name":"by hand","pattern":"`+orders+`"}`)
	becomes("by hand")
	put(t, s, "r", rules.Spec{Pattern: orders, Name: "waived", Key: "k", AllowOverlap: true})
	put(t, s, "r", rules.Spec{Pattern: orders, Name: "moved", Key: "k"})
	becomes("moved")
	require.NoError(t, s.Delete(t.Context(), "r", store.DeleteOptions{}))
	becomes("nothing")

	server.Do("HSET", hash, "other", "prefix:O,seq:o,seq_len:4", "r", "name:back,prefix:B,seq:b,seq_len:4")
	becomes("back")
	server.Do("HDEL", hash, "r")
	becomes("nothing")
}

func TestWatcherKeepsTheLastGoodRule(t *testing.T) {
	for name, c := range map[string]struct {
		harm              func(*redistest.Server)
		warning, newcomer string
	}{
		"broken value": {func(s *redistest.Server) { s.Do("HSET", hash, "somaster", "new test somaster") }, "cannot be used", `invalid rule "somaster"`},
		"unsafe value": {func(s *redistest.Server) { s.Do("HSET", hash, "somaster", olderRule) }, "can both print", "another version of itself"},
		"lost hash":    {func(s *redistest.Server) { s.Do("DEL", hash) }, "is gone", "unknown rule"},
		"outage":       {(*redistest.Server).Kill, "cannot read", "unavailable"},
	} {
		t.Run(name, func(t *testing.T) {
			server, s := start(t)
			put(t, s, "somaster", rules.Spec{Pattern: orders})
			w, log := watch(t, s, time.Hour)
			before, err := w.Rule(t.Context(), "somaster")
			require.NoError(t, err)

			c.harm(server)
			for range 2 {
				_ = w.Refresh(t.Context())
				after, err := w.Rule(t.Context(), "somaster")
				require.NoError(t, err)
				assert.Same(t, before, after)
			}
			assert.Equal(t, 1, strings.Count(log.String(), c.warning), log)

			fresh, _ := watch(t, s, time.Hour)
			_, err = fresh.Rule(t.Context(), "somaster")
			assert.ErrorContains(t, err, c.newcomer)
		})
	}
}

func TestWatcherRemembersWhatTheStoreForgot(t *testing.T) {
	server, s := start(t)
	put(t, s, "a", rules.Spec{Pattern: orders})
	put(t, s, "b", rules.Spec{Pattern: "B{serial:4}"})
	w, _ := watch(t, s, time.Hour)
	require.NoError(t, w.Refresh(t.Context()))
	server.Do("FLUSHALL")
	require.NoError(t, w.Refresh(t.Context()))

	put(t, s, "a", rules.Spec{Pattern: orders, Key: "moved"})
	require.NoError(t, w.Refresh(t.Context()))
	a, err := w.Rule(t.Context(), "a")
	require.NoError(t, err)
	assert.Empty(t, a.Spec().Key)
	_, err = w.Rule(t.Context(), "b")
	assert.NoError(t, err, "b stays while the hash is filled again")
	require.NoError(t, s.Delete(t.Context(), "b", store.DeleteOptions{Forget: true}))
	require.NoError(t, w.Refresh(t.Context()))
	_, err = w.Rule(t.Context(), "b")
	assert.ErrorIs(t, err, rules.ErrUnknownRule)
}

func TestWatcherRemembersHandWrittenVersions(t *testing.T) {
	server, s := start(t)
	w, _ := watch(t, s, time.Hour)
	ask := func(id string) error {
		require.NoError(t, w.Refresh(t.Context()))
		_, err := w.Rule(t.Context(), id)
		return err
	}
	server.Do("HSET", hash, "so", olderRule, "other", "prefix:O,seq:o,seq_len:4")
	require.NoError(t, ask("so"))
	server.Do("HDEL", hash, "so")
	require.ErrorIs(t, ask("so"), rules.ErrUnknownRule)

	put(t, s, "heir", rules.Spec{Pattern: orders})
	require.ErrorContains(t, ask("heir"), `"so" has had that pattern`)
	require.NoError(t, s.Delete(t.Context(), "so", store.DeleteOptions{Forget: true}))
	assert.NoError(t, ask("heir"))
}

func TestWaiverAndEarlierDeleteCostTheWatcherNothing(t *testing.T) {
	server, s := start(t)
	w, _ := watch(t, s, time.Hour)
	for _, spec := range []rules.Spec{{Pattern: "A{serial:4}"}, {Pattern: "B{serial:4}", AllowOverlap: true}} {
		put(t, s, "a", spec)
		require.NoError(t, w.Refresh(t.Context()))
	}
	require.NoError(t, s.Delete(t.Context(), "a", store.DeleteOptions{}))
	server.Do("HSET", hash, "a", "prefix:C,seq:c,seq_len:4")
	require.NoError(t, w.Refresh(t.Context()))
	server.Do("DEL", hash)
	require.NoError(t, w.Refresh(t.Context()))
	_, err := w.Rule(t.Context(), "a")
	require.NoError(t, err, "the hash was lost; the delete was of an earlier value")

	server.Do("FLUSHALL")
	put(t, s, "b", rules.Spec{Pattern: "A{serial:4}", Key: "moved"})
	require.NoError(t, w.Refresh(t.Context()))
	_, err = w.Rule(t.Context(), "b")
	assert.ErrorContains(t, err, "can both print A0001")
}

func TestStoredRuleYieldsToAFixedOne(t *testing.T) {
	server, s := start(t)
	put(t, s, "stored", rules.Spec{Pattern: "A1{serial:3}"})
	w, _ := watch(t, open(t, store.Options{
		Connection: leaser.Connection{URL: server.URL()}, Fixed: map[string]rules.Spec{"file": {Pattern: "A{serial:4}"}},
	}), time.Hour)
	_, err := w.Rule(t.Context(), "stored")
	assert.ErrorContains(t, err, "can both print A1001")
}

func TestUnknownIDsDoNotEachReachRedis(t *testing.T) {
	server, s := start(t)
	w, _ := watch(t, s, time.Hour)
	for i := range 2000 {
		_, err := w.Rule(t.Context(), fmt.Sprint("nope", i))
		require.ErrorIs(t, err, rules.ErrUnknownRule)
	}
	assert.Less(t, server.Calls("hgetall"), 20)
}
