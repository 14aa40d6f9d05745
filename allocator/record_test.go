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
)

// slowRecord is a store whose record of versions answers late.
type slowRecord struct {
	leaser.Memory
	logbook.Log
	delay time.Duration
	reads atomic.Int64
}

func newSlowRecord() *slowRecord { return &slowRecord{Log: &logbook.Memory{}} }

func (s *slowRecord) Logs() []logbook.Log { return []logbook.Log{s} }

func (s *slowRecord) Latest(ctx context.Context, name, key string) (string, error) {
	s.reads.Add(1)
	time.Sleep(s.delay)
	return s.Log.Latest(ctx, name, key)
}

func TestCallsThatWaitForTheRecordOpenNoWindowOnTheOldDay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, rulesOf := newSlowRecord(), &source{}
		a, err := allocator.New(store, nil, allocator.Options{Source: rulesOf, Logger: quiet})
		require.NoError(t, err)
		defer a.Close(t.Context())
		skipTo(t, "2000-01-01 23:59:58")
		rulesOf.put(t, keyed("A{date:yyyyMMdd}{serial:9}"))
		require.NoError(t, a.RefreshRules(t.Context()))
		seq := handle(t, a)
		take(t, seq, 1)

		store.delay = 3 * time.Second
		rulesOf.put(t, keyed("B{date:yyyyMMdd}{serial:9}"))
		require.NoError(t, a.RefreshRules(t.Context()))
		var callers sync.WaitGroup
		for range 300 {
			callers.Go(func() { next(t, a) })
		}
		callers.Wait()
		assert.Regexp(t, "^B20000102", take(t, seq, 1).String(), "a call that began at %s", time.Now().UTC())
	})
}

func TestUnusedHandleAsksNothingAfterClose(t *testing.T) {
	store := newSlowRecord()
	a := open(t, store, fixed(daily, 10))
	seq := handle(t, a)
	require.NoError(t, a.Close(t.Context()))
	_, err := seq.Take(t.Context())
	require.ErrorIs(t, err, allocator.ErrClosed)
	assert.Zero(t, store.reads.Load())
}
