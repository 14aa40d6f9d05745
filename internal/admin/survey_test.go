package admin_test

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/leaser"
)

// A slowStore takes its time over a listing, which shows the counters as they were when it began.
type slowStore struct {
	*leaser.Memory
	takes          time.Duration
	away           atomic.Bool
	passes, active atomic.Int64
}

func (s *slowStore) List(ctx context.Context, q leaser.Query) (leaser.Page, error) {
	s.passes.Add(1)
	s.active.Add(1)
	defer s.active.Add(-1)
	page, err := s.Memory.List(ctx, q)
	select {
	case <-time.After(s.takes):
	case <-ctx.Done():
		return page, ctx.Err()
	}
	if s.away.Load() {
		return page, leaser.ErrUnavailable
	}
	return page, err
}

type surveyed struct {
	*admin.Admin
	t     *testing.T
	store *slowStore
}

func withPassesOf(t *testing.T, takes time.Duration, test func(*testing.T, surveyed)) {
	synctest.Test(t, func(t *testing.T) {
		store := &slowStore{Memory: &leaser.Memory{}, takes: takes}
		a := admin.New(admin.Options{Leaser: store})
		defer a.Close()
		test(t, surveyed{a, t, store})
	})
}

func (s surveyed) add(key string) {
	_, err := s.store.Lease(s.t.Context(), leaser.Request{Key: key, Count: 1})
	require.NoError(s.t, err)
}

func (s surveyed) shows(counters int, after time.Duration) {
	s.t.Helper()
	began := time.Now()
	o, err := s.Overview(s.t.Context())
	require.NoError(s.t, err)
	assert.Equal(s.t, []any{counters, after}, []any{o.Counters, time.Since(began)})
}

func TestASlowOverviewIsServedWhileTheNextIsRead(t *testing.T) {
	const pass = 4 * time.Second
	withPassesOf(t, pass, func(t *testing.T, s surveyed) {
		s.shows(0, pass)
		s.add("a")
		time.Sleep(20 * pass)
		s.shows(0, 0)
		s.shows(0, 0)
		time.Sleep(pass + time.Second)
		s.shows(1, 0)
		assert.EqualValues(t, 2, s.store.passes.Load())

		for range 840 {
			time.Sleep(time.Second)
			s.shows(1, 0)
		}
		assert.LessOrEqual(t, s.store.passes.Load(), int64(2+10), "a page that polls leaves Redis at rest")

		s.add("b")
		time.Sleep(time.Hour)
		s.shows(2, pass)
	})
}

func TestAQuickOverviewIsReadAgainNotServedStale(t *testing.T) {
	withPassesOf(t, time.Millisecond, func(_ *testing.T, s surveyed) {
		s.shows(0, time.Millisecond)
		s.add("a")
		time.Sleep(20 * time.Millisecond)
		s.shows(1, time.Millisecond)
	})
}

func TestAnAdvanceOutdatesThePassUnderWay(t *testing.T) {
	withPassesOf(t, time.Second, func(t *testing.T, s surveyed) {
		s.shows(0, time.Second)
		time.Sleep(time.Minute)
		s.shows(0, 0)
		synctest.Wait()
		_, err := s.Advance(t.Context(), "a", 5, admin.AdvanceOptions{})
		require.NoError(t, err)
		s.shows(1, 2*time.Second)
	})
}

func TestAnOldOverviewHidesNoOutage(t *testing.T) {
	withPassesOf(t, time.Second, func(t *testing.T, s surveyed) {
		s.shows(0, time.Second)
		s.store.away.Store(true)
		time.Sleep(time.Minute)
		s.shows(0, 0)
		time.Sleep(2 * time.Second)
		_, err := s.Overview(t.Context())
		require.ErrorIs(t, err, leaser.ErrUnavailable)
		s.store.away.Store(false)
		s.shows(0, time.Second)
	})
}

func TestAPassOutlivesItsCallerButNotClose(t *testing.T) {
	withPassesOf(t, time.Hour, func(t *testing.T, s surveyed) {
		leave := func() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := s.Overview(ctx)
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
		leave()
		_, err := s.Overview(t.Context())
		require.ErrorContains(t, err, "took over 5m")
		assert.EqualValues(t, 1, s.store.passes.Load())

		leave()
		began := time.Now()
		require.NoError(t, s.Close())
		assert.Zero(t, s.store.active.Load())
		assert.Zero(t, time.Since(began))
		_, err = s.Overview(t.Context())
		assert.ErrorIs(t, err, admin.ErrClosed)
	})
}
