package allocator

import (
	"math/rand/v2"
	"time"
)

const (
	// A busy key leases for its next period this long before the boundary. The
	// spread keeps all keys and processes from calling Redis in the same second.
	earliestPrime, latestPrime = 15 * time.Second, 5 * time.Second
	// busyKey is how many numbers in a horizon make a key worth leasing ahead for.
	busyKey = 30
)

// primeDueLocked reports whether o should lease for the next period, and the history to size that lease by.
func (b *buffer) primeDueLocked(o *order) (meter, bool) {
	if o.dated || !b.endsWithin(earliestPrime, o.now) {
		return meter{}, false
	}
	if b.primeAt.IsZero() {
		b.primeAt = b.counter.End.Add(-latestPrime - rand.N(earliestPrime-latestPrime))
	}
	if o.now.Before(b.primeAt) || b.meter.recent(o.now, b.horizonLocked()) < busyKey {
		return meter{}, false
	}
	// Coming back retries a lease that failed, and follows a rate that is still rising.
	b.primeAt = o.now.Add(time.Second)
	return b.meter, true
}

// primeNextPeriod ignores errors: the first call of the new period meets them again.
func (b *buffer) primeNextPeriod(o *order, history meter) {
	r, err := o.handle.routeAt(o.rule, b.counter.End, o.now)
	if err != nil {
		return
	}
	next := r.buffer
	next.mu.Lock()
	defer next.mu.Unlock()
	next.meter, next.touched = history, true
	next.startRefillLocked(o.now)
}
