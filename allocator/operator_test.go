package allocator_test

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
)

// advancing is a store whose counter "k" an operator raises.
type advancing struct {
	network
	to atomic.Int64
}

func (l *advancing) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	to := l.to.Load()
	req.Floor = max(req.Floor, to)
	grant, err := l.network.Lease(ctx, req)
	grant.Advanced = to
	return grant, err
}

func TestAdvanceDropsThisProcessesStockAtOnce(t *testing.T) {
	for to, want := range map[int64]int64{1000: 4001, 5000: 5001, 5e6: 5e6 + 1} {
		synctest.Test(t, func(t *testing.T) {
			store := &advancing{}
			a := open(t, store, keyed("A{serial:9}"))
			shared := handle(t, a)
			local := shared.Local()
			take(t, local, 4000)
			require.True(t, local.HasWindow())
			store.to.Store(to)
			a.DropStock(map[string]int64{"k": to, "other": 9e6})
			assert.Equal(t, want, take(t, local, 1).Serial())
			assert.Greater(t, take(t, shared, 1).Serial(), want)
			synctest.Wait()
			requireBalanced(t, a.Stats().Usage)
		})
	}
}

func TestAdvanceDropsALeaseThatIsOnItsWay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, events := &advancing{network: network{faults: faults{delay: time.Second}}}, &journal{}
		a := open(t, store, keyed("A{serial:9}"), allocator.Options{OnEvent: events.add})
		giveUp(t, a)
		store.to.Store(5e6)
		a.DropStock(map[string]int64{"k": 5e6})
		assert.EqualValues(t, 5e6+1, next(t, a).Serial())
		assert.Contains(t, events.lines(), "dropped 1-1000000 advanced")
	})
}

func TestAdvanceThatTheStoreForgetsIsNotCrawledUpTo(t *testing.T) {
	net := &network{}
	a := open(t, net, orderedRule)
	a.DropStock(map[string]int64{next(t, a).Key(): 1000})
	assert.EqualValues(t, 1001, next(t, a).Serial())
	assert.Len(t, net.seen(), 2)
}

func TestAdvanceReachesAnotherProcessAtItsNextLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &advancing{}
		seq := handle(t, open(t, store, fixed(daily, 100)))
		take(t, seq, 1)
		store.to.Store(5000)
		assert.EqualValues(t, 11, take(t, seq, 10).Serial(), "this call starts the lease")
		synctest.Wait()
		assert.EqualValues(t, 5001, take(t, seq, 1).Serial())
	})
}

var errStop = fmt.Errorf("%w: Redis restarted; run seqlease recover", leaser.ErrCounterLost)

func TestStopShowsWhileStockLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{}
		lines, logger := logBuffer()
		a := open(t, net, fixed(daily, 100), allocator.Options{Logger: logger})
		seq := handle(t, a)
		take(t, seq, 1)
		net.set(faults{fail: errStop})
		take(t, seq, 10)
		synctest.Wait()
		assert.Equal(t, 1, a.Stats().Rules["r"].Stopped)
		assert.Regexp(t, "level=ERROR .*seqlease recover", lines.String())
		require.NoError(t, a.Ready(t.Context()))

		assert.EqualValues(t, 100, take(t, seq, 89).Serial())
		_, err := seq.Take(t.Context())
		require.ErrorIs(t, err, errStop)
		synctest.Wait()
		assert.Equal(t, 1, strings.Count(lines.String(), "level=ERROR"))

		net.set(faults{})
		take(t, seq, 1)
		assert.Zero(t, a.Stats().Stopped)
	})
}

func TestStopOfAnIdleKeyIsForgottenOnlyOnceOthersLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		net := &network{faults: faults{fail: errStop}}
		a := open(t, net, fixed(perSite, 100))
		_, err := a.Next(t.Context(), "r", site("idle"))
		require.ErrorIs(t, err, errStop)
		net.set(faults{})
		next(t, a, site("A"))
		time.Sleep(time.Hour)
		assert.Equal(t, 1, a.Stats().Stopped, "one counter can be stopped while others lease")
		next(t, a, site("B"))
		synctest.Wait()
		assert.Zero(t, a.Stats().Stopped)
	})
}
