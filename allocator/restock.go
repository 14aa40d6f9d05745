package allocator

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A step is the next thing for a buffer's supplier to do.
type step struct {
	state   refillState
	pause   time.Duration   // for resting
	caller  context.Context // of the first waiter, for its values
	request leaser.Request  // for leasing
}

func horizonOf(lease rules.Lease) time.Duration {
	return cmp.Or(time.Duration(lease.Horizon), sizing.DefaultHorizon)
}

func (b *buffer) leaseSizeLocked() int64 {
	if b.lease.Size != 0 {
		return b.lease.Size
	}
	return sizing.Adaptive(b.lease.Min, b.lease.Max, b.shelf.use().Total(), b.terms.left(b.floor))
}

// stockUp leases ahead for the use that another buffer has had.
func (b *buffer) stockUp(history sizing.Meter) {
	b.mu.Lock()
	defer b.unlock()
	*b.shelf.use() = history
	b.seat.use(b.series.allocator.keys.tick.Load())
	b.startRefillLocked()
}

// startRefillLocked starts a supplier if a lease is due. A failed lease that
// nobody waits for is retried by a later call, so an idle key has no timer.
func (b *buffer) startRefillLocked() {
	if !b.refill.running() && b.leaseDueLocked() {
		b.refill.start()
		b.series.allocator.background.Go(supplier{b.series.allocator, b}.run)
	}
}

func (b *buffer) leaseDueLocked() bool {
	switch {
	case b.ended != nil:
		return false
	case !b.queue.empty():
		return true
	default:
		return !b.terms.ordered && !b.seat.isGuest() && b.floor < b.terms.limit &&
			b.shelf.len() < sizing.LowWater(b.leaseSizeLocked()) && !b.refill.paused()
	}
}

func (b *buffer) nextStep(now time.Time, hasHighWater bool) step {
	b.mu.Lock()
	defer b.unlock()
	b.shelf.use().Age(now.UnixNano(), horizonOf(b.lease))
	b.shelf.recall(onlyShared)
	b.raiseFloorLocked(0)
	if !b.leaseDueLocked() {
		b.refill.stop()
		return step{state: idle}
	}
	next := step{caller: context.Background()}
	if w := b.queue.first(); w != nil {
		next.caller = w.ctx
	}
	next.state, next.pause = b.refill.next(hasHighWater)
	if next.state == leasing {
		next.request = b.requestLocked()
		next.request.CanRaiseFloor = hasHighWater && b.refill.canRaiseFloor()
	}
	return next
}

func (b *buffer) requestLocked() leaser.Request {
	spec, size := b.rule.Effective(), b.leaseSizeLocked()
	d := demand{head: 1, waiting: b.queue.cover(), back: b.shelf.back(), ahead: size, most: b.lease.Max, ordered: b.terms.ordered}
	if w := b.queue.first(); w != nil {
		d.head = w.count
	}
	if b.seat.isGuest() {
		d.ahead, d.most = 0, d.waiting
	}
	count, atLeast := b.refill.counts(d)
	return leaser.Request{
		Key: b.counter.Key, Rule: b.series.id, Fingerprint: b.terms.fingerprint, ExpireAt: b.counter.ExpireAt,
		Count: count, AtLeast: atLeast, Start: b.terms.start, Limit: b.terms.limit, Floor: b.floor, AnyOrder: !b.terms.ordered,
		OnLoss: leaser.LossPolicy{
			Refuse: spec.OnLoss == rules.LossRefuse, Skip: spec.LossSkip, LeaseSize: size, Width: b.terms.width, Radix: b.terms.radix,
		},
	}
}

// raiseFloorLocked brings the buffer's floor and its key's up to each other, and to taken.
func (b *buffer) raiseFloorLocked(taken int64) {
	b.floor = b.series.allocator.floors.raise(b.counter.Key, max(b.floor, taken))
}

func (b *buffer) takeHighWater(highest int64) {
	b.mu.Lock()
	defer b.unlock()
	b.raiseFloorLocked(min(highest, b.terms.limit))
	b.refill.answered()
}

// A landing is what is left to do, outside the lock, once a range has arrived.
type landing struct {
	surplus   []leaser.Range // of an ordered rule, which keeps no stock
	wantsSeat bool
	nowFull   bool
}

// advanceLocked drops the stock at or below serial, and any that lands there later.
func (b *buffer) advanceLocked(serial int64) {
	if serial > b.advanced {
		b.advanced = serial
		b.shelf.recall(everyWindow)
	}
	b.shelf.dropUpTo(b.advanced)
}

func (b *buffer) land(r leaser.Range, advanced int64) (rest landing) {
	b.mu.Lock()
	defer b.unlock()
	b.refill.granted()
	if errors.Is(b.ended, errRetired) {
		b.shelf.drop(DropEdited, r) // only an edit retires a buffer with a lease in flight
		return rest
	}
	b.shelf.add(r)
	b.advanceLocked(advanced)
	b.serveWaitersLocked()
	top := r.Last
	if b.terms.ordered && b.ended == nil {
		// The counter may come down to the last serial issued, so the floor must not pass that.
		rest.surplus, top = b.shelf.drain()
	}
	b.raiseFloorLocked(top)
	rest.wantsSeat = b.seat.isGuest() && !b.terms.ordered
	if !b.warnedFull && b.terms.share(r.Last) > sizing.FullShare {
		b.warnedFull, rest.nowFull = true, true
	}
	return rest
}

func (b *buffer) needFloor() {
	b.mu.Lock()
	defer b.unlock()
	b.refill.needsFloor()
}

// fail takes the error of a request for atLeast serials. It reports whether any caller was told, and whether any still can be.
func (b *buffer) fail(err error, atLeast int64) (told, serving bool) {
	b.mu.Lock()
	defer b.unlock()
	first, head := b.queue.first(), int64(0)
	if first != nil && b.queue.covers(first) {
		head = first.count
	}
	switch b.refill.failed(err, atLeast, head) {
	case failHead:
		b.queue.reply(first, answer{err: err})
	case failAll:
		b.queue.failAll(err)
	case failNone:
	}
	return b.queue.first() != first, b.ended == nil
}
