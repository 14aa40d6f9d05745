package admin

import (
	"context"
	"sync/atomic"
	"time"
)

// byCost reuses a result for longer the longer it took to make. A small store is
// so always seen fresh, and a large one is not kept busy by pages that poll.
func byCost(took time.Duration) time.Duration { return min(10*took, 15*time.Second) }

// A recent holds a result that is costly to make. One caller at a time makes it, and the others share it.
type recent[T any] struct {
	keep func(took time.Duration) time.Duration

	turn    chan struct{} // its holder owns the fields below
	value   T
	until   time.Time
	madeFor int64

	changes *atomic.Int64
}

func newRecent[T any](keep func(took time.Duration) time.Duration) recent[T] {
	return recent[T]{keep: keep, turn: make(chan struct{}, 1), changes: new(atomic.Int64)}
}

func (r *recent[T]) get(ctx context.Context, produce func(context.Context) (T, error)) (value T, err error) {
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return value, ctx.Err()
	}
	began, changes := time.Now(), r.changes.Load()
	if began.Before(r.until) && r.madeFor == changes {
		return r.value, nil
	}
	if value, err = produce(ctx); err == nil {
		r.value, r.madeFor, r.until = value, changes, time.Now().Add(r.keep(time.Since(began)))
	}
	return value, err
}

// outdate ends the reuse of the result, even of one that is still being made.
func (r *recent[T]) outdate() { r.changes.Add(1) }
