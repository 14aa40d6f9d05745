package allocator

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/seqlease/seqlease/rules"
)

// A buffer holds one rule's stock of one counter. No I/O happens under its lock.
type buffer struct {
	series  *series
	counter rules.Counter
	terms   terms
	vars    []rules.Var // of the first caller, for HighWater

	mu      sync.Mutex // guards the fields below
	rule    *rules.Rule
	lease   rules.Lease // the rule's, copied for the slow path
	ended   error       // errRetired or ErrClosed, once the buffer serves no more
	touched bool        // used since the key table last looked

	stock   stock
	floor   int64 // the highest serial known to be taken
	meter   meter
	waiters []*waiter // in order of arrival
	refill  refillState

	window      *window
	windowTimer *time.Timer // runs only while a window may be open
	pace        pace
	primeAt     time.Time // when to lease for the next period; zero until the end is near
}

// take returns the first of o.count consecutive serials, and waits for a lease if it must.
func (b *buffer) take(ctx context.Context, o *order) (int64, error) {
	b.mu.Lock()
	if ended := b.ended; ended != nil {
		b.mu.Unlock()
		return 0, ended
	}
	b.touched = true
	if b.rule != o.rule {
		b.closeWindowLocked(o.now)
		b.rule, b.lease = o.rule, o.rule.Effective().Lease
	}
	first, served := b.shareWindowLocked(o)
	if served {
		b.mu.Unlock()
		return first, nil
	}
	b.closeWindowLocked(o.now)
	if first, served = b.serveLocked(o.count, o.now); !served {
		return b.waitAndUnlock(ctx, o)
	}
	b.startRefillLocked(o.now)
	if !o.dated {
		b.offerWindowLocked(o)
	}
	history, prime := b.primeDueLocked(o)
	b.mu.Unlock()

	if prime {
		b.primeNextPeriod(o, history)
	}
	return first, nil
}

// serveLocked takes count consecutive serials from stock, and gives up the stock below them.
func (b *buffer) serveLocked(count int64, now time.Time) (int64, bool) {
	passed, ok := b.stock.below(count)
	if !ok {
		return 0, false
	}
	b.wasteLocked(passed)
	first := b.stock.ranges[0].First
	b.issueLocked(count, now)
	return first, true
}

// Serials leave the stock only through issueLocked, wasteLocked and Close's hand-back.

func (b *buffer) issueLocked(count int64, now time.Time) {
	b.stock.remove(count)
	b.meter.add(count, now, b.horizonLocked())
	b.series.tally.issued.Add(count)
}

func (b *buffer) wasteLocked(count int64) {
	if count > 0 {
		b.stock.remove(count)
		b.series.tally.wasted.Add(count)
	}
}

// horizonLocked gives a fixed-size lease a horizon too, to tell a busy key from a quiet one.
func (b *buffer) horizonLocked() time.Duration {
	return cmp.Or(time.Duration(b.lease.Horizon), 30*time.Second)
}

func (b *buffer) leaseSizeLocked(now time.Time) int64 {
	return leaseSize(b.lease, b.meter.recent(now, b.horizonLocked()), b.terms.left(b.floor))
}

// lowWaterLocked returns the stock below which a lease is due.
func (b *buffer) lowWaterLocked(now time.Time) int64 {
	size := b.leaseSizeLocked(now)
	return size - size/10
}

// endsWithin reports whether the period ends within d of now, or has ended.
func (b *buffer) endsWithin(d time.Duration, now time.Time) bool {
	return !b.counter.End.IsZero() && !now.Add(d).Before(b.counter.End)
}

// endLocked stops the buffer for good. A retired buffer drops its stock; a closed one keeps it to hand back.
func (b *buffer) endLocked(why error) {
	b.ended = why
	b.closeWindowLocked(b.series.allocator.now())
	if b.windowTimer != nil {
		b.windowTimer.Stop()
	}
	b.failWaitersLocked(len(b.waiters), why)
	if b.retiredLocked() {
		b.wasteLocked(b.stock.total)
	}
}

func (b *buffer) retiredLocked() bool { return errors.Is(b.ended, errRetired) }
