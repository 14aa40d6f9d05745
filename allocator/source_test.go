package allocator_test

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/rules"
)

// source holds the one rule "r". An edit takes effect at the next Refresh.
type source struct {
	mu             sync.Mutex
	stored, served *rules.Rule
	afterRead      func() // runs once, between a read and its answer
}

func (s *source) Rule(_ context.Context, id string) (*rules.Rule, error) {
	s.mu.Lock()
	rule, afterRead := s.served, s.afterRead
	s.afterRead = nil
	s.mu.Unlock()
	if afterRead != nil {
		afterRead()
	}
	if rule == nil || id != "r" {
		return nil, fmt.Errorf("%w %q", allocator.ErrUnknownRule, id)
	}
	return rule, nil
}

func (s *source) Refresh(context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served = s.stored
	return nil
}

// put stores a rule, or deletes it if the spec is zero.
func (s *source) put(t require.TestingT, spec rules.Spec) {
	var rule *rules.Rule
	if !spec.Equal(rules.Spec{}) {
		var err error
		rule, err = rules.Compile("r", spec, rules.Defaults{Zone: "UTC"})
		require.NoError(t, err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stored = rule
}

// sourced is an allocator whose rule can be edited.
type sourced struct {
	*allocator.Allocator
	source source
	net    network
	events journal
}

func openSourced(t *testing.T, spec rules.Spec) *sourced {
	s := &sourced{}
	var err error
	s.Allocator, err = allocator.New(&s.net, nil, allocator.Options{Source: &s.source, OnEvent: s.events.add, Logger: quiet})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close(context.Background()) })
	s.edit(t, spec)
	return s
}

func (s *sourced) edit(t *testing.T, spec rules.Spec) {
	s.source.put(t, spec)
	require.NoError(t, s.RefreshRules(t.Context()))
}

func keyed(pattern string) rules.Spec {
	return rules.Spec{Pattern: pattern, Key: "k", Lease: rules.Lease{Size: 1e6}}
}

func TestEditReachesEveryKindOfHandleInMidBurst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := openSourced(t, keyed("A{var:site}-{serial:9}"))
		shared := handle(t, a.Allocator, site("x"))
		local := shared.Local()
		take(t, local, 2000)
		take(t, shared, 2000)
		require.True(t, shared.HasWindow() && local.HasWindow())
		_, err := shared.Local().TakeAt(t.Context(), time.Now())
		require.NoError(t, err)
		take(t, shared, 1)

		a.edit(t, keyed("B{var:site}-{serial:9}"))
		byName, err := a.Next(t.Context(), "r", site("x"))
		require.NoError(t, err)
		assert.Regexp(t, "^Bx-00000", byName, "the stock is kept")
		assert.Regexp(t, "^Bx", take(t, local, 1).String())
		assert.Regexp(t, "^Bx", take(t, shared, 1).String())

		take(t, shared, 2000)
		a.edit(t, rules.Spec{})
		for _, seq := range []*allocator.Sequence{shared, local} {
			_, err = seq.Take(t.Context())
			assert.ErrorIs(t, err, allocator.ErrUnknownRule)
		}
		_, err = a.Next(t.Context(), "r", site("x"))
		assert.ErrorIs(t, err, allocator.ErrUnknownRule)
		requireBalanced(t, a.Stats().Usage)
	})
}

func TestCallThatRacesWithARefreshLeavesNoOldText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := openSourced(t, keyed("A{serial:9}"))
		seq := handle(t, a.Allocator)
		take(t, seq, 2000)
		require.NoError(t, a.RefreshRules(t.Context())) // closes the window, so that the next call reads the rule
		a.source.afterRead = func() { a.edit(t, keyed("B{serial:9}")) }
		assert.Equal(t, "B000002001", take(t, seq, 1).String())
		assert.Equal(t, "B000002002", take(t, seq, 1).String())
	})
}

func TestEditOfTheTermsDropsTheStockAndKeepsTheFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := openSourced(t, keyed("A{serial:9}"))
		seq := handle(t, a.Allocator)
		take(t, seq, 5)
		a.edit(t, keyed("A{serial:8}"))
		assert.Equal(t, "A01000001", take(t, seq, 1).String())
		assert.Equal(t, []string{"leased 1-1000000", "dropped 6-1000000 edited", "leased 1000001-2000000"}, a.events.lines())
		assert.EqualValues(t, 1e6, a.net.seen()[1].Floor)
	})
}

func TestOnlyStockThatARuleCanUseIsReady(t *testing.T) {
	for name, c := range map[string]struct {
		edit  rules.Spec
		ready bool
	}{
		"new text":    {keyed("B{serial:9}"), true},
		"new limit":   {keyed("A{serial:8}"), false},
		"new counter": {rules.Spec{Pattern: "B{serial:9}"}, false},
		"deleted":     {rules.Spec{}, false},
	} {
		synctest.Test(t, func(t *testing.T) {
			a := openSourced(t, keyed("A{serial:9}"))
			next(t, a.Allocator)
			a.net.set(faults{fail: errDown})
			require.NoError(t, a.Ready(t.Context()))
			a.source.put(t, c.edit)
			require.NoError(t, a.source.Refresh(t.Context())) // as a watcher does, with no word to the allocator
			assert.Equal(t, c.ready, a.Ready(t.Context()) == nil, name)
		})
	}
}
