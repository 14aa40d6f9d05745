package allocator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"
)

// A waiter is a call that found too little stock. It is answered exactly once,
// under the buffer's lock, as it leaves the queue.
type waiter struct {
	count   int64
	covered bool // it was waiting when a lease was sent
	answer  chan answer
	timer   *time.Timer
}

type answer struct {
	first int64
	err   error
}

func newWaiter() *waiter {
	w := &waiter{answer: make(chan answer, 1), timer: time.NewTimer(time.Hour)}
	w.timer.Stop()
	return w
}

// waitAndUnlock queues o, releases the buffer's lock, and waits for a lease to serve it.
func (b *buffer) waitAndUnlock(ctx context.Context, o *order) (int64, error) {
	a := b.series.allocator
	if ctx.Err() != nil {
		defer b.mu.Unlock()
		return 0, b.gaveUpLocked(ctx)
	}
	if err := b.refill.standingRejection(o.now); err != nil {
		b.mu.Unlock()
		return 0, err
	}
	w := a.waiters.Get().(*waiter)
	defer a.waiters.Put(w)
	w.count, w.covered = o.count, false
	b.waiters = append(b.waiters, w)
	b.startRefillLocked(o.now)
	b.mu.Unlock()

	if _, bounded := ctx.Deadline(); !bounded {
		w.timer.Reset(a.options.MaxWait)
		defer w.timer.Stop()
	}
	var got answer
	select {
	case got = <-w.answer:
	case <-ctx.Done():
		got = b.abandon(ctx, w)
	case <-w.timer.C:
		got = b.abandon(ctx, w)
	}
	b.series.tally.waits.Add(1)
	b.series.tally.waitTime.Add(int64(max(time.Since(o.now), 0)))
	return got.first, got.err
}

// abandon takes w out of the queue. If it was served first, the serials are the caller's after all.
func (b *buffer) abandon(ctx context.Context, w *waiter) answer {
	b.mu.Lock()
	defer b.mu.Unlock()
	i := slices.Index(b.waiters, w)
	if i < 0 {
		return <-w.answer
	}
	b.waiters = slices.Delete(b.waiters, i, i+1)
	return answer{err: b.gaveUpLocked(ctx)}
}

func (b *buffer) gaveUpLocked(ctx context.Context) error {
	why := ctx.Err()
	if errors.Is(why, context.Canceled) {
		return why
	}
	if why == nil {
		why = fmt.Errorf("%s passed", b.series.allocator.options.MaxWait)
	}
	cause := b.refill.lastErr
	if !errors.Is(cause, ErrUnavailable) {
		cause = fmt.Errorf("%w: it has not answered yet; check that it is running and reachable", ErrUnavailable)
	}
	return fmt.Errorf("no lease for %q (%w): %w", b.counter.Key, why, cause)
}

// serveWaitersLocked answers, in order of arrival, each waiter that the stock can serve.
func (b *buffer) serveWaitersLocked(now time.Time) {
	b.waiters = slices.DeleteFunc(b.waiters, func(w *waiter) bool {
		// A serial leased before an ordered call began could be below one that another process has issued since.
		if b.terms.ordered && !w.covered {
			return false
		}
		first, served := b.serveLocked(w.count, now)
		if served {
			w.answer <- answer{first: first}
		}
		return served
	})
}

// failWaitersLocked answers the first n waiters with err.
func (b *buffer) failWaitersLocked(n int, err error) {
	for _, w := range b.waiters[:n] {
		w.answer <- answer{err: err}
	}
	b.waiters = slices.Delete(b.waiters, 0, n)
}
