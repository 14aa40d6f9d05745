package allocator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const handBackWorkers = 16

// Close stops the allocator and hands unused stock back, so that a lone process
// leaves no gap when it restarts. It gives up at ctx's deadline, or after
// [Options.MaxWait] if there is none. An error means skipped numbers, never
// repeated ones. Calls then fail with [ErrClosed], and no goroutine remains.
func (a *Allocator) Close(ctx context.Context) error {
	a.closeOnce.Do(func() {
		a.closeErr = a.shutDown(ctx)
		if a.options.AfterClose != nil {
			a.closeErr = errors.Join(a.closeErr, a.options.AfterClose())
		}
	})
	return a.closeErr
}

func (a *Allocator) isClosed() bool {
	select {
	case <-a.closing:
		return true
	default:
		return false
	}
}

func (a *Allocator) shutDown(ctx context.Context) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, a.options.MaxWait)
		defer cancel()
	}
	var idle, leasing []*buffer
	for _, b := range a.keys.close() {
		b.mu.Lock()
		if b.endLocked(ErrClosed); b.refill.running {
			leasing = append(leasing, b)
		} else {
			idle = append(idle, b)
		}
		b.mu.Unlock()
	}
	close(a.closing)
	defer a.cancelLeases()
	defer context.AfterFunc(ctx, a.cancelLeases)()

	// A lease in flight is allowed to land, since its range is the one to hand back. The other keys need not wait for it.
	err := a.handBackAll(ctx, idle)
	a.refills.Wait()
	err = cmp.Or(err, a.handBackAll(ctx, leasing))
	if deadline, _ := ctx.Deadline(); err != nil && !time.Now().Before(deadline) {
		return fmt.Errorf("closing ran out of time; each key takes a Redis call, so with many keys give it a later deadline or raise max_wait: %w", err)
	}
	return err
}

// handBackAll stops sending at the first error, so that a dead Redis costs one timeout.
func (a *Allocator) handBackAll(ctx context.Context, buffers []*buffer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var missed atomic.Bool
	var workers sync.WaitGroup
	for worker := range handBackWorkers {
		workers.Go(func() {
			for i := worker; i < len(buffers); i += handBackWorkers {
				if err := buffers[i].handBack(ctx); err != nil {
					missed.Store(true)
					stop(err)
				}
			}
		})
	}
	workers.Wait()
	if missed.Load() {
		return fmt.Errorf("some stock was not handed back, so its numbers are skipped: %w", context.Cause(ctx))
	}
	return nil
}

// handBack offers the highest range, once. Another process has leased above any lower one.
func (b *buffer) handBack(ctx context.Context) (err error) {
	b.mu.Lock()
	tail, unused := b.stock.tail(), b.stock.total
	b.stock = stock{}
	b.mu.Unlock()
	if unused == 0 {
		return nil
	}
	taken := false
	if err = ctx.Err(); err == nil {
		taken, err = b.series.allocator.leaser.HandBack(ctx, b.counter.Key, tail)
	}
	if taken {
		b.series.tally.handedBack.Add(tail.Len())
		unused -= tail.Len()
	}
	b.series.tally.wasted.Add(unused)
	return err
}
