package allocator_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func nth(i int) rules.Var { return site(strconv.Itoa(i)) }

// crowdOut draws from so many new keys, each often enough to evict one that is not in use.
func crowdOut(t *testing.T, a *allocator.Allocator, keys int, meanwhile func()) {
	for i := range keys {
		for range 250 {
			meanwhile()
			next(t, a, site("crowd"+strconv.Itoa(i)))
			synctest.Wait()
		}
	}
}

func TestEvictionBoundsKeysAndSparesABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{}
		a := open(t, net, fixed(perSite, 10), allocator.Options{MaxKeys: 4})
		busy, idle, drawn := handle(t, a, site("busy")), handle(t, a, site("idle")), 0
		take(t, idle, 1)
		crowdOut(t, a, 8, func() {
			drawn++
			require.EqualValues(t, drawn, take(t, busy, 1).Serial())
			require.LessOrEqual(t, a.Stats().Keys, 4)
		})
		assert.EqualValues(t, 11, take(t, idle, 1).Serial(), "an evicted handle finds its key again")
		synctest.Wait()
		assert.EqualValues(t, 10, net.seen()[len(net.seen())-1].Floor, "and still knows its floor")
		requireBalanced(t, a.Stats().Usage)
	})
}

func TestMoreCallersThanKeysAreAllServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := open(t, &network{faults: faults{delay: time.Second}}, rules.Spec{Pattern: perSite}, allocator.Options{MaxKeys: 1})
		var callers sync.WaitGroup
		for i := range 200 {
			callers.Go(func() { assert.EqualValues(t, 1, next(t, a, nth(i)).Serial()) })
		}
		callers.Wait()
		synctest.Wait()
		take(t, handle(t, a, site("last")), 1)
		assert.Equal(t, 1, a.Stats().Keys)
		assert.LessOrEqual(t, a.Buffers(), 2)
	})
}

// forgetful is a store that can be flushed.
type forgetful struct{ *leaser.Memory }

func (f *forgetful) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	return f.Memory.Lease(ctx, req)
}

func TestFloorOfAnEvictedKeyHoldsOnEveryPath(t *testing.T) {
	for name, draw := range map[string]func(*testing.T, *allocator.Allocator, *allocator.Sequence) (string, error){
		"kept handle": func(t *testing.T, _ *allocator.Allocator, seq *allocator.Sequence) (string, error) {
			return seq.Next(t.Context())
		},
		"local handle": func(t *testing.T, _ *allocator.Allocator, seq *allocator.Sequence) (string, error) {
			return seq.Local().Next(t.Context())
		},
		"dated": func(t *testing.T, _ *allocator.Allocator, seq *allocator.Sequence) (string, error) {
			n, err := seq.TakeAt(t.Context(), time.Now())
			return n.String(), err
		},
		"by name": func(t *testing.T, a *allocator.Allocator, _ *allocator.Sequence) (string, error) {
			return a.Next(t.Context(), "r", site("A"))
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			store := &forgetful{&leaser.Memory{}}
			a := open(t, store, fixed(perSite, 10), allocator.Options{MaxKeys: 2})
			seq := handle(t, a, site("A"))
			take(t, seq, 1)
			crowdOut(t, a, 6, func() {})
			store.Memory = &leaser.Memory{}
			number, err := draw(t, a, seq)
			require.NoError(t, err)
			assert.Greater(t, number, "A-000000010", name)
		})
	}
}

func TestFloorReachesAnotherRuleOnTheKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &forgetful{&leaser.Memory{}}
		a, err := allocator.New(store, map[string]rules.Spec{"x": keyed("X{serial:9}"), "r": keyed("R{serial:9}")}, allocator.Options{Logger: quiet})
		require.NoError(t, err)
		defer a.Close(t.Context())
		_, err = a.Next(t.Context(), "x")
		require.NoError(t, err)
		synctest.Wait()
		store.Memory = &leaser.Memory{}
		assert.Greater(t, next(t, a).Serial(), int64(1e6))
	})
}

func TestNoKeyRepeatsAfterAFlushWithTenTimesMaxKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, issued := &forgetful{&leaser.Memory{}}, &ledger{}
		a := open(t, store, rules.Spec{Pattern: perSite}, allocator.Options{MaxKeys: 100})
		for range 3 {
			synctest.Wait()
			store.Memory = &leaser.Memory{}
			for i := range 1000 {
				issued.add(t, next(t, a, nth(i)).String())
			}
		}
		assert.Len(t, issued.seen, 3000)
	})
}

