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

func TestCloseHandsBackAfterASignal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{}
		a := open(t, net, fixed(daily, 100))
		take(t, handle(t, a), 3)
		ctx, signal := context.WithCancel(t.Context())
		signal()
		require.NoError(t, a.Close(ctx))
		assert.EqualValues(t, 4, next(t, open(t, net, fixed(daily, 100))).Serial())
	})
}

func TestCloseCanBeCutShort(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := open(t, &slowHandBacks{}, fixed(daily, 100))
		take(t, handle(t, a), 1)
		ctx, signal := context.WithCancel(t.Context())
		time.AfterFunc(time.Millisecond, signal)
		require.ErrorIs(t, a.Close(ctx), context.Canceled)
		assert.EqualValues(t, 99, a.Stats().Wasted)
	})
}

// batching takes hand-backs only in batches.
type batching struct {
	leaser.Memory
	batches [][]leaser.Tail
}

func (l *batching) HandBackAll(ctx context.Context, tails []leaser.Tail) (taken []bool, err error) {
	l.batches = append(l.batches, tails)
	taken = make([]bool, len(tails))
	for i := 0; i < len(tails) && err == nil; i++ {
		taken[i], err = l.HandBack(ctx, tails[i].Key, tails[i].Range)
	}
	return taken, err
}

func TestCloseHandsBackInOneBatchWithOneTailAKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, lease := &batching{}, rules.Lease{Size: 100}
		a, err := allocator.New(l, map[string]rules.Spec{
			"r": fixed(perSite, 100), "x": {Pattern: "X{serial:9}", Key: "both", Lease: lease}, "y": {Pattern: "Y{serial:9}", Key: "both", Lease: lease},
		}, allocator.Options{})
		require.NoError(t, err)
		for i := range 50 {
			next(t, a, site(strconv.Itoa(i)))
		}
		for _, id := range []string{"x", "y"} {
			_, err = a.Next(t.Context(), id)
			require.NoError(t, err)
		}
		synctest.Wait()
		require.NoError(t, a.Close(t.Context()))
		require.Len(t, l.batches, 1)
		assert.Len(t, l.batches[0], 51)
		assert.Contains(t, l.batches[0], leaser.Tail{Key: "both", Range: leaser.Range{First: 102, Last: 200}})
		assert.EqualValues(t, 99, a.Stats().Wasted)
		requireBalanced(t, a.Stats().Usage)
	})
}

// stuck has hand-backs that ignore their context.
type stuck struct {
	network
	until <-chan struct{}
}

func (l *stuck) HandBack(context.Context, string, leaser.Range) (bool, error) {
	<-l.until
	return false, errDown
}

func TestHandBackThatNeverAnswersStopsNeitherTheKeyNorClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &stuck{network: network{faults: faults{delay: 50 * time.Millisecond}}, until: t.Context().Done()}
		a := open(t, l, orderedRule)
		giveUp(t, a)
		assert.EqualValues(t, 2, next(t, a).Serial())
		giveUp(t, a)
		require.ErrorContains(t, a.Close(t.Context()), "not handed back", "of the lease that lands during Close")
		assert.EqualValues(t, 2, a.Stats().Wasted)
	})
}

func TestCloseWaitsForTheEventsOfATimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		events := &journal{}
		a := open(t, &network{}, fixed(daily, 1e6), allocator.Options{OnEvent: func(e allocator.Event) {
			if e.Reason == allocator.DropLocal {
				time.Sleep(time.Second)
				events.add(e)
			}
		}})
		take(t, handle(t, a).Local(), 1100)
		next(t, a)
		time.Sleep(11 * time.Millisecond)
		require.NoError(t, a.Close(t.Context()))
		assert.Len(t, events.lines(), 1)
	})
}

func TestCloseLowersNoCounterUnderAnotherRulesLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow := &hooked{before: func(context.Context, leaser.Request) error { time.Sleep(time.Second); return nil }}
		a, err := allocator.New(slow, map[string]rules.Spec{"x": keyed("X{serial:9}"), "r": keyed("R{serial:9}")}, allocator.Options{})
		require.NoError(t, err)
		_, err = a.Next(t.Context(), "x")
		require.NoError(t, err)
		giveUp(t, a)
		require.NoError(t, a.Close(t.Context()))
		assert.EqualValues(t, 1e6, a.Stats().HandedBack, "only the later range: the earlier is the floor of its lease")
	})
}
