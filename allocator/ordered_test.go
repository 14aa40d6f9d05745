package allocator_test

import (
	"context"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/rules"
)

var orderedRule = rules.Spec{Pattern: "{serial:9}", Ordered: true}

func TestOrderedProcessesTakeTurns(t *testing.T) {
	net := &network{}
	processes := []*allocator.Sequence{handle(t, open(t, net, orderedRule)), handle(t, open(t, net, orderedRule))}
	for i := range 1000 {
		require.EqualValues(t, i+1, take(t, processes[i%2], 1).Serial())
	}
}

func TestOrderedCallersShareOneLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{faults: faults{delay: time.Millisecond}}
		a := open(t, net, orderedRule)
		var calls sync.WaitGroup
		for range 256 {
			calls.Go(func() { next(t, a) })
		}
		calls.Wait()
		assert.LessOrEqual(t, len(net.seen()), 2)
		assert.EqualValues(t, 256, a.Stats().Leased)
	})
}

func TestOrderedCallerNeverGetsAnEarlierLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{faults: faults{delay: time.Second}}
		slow, other := handle(t, open(t, net, orderedRule)), handle(t, open(t, net, orderedRule))
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		_, err := slow.Take(ctx) // serial 1 is now on its way to nobody
		require.ErrorIs(t, err, context.DeadlineExceeded)

		net.set(faults{})
		require.EqualValues(t, 2, take(t, other, 1).Serial())
		assert.EqualValues(t, 3, take(t, slow, 1).Serial())
	})
}

func TestOrderedSerialThatNobodyWaitsForGoesBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net, events := &network{faults: faults{delay: time.Second}}, &journal{}
		a := open(t, net, orderedRule, allocator.Options{OnEvent: events.add})
		next(t, a)
		giveUp(t, a)
		assert.EqualValues(t, 2, next(t, a).Serial())
		assert.Equal(t, []string{"leased 1-1", "leased 2-2", "handed_back 2-2", "leased 2-2"}, events.lines())
		assert.EqualValues(t, 1, net.seen()[2].Floor, "a floor above the counter would look like a loss")
	})
}

func TestOrderedBatchLeavesNoGapAfterAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{faults: faults{fail: errDown}}
		time.AfterFunc(time.Second, func() { net.set(faults{}) })
		batch, err := handle(t, open(t, net, orderedRule)).TakeN(t.Context(), 3)
		require.NoError(t, err)
		assert.Equal(t, []int64{1, 2, 3}, serials(batch))
	})
}

func TestOrderedRangeThatGoesBackWholeRaisesNoFloor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{faults: faults{delay: time.Second}}
		a := open(t, net, orderedRule)
		next(t, a)
		next(t, open(t, net, orderedRule))
		giveUp(t, a)
		next(t, a)
		assert.EqualValues(t, 1, net.seen()[3].Floor, "serial 2 is another process's, which may yet hand it back")
	})
}
