package allocator_test

import (
	"context"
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

const perSite = "{var:site}-{serial:9}"

func site(value string) rules.Var { return rules.Var{Name: "site", Value: value} }

func TestEachVariableValueHasItsOwnSerials(t *testing.T) {
	for key, want := range map[string][]string{"": {"P1-1", "P1-2", "P2-1"}, "shared": {"P1-1", "P1-2", "P2-3"}} {
		a := open(t, &network{}, rules.Spec{Pattern: "{var:site}-{serial:1}", Key: key})
		for _, number := range want {
			got, err := a.Next(t.Context(), "r", site(number[:2]))
			require.NoError(t, err)
			assert.Equal(t, number, got)
		}
		_, err := a.Next(t.Context(), "r")
		assert.ErrorIs(t, err, allocator.ErrInvalidVariable)
		assert.ErrorContains(t, err, `"site"`)
	}
}

func TestHandlesOnOneKeyKeepTheirOwnText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := open(t, &network{}, rules.Spec{Pattern: perSite, Key: "shared", Lease: rules.Lease{Size: 1e6}})
		busy, other := handle(t, a, site("A")), handle(t, a, site("B"))
		take(t, busy, 1100)
		require.True(t, busy.HasWindow())
		assert.Equal(t, "B-000001102", take(t, other, 2).String())
		assert.Equal(t, "A-000001103", take(t, busy, 1).String())
	})
}

func TestRefusedHandles(t *testing.T) {
	a := open(t, &network{}, rules.Spec{Pattern: "{var:site}"})
	_, err := a.Sequence(t.Context(), "r", site("A"))
	assert.ErrorIs(t, err, allocator.ErrInvalidRule)
	_, err = a.Next(t.Context(), "nope")
	assert.ErrorIs(t, err, allocator.ErrUnknownRule)
	require.NoError(t, a.Close(t.Context()))
	_, err = a.Sequence(t.Context(), "r", site("A"))
	assert.ErrorIs(t, err, allocator.ErrClosed)
}

func TestEvictionBoundsKeysAndSparesABusyOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{}
		a := open(t, net, rules.Spec{Pattern: perSite}, allocator.Options{MaxKeys: 20})
		busy, idle := handle(t, a, site("busy")), handle(t, a, site("idle"))
		take(t, idle, 1)
		for i := range 500 {
			require.EqualValues(t, i+1, take(t, busy, 1).Serial())
			take(t, handle(t, a, site(strconv.Itoa(i))), 1)
			synctest.Wait()
			require.LessOrEqual(t, a.Stats().Keys, 20)
		}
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
			callers.Go(func() { assert.EqualValues(t, 1, take(t, handle(t, a, site(strconv.Itoa(i))), 1).Serial()) })
		}
		callers.Wait()
		synctest.Wait()
		take(t, handle(t, a, site("last")), 1)
		assert.Less(t, a.Stats().Keys, 10)
	})
}

// The bubble fails the test if a goroutine outlives it.
func TestCloseEndsWaitersAndAHungLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		released := false
		a := open(t, &network{faults: faults{delay: time.Hour}}, rules.Spec{Pattern: daily},
			allocator.Options{AfterClose: func() error { released = true; return nil }})
		began := time.Now()
		go func() {
			_, err := a.Next(context.Background(), "r")
			assert.ErrorIs(t, err, allocator.ErrClosed)
			assert.Zero(t, time.Since(began))
		}()
		synctest.Wait()
		require.NoError(t, a.Close(context.Background()))
		assert.Equal(t, 5*time.Second, time.Since(began))
		assert.True(t, released)
	})
}

// slowHandBacks is a healthy Redis that takes a second over each hand-back.
type slowHandBacks struct{ leaser.Memory }

func (*slowHandBacks) HandBack(ctx context.Context, _ string, _ leaser.Range) (bool, error) {
	select {
	case <-time.After(time.Second):
		return true, nil
	case <-ctx.Done():
		return false, leaser.ErrUnavailable
	}
}

func TestCloseSaysWhenItRanOutOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := open(t, &slowHandBacks{}, fixed(perSite, 100))
		for site := range 200 {
			take(t, handle(t, a, rules.Var{Name: "site", Value: strconv.Itoa(site)}), 1)
		}
		require.ErrorContains(t, a.Close(context.Background()), "ran out of time")
	})
}

func TestCloseRacesWithTheLockFreePath(t *testing.T) {
	var store leaser.Memory
	var last int64
	for range 150 {
		a := open(t, &store, fixed("{serial:12}", 1e6))
		seq := handle(t, a)
		require.Equal(t, last+1, take(t, seq, 1).Serial(), "exactly the unissued serials came back")
		var highest [3]int64
		var warm, callers sync.WaitGroup
		warm.Add(1)
		for i := range highest {
			callers.Go(func() {
				for count := 0; ; count++ {
					if i == 0 && count == 1000 {
						warm.Done()
					}
					if batch, _ := seq.TakeN(t.Context(), 3*i); batch.Len() > 0 {
						highest[i] = slices.Max(serials(batch))
					}
					n, err := seq.Take(t.Context())
					if err != nil {
						return
					}
					highest[i] = n.Serial()
				}
			})
		}
		warm.Wait()
		require.NoError(t, a.Close(t.Context()))
		callers.Wait()
		require.Equal(t, a.Stats().Issued, max(highest[0], highest[1], highest[2])-last)
		last = max(highest[0], highest[1], highest[2])
	}
}

func TestAllocations(t *testing.T) {
	for _, spec := range []rules.Spec{
		{Pattern: "te{date:yyyyMMdd}{serial:10}"},
		{Pattern: "YF{date:yyyyMMddHHmmss}{serial:9}{random:3}"},
		{Pattern: "{isoyear}{isoweek}{fy:yy}{serial:9}{check:luhn}{check:mod97}", YearStart: 4, DayStart: "04:00"},
		{Pattern: "{var:site}-{serial:9}"},
		{Pattern: "W{serial:1}{check:luhn}", Overflow: rules.OverflowWiden},
	} {
		for _, exact := range []bool{false, true} {
			spec.Lease.Size = 1e7
			a := open(t, &leaser.Memory{}, spec, allocator.Options{ExactClock: exact})
			var vars []rules.Var
			if spec.Pattern == perSite {
				vars = append(vars, site("上海"))
			}
			seq, ctx, buf := handle(t, a, vars...), t.Context(), make([]byte, 0, 64)
			var text string
			assert.Zero(t, testing.AllocsPerRun(5000, func() {
				n, _ := seq.Take(ctx)
				buf = n.AppendTo(buf[:0])
			}), spec.Pattern)
			assert.InDelta(t, 1, testing.AllocsPerRun(5000, func() { text, _ = seq.Next(ctx) }), 0, spec.Pattern)
			assert.NotEmpty(t, text)
		}
	}
}
