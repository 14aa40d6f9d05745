package allocator_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/logbook"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func TestLookAlikeValueStartsNoCounter(t *testing.T) {
	net := &network{}
	_, err := net.Memory.Lease(t.Context(), leaser.Request{Key: "seqlease:n:K-old\u200b-", Count: 7})
	require.NoError(t, err)
	a := open(t, net, rules.Spec{Pattern: "K-{var:site}-{serial:3}"})
	for value, clean := range map[string]string{"a\u200bb": `"ab"`, "e\u0301": `"é"`} {
		_, err := a.Next(t.Context(), "r", site(value))
		require.ErrorIs(t, err, allocator.ErrInvalidVariable)
		assert.ErrorContains(t, err, clean)
	}
	assert.Empty(t, net.seen())
	assert.EqualValues(t, 8, next(t, a, site("old\u200b")).Serial(), "a counter in use goes on")
}

// slowToRead is a store whose counters cannot be read for a time.
type slowToRead struct {
	leaser.Memory
	down atomic.Bool
}

func (l *slowToRead) Counter(ctx context.Context, key string) (leaser.Counter, error) {
	if l.down.Load() {
		return leaser.Counter{}, errDown
	}
	return l.Memory.Counter(ctx, key)
}

func TestCheckBeforeTheFirstNumberSitsOutAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, began := &slowToRead{}, time.Now()
		a := open(t, store, rules.Spec{Pattern: perSite})
		store.down.Store(true)
		_, err := a.Next(t.Context(), "r", site("a\u200b"))
		require.ErrorIs(t, err, errDown)
		assert.Equal(t, 5*time.Second, time.Since(began))

		time.AfterFunc(time.Second, func() { store.down.Store(false) })
		_, err = a.Next(t.Context(), "r", site("a\u200b"))
		assert.ErrorIs(t, err, allocator.ErrInvalidVariable)
	})
}

func TestGaplessRuleIsNeverLeasedFrom(t *testing.T) {
	net := &network{}
	seq := handle(t, open(t, net, rules.Spec{Pattern: "INV-{serial:5}", Gapless: true}))
	_, err := seq.Next(t.Context())
	require.ErrorIs(t, err, allocator.ErrNeedsTransaction)
	assert.ErrorContains(t, err, "TakeIn")
	_, err = seq.TakeNAt(t.Context(), 2, time.Now())
	require.ErrorIs(t, err, allocator.ErrNeedsTransaction)
	assert.Empty(t, net.seen())
}

var monthly, yearly = fixed("I{date:yyyyMM}{serial:4}", 10), rules.Spec{Pattern: "I{date:yyyyMM}{serial:4}", Reset: rules.Yearly}

func TestVersionThatWouldRepeatUsesNoSerial(t *testing.T) {
	net := &network{}
	unused := handle(t, open(t, net, yearly))
	next(t, open(t, net, monthly))
	_, err := unused.Next(t.Context())
	require.ErrorIs(t, err, allocator.ErrInvalidRule, "a handle binds nothing; the first to issue wins")
	assert.Len(t, net.seen(), 1)
}

// flushable is a store that can lose its record of versions.
type flushable struct {
	network
	log logbook.Memory
}

func (l *flushable) Logs() []logbook.Log { return []logbook.Log{&l.log} }

func TestVersionGoesOnRecordAgainAfterAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &flushable{}
		seq := handle(t, open(t, store, monthly))
		take(t, seq, 1)
		synctest.Wait()
		store.log = logbook.Memory{}
		store.set(faults{fail: errStop})
		take(t, seq, 9)
		synctest.Wait()
		store.set(faults{})
		take(t, seq, 1)
		synctest.Wait()
		_, err := open(t, store, yearly).Next(t.Context(), "r")
		assert.ErrorIs(t, err, allocator.ErrInvalidRule)
	})
}

// noting is a leaser that is told of dropped stock.
type noting struct {
	leaser.Memory
	dropped sync.Map
}

func (l *noting) Dropped(key string, serials leaser.Range) { l.dropped.Store(key, serials) }

func TestLeaserHearsOfDroppedStockBeforeItIsClosed(t *testing.T) {
	store := &noting{}
	var heard any
	a := open(t, store, keyed("A{serial:9}"), allocator.Options{AfterClose: func() error { heard, _ = store.dropped.Load("k"); return nil }})
	next(t, a)
	next(t, open(t, store, keyed("A{serial:9}")))
	require.NoError(t, a.Close(t.Context()))
	assert.Equal(t, leaser.Range{First: 2, Last: 1e6}, heard)
}
