package allocator

import (
	"context"
	"math"
	"math/rand/v2"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
)

const (
	// A busy key leases for its next period this many seconds before the boundary.
	// The spread keeps all keys and processes from calling Redis in the same second.
	earliestPrime, latestPrime = 15, 5
	// busyKey is how many numbers in a horizon make a key worth leasing ahead for.
	busyKey = 30
)

// A primer says when to lease for the next period, in Unix seconds.
type primer struct{ at int64 }

func newPrimer(periodEnd time.Time) primer {
	if periodEnd.IsZero() {
		return primer{at: math.MaxInt64}
	}
	return primer{at: periodEnd.Unix() - latestPrime - rand.Int64N(earliestPrime-latestPrime+1)}
}

// due is true once a second, to retry a lease that failed and to follow a rate that is still rising.
func (p *primer) due(now time.Time, issuedLately int64) bool {
	if now.Unix() < p.at || issuedLately < busyKey {
		return false
	}
	p.at = now.Unix() + 1
	return true
}

// primeNextPeriod ignores errors: the first call of the new period meets them again.
func (s *Sequence) primeNextPeriod(ctx context.Context, o *order, history sizing.Meter) {
	if next, err := s.routeAt(ctx, o.rule, o.buffer.counter.End, o.now, false); err == nil {
		a := s.series.allocator
		a.publish(a.keys.offerSeat(next.buffer, o.now)...)
		next.buffer.stockUp(history)
	}
}
