package allocator

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/rules"
)

// A buffer joins the parts that serve one lot: a shelf of serials, the queue for
// them, and their refill. The parts know nothing of it or of each other. This
// file is its side towards callers, and restock.go its side towards the supplier.
//
// Invariant: no I/O, and none of the user's code, runs under its lock.
type buffer struct {
	lot

	mu     sync.Mutex // guards the fields below
	seat   seat
	pace   pace
	shelf  shelf
	queue  queue
	refill refill
	primer primer

	ended       error // errRetired or ErrClosed, once the buffer serves no more
	rule        *rules.Rule
	lease       rules.Lease // the rule's, copied for the slow path
	floor       int64       // the highest serial known to be taken
	advanced    int64       // the highest serial that an operator has advanced the counter to
	windowTimer *time.Timer // runs only while a window may be open
	warnedFull  bool
}

// An order is one call on the slow path.
type order struct {
	count int64
	dated bool // for a date of the caller's choice, and so never from a window

	handle *Sequence
	edits  int64 // the allocator's count of them, from before the rule was read
	now    time.Time
	*route
}

// takeOnPass returns one serial, if the last take found that nothing else can be due yet.
func (b *buffer) takeOnPass(r *route, second, tick int64) (serial int64, ok bool) {
	b.mu.Lock()
	if serial, ok = b.shelf.issueOnPass(r.rule, second); ok {
		b.seat.use(tick)
		r.pace.add(1)
	}
	b.mu.Unlock()
	return serial, ok
}

// take returns the first of o.count consecutive serials, and waits for a lease if it must.
func (b *buffer) take(ctx context.Context, o *order) (int64, error) {
	b.mu.Lock()
	if err := b.admitLocked(o); err != nil {
		b.unlock()
		return 0, err
	}
	if !o.dated && !o.handle.local {
		if w, first := b.shelf.share(o.stamp, o.count); w != nil {
			o.handle.window.Store(w)
			b.unlock()
			return first, nil
		}
	}
	// The handle's own window would go on with lower serials.
	own := o.handle.window.Load()
	b.shelf.recall(func(w *window) bool { return w == own })
	first, ok := b.shelf.issue(o.count)
	if !ok {
		return b.waitAndUnlock(ctx, o.count)
	}

	spare := b.shelf.len() - sizing.LowWater(b.leaseSizeLocked())
	untilDue := spare / 3 // each serial issued can also raise the low water, by up to one and a half
	if spare < 0 {
		b.startRefillLocked()
		if b.refill.running() {
			untilDue = maxPass // the supplier voids the pass before it stops
		}
	}
	prime := false
	if !o.dated {
		if w := b.lendLocked(o, spare); w != own {
			o.handle.window.Store(w)
		}
		prime = !b.terms.ordered && b.primer.due(o.now, b.shelf.use().Total())
	}
	b.shelf.grantPass(b.rule, o.now.Unix(), untilDue)
	if !prime {
		b.unlock()
		return first, nil
	}
	history := *b.shelf.use()
	b.unlock()
	o.handle.primeNextPeriod(ctx, o, history)
	return first, nil
}

// admitLocked refuses an order that is out of date, and brings the buffer up to one that is not.
func (b *buffer) admitLocked(o *order) error {
	a := b.series.allocator
	if b.ended != nil || o.edits != a.edits.Load() {
		return cmp.Or(b.ended, errRetired)
	}
	if b.rule != o.rule { // an edit that left the lot as it was
		b.shelf.recall(everyWindow)
		b.rule, b.lease = o.rule, o.rule.Effective().Lease
	}
	b.seat.use(a.keys.tick.Load())
	b.shelf.use().Age(o.now.UnixNano(), horizonOf(b.lease))
	return nil
}

// lendLocked returns a window for o's handle, if that is drawing fast and nothing is about to change.
func (b *buffer) lendLocked(o *order, spare int64) *window {
	a := b.series.allocator
	size, least := windowSize(o.pace.note(o.stamp, o.now.UnixNano()), o.count, spare, o.handle.local)
	if size < least || a.options.ExactClock || !o.stamp.CoversUnix(o.now.Add(textMargin).Unix()) || b.endsWithin(periodMargin, o.now) {
		return nil
	}
	w := b.shelf.lend(size, least, o.stamp, loan{shared: !o.handle.local, pace: o.pace, batch: o.count})
	if w == nil {
		return nil
	}
	b.series.tally.windows.Add(1)
	if b.windowTimer == nil {
		a.background.Add(1)
		b.windowTimer = time.AfterFunc(windowLife, func() {
			defer a.background.Done()
			b.closeWindows()
		})
	}
	return w
}

// closeWindows sends every handle back to the rule and the clock.
func (b *buffer) closeWindows() {
	b.mu.Lock()
	defer b.unlock()
	b.closeWindowsLocked()
}

func (b *buffer) closeWindowsLocked() {
	b.shelf.recall(everyWindow)
	if b.windowTimer != nil && b.windowTimer.Stop() {
		b.series.allocator.background.Done()
	}
	b.windowTimer = nil
}

// auditLocked brings the tally up to date, and returns how many serials are in stock or on loan.
func (b *buffer) auditLocked() int64 {
	issued, held := b.shelf.audit()
	b.series.tally.issued.Add(issued)
	return held
}

// endLocked stops the buffer for good, and leaves its stock to the caller.
func (b *buffer) endLocked(why error) {
	b.ended = why
	b.closeWindowsLocked()
	b.queue.failAll(why)
	b.auditLocked()
}

// unlock releases the lock, and then sends the events that happened under it.
func (b *buffer) unlock() { b.series.allocator.publish(b.unlockQuietly()...) }

// unlockQuietly is unlock for a caller that holds another lock, and must send the events itself.
func (b *buffer) unlockQuietly() (events []Event) {
	for _, d := range b.shelf.collect() {
		events = append(events, b.record(Event{Kind: EventDropped, Range: d.Range, Reason: d.why}))
	}
	b.mu.Unlock()
	return events
}
