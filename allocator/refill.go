package allocator

import (
	"errors"
	"time"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/leaser"
)

// refusedPause is how long background leasing rests after an error that will not pass by itself.
const refusedPause = time.Second

// A refillState says what a buffer's one goroutine is doing.
type refillState int

const (
	idle     refillState = iota // there is no goroutine, and no timer
	starting                    // it has yet to choose a step
	resting                     // it sleeps after an outage's error
	asking                      // HighWater is being asked for a floor
	leasing                     // a lease is in flight
)

// refill decides a buffer's next step from how the last ones went. It does no
// I/O. Its times are real ones, never those of [Options.Clock].
//
// Invariant: it leaves idle only through start, so one lease at most is in flight.
type refill struct {
	state      refillState
	floorKnown bool // HighWater has answered, and the store has not asked for more
	floorFresh bool // just now, with no lease sent since
	headOnly   bool // the counter was too short for all ordered waiters at once
	doubts     int  // leases in a row that failed, but may have run
	lastErr    error
	retryAt    time.Time
	stoppedAt  time.Time // when a lease last met a stop, if none has succeeded since
}

// demand is what a lease is wanted for.
type demand struct {
	head, waiting int64 // the serials wanted by the first waiter, and by all
	back          int64 // the stock that the new range may join
	ahead         int64 // the size to lease with nobody waiting
	most          int64 // the size that waiters can raise it to
	ordered       bool
}

// A verdict says which waiters a failed lease fails.
type verdict int

const (
	failNone verdict = iota
	failHead
	failAll
)

func (r *refill) running() bool { return r.state != idle }

func (r *refill) start() { r.state = starting }

// stop also ages HighWater's answer, since any time may pass before the next start.
func (r *refill) stop() { r.state, r.floorFresh = idle, false }

// paused reports whether a lease that nobody waits for should be left to a later call.
func (r *refill) paused() bool { return r.lastErr != nil && time.Now().Before(r.retryAt) }

// next moves to the step that a due lease needs. For resting it says how long.
func (r *refill) next(hasHighWater bool) (refillState, time.Duration) {
	var pause time.Duration
	switch {
	case r.paused() && errors.Is(r.lastErr, ErrUnavailable):
		r.state, pause, r.retryAt = resting, time.Until(r.retryAt), time.Time{}
	case hasHighWater && !r.floorKnown:
		r.state = asking
	default:
		r.state = leasing
	}
	return r.state, pause
}

// counts returns how many serials to ask for, and the fewest that will do.
func (r *refill) counts(d demand) (count, atLeast int64) {
	switch {
	case r.doubts > 0:
		return 1, 1 // a failed lease may burn its whole count, so one serial tests the way
	case d.ordered && r.headOnly:
		return d.head, d.head
	case d.ordered:
		return d.waiting, d.waiting // a short range could strand serials
	default:
		return max(d.head, min(d.waiting, d.most), d.ahead), max(1, d.head-d.back)
	}
}

// canRaiseFloor reports whether asking HighWater again could tell the store anything new.
func (r *refill) canRaiseFloor() bool { return r.floorKnown && !r.floorFresh }

func (r *refill) answered() { r.floorKnown, r.floorFresh = true, true }

func (r *refill) granted() { *r = refill{state: r.state, floorKnown: r.floorKnown} }

// needsFloor takes the store's word that it saw a sign of loss, and changed nothing.
func (r *refill) needsFloor() { r.floorKnown = false }

// failed takes the error of a request for atLeast serials. If the first waiter
// was waiting when it was sent, head is that waiter's count, and otherwise 0.
func (r *refill) failed(err error, atLeast, head int64) verdict {
	r.floorFresh, r.lastErr, r.retryAt = false, err, time.Now().Add(refusedPause)
	if errors.Is(err, ErrCounterLost) {
		r.stoppedAt = time.Now()
	}
	switch {
	case errors.Is(err, ErrUnavailable):
		r.doubts++
		r.retryAt = time.Now().Add(backoff.Delay(r.doubts))
		return failNone
	case errors.Is(err, ErrExhausted) && atLeast > 1:
		// Some serials may be left. Only a waiter that needs all that was asked for is known to be too large.
		if r.headOnly = head < atLeast; r.headOnly {
			return failNone
		}
		return failHead
	case errors.Is(err, ErrExhausted), errors.Is(err, ErrPeriodExpired), errors.Is(err, ErrCounterLost), errors.Is(err, leaser.ErrBadCounter):
		r.doubts = 0
		return failAll
	default:
		r.doubts++
		return failAll
	}
}

// standingRejection returns an error that keeps coming back and fails callers
// at once. Each try may burn a serial, so callers share one answer for a while.
func (r *refill) standingRejection() error {
	if r.doubts > 1 && r.paused() && !errors.Is(r.lastErr, ErrUnavailable) {
		return r.lastErr
	}
	return nil
}

// outage returns the last error, if it is one that may pass.
func (r *refill) outage() error {
	if errors.Is(r.lastErr, ErrUnavailable) {
		return r.lastErr
	}
	return nil
}