func TestTooManyKeysWasteLittle(t *testing.T) {
	const maxKeys = 30
	random := rand.New(rand.NewPCG(1, 2))
	for name, pick := range map[string]func(call int) int{
		"three times as many, in turn": func(call int) int { return call % (3 * maxKeys) },
		"thirty times, in turn":        func(call int) int { return call % (30 * maxKeys) },
		"three times, at random":       func(int) int { return random.IntN(3 * maxKeys) },
		"three times, in bursts":       func(call int) int { return call / 20 % (3 * maxKeys) },
		"each key once":                func(call int) int { return call },
	} {
		synctest.Test(t, func(t *testing.T) {
			a := open(t, &leaser.Memory{}, rules.Spec{Pattern: perSite}, allocator.Options{MaxKeys: maxKeys})
			for call := range 6000 {
				next(t, a, nth(pick(call)))
				time.Sleep(time.Second)
			}
			assert.Less(t, a.Stats().Wasted, a.Stats().Leased/10, name)
			assert.LessOrEqual(t, a.Buffers(), 2*maxKeys, name)
		})
	}
}

func TestColdKeysLeaveWarmStockAloneInAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{}
		a := open(t, net, rules.Spec{Pattern: perSite}, allocator.Options{MaxKeys: 10, MaxWait: time.Millisecond})
		for i := range 10 {
			next(t, a, nth(i))
		}
		synctest.Wait()
		net.set(faults{fail: errDown})
		for call := range 600 {
			_, err := a.Next(t.Context(), "r", nth(10+call%20))
			require.ErrorIs(t, err, allocator.ErrUnavailable)
		}
		for i := range 10 {
			assert.EqualValues(t, 2, next(t, a, nth(i)).Serial())
		}
	})
}

// Real time and real parallelism: evictions, advances, edits and readers all race with calls.
func TestCrowdedTableRacesWithEverything(t *testing.T) {
	var rule source
	events := &journal{}
	a, err := allocator.New(&leaser.Memory{}, nil, allocator.Options{Source: &rule, MaxKeys: 8, OnEvent: events.add, Logger: quiet})
	require.NoError(t, err)
	edit := func(start int64) {
		rule.put(t, rules.Spec{Pattern: perSite, Start: start})
		assert.NoError(t, a.RefreshRules(t.Context()))
	}
	edit(1)
	drawn := make([][]rules.Number, 4)
	var callers sync.WaitGroup
	for i := range drawn {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(uint64(i), 0))
			for call := range 1500 {
				n := next(t, a, nth(random.IntN(1+random.IntN(40))))
				drawn[i] = append(drawn[i], n)
				switch call % 200 {
				case 50:
					a.DropStock(map[string]int64{n.Key(): n.Serial() + 3})
				case 100:
					edit(1 + random.Int64N(2))
				case 150:
					assert.NoError(t, a.Ready(t.Context()))
				}
			}
		})
	}
	callers.Wait()
	require.NoError(t, a.Close(t.Context()))
	requireAccountedFor(t, events, slices.Concat(drawn...))
	requireBalanced(t, a.Stats().Usage)
	assert.EqualValues(t, 6000, a.Stats().Issued)
}

func TestBusyNewcomerGetsStock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{}
		a := open(t, net, fixed(perSite, 1000), allocator.Options{MaxKeys: 100})
		for i := range 100 {
			next(t, a, nth(i))
		}
		synctest.Wait()
		before := len(net.seen())
		assert.EqualValues(t, 500, take(t, handle(t, a, site("new")), 500).Serial())
		assert.Less(t, len(net.seen())-before, 25)
	})
}

func TestNewPeriodTakesTheSeatsOfTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := open(t, &network{}, fixed("{var:site}-{date:yyMMdd}{serial:4}", 100), allocator.Options{MaxKeys: 5})
		for range 3 {
			for i := range 5 {
				next(t, a, nth(i))
				synctest.Wait()
			}
			assert.GreaterOrEqual(t, a.Stats().Stock, int64(5*99))
			time.Sleep(24 * time.Hour)
		}
	})
}
