package allocator

import (
	"cmp"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/rules"
)

const (
	// A busy key leases for its next period this long before the boundary.
	// The spread keeps all keys and processes from calling Redis in the same second.
	earliestAhead, latestAhead = 15 * time.Second, 5 * time.Second
	// busyKey is how many numbers in a horizon make a key worth leasing ahead for.
	busyKey = 30
)

// errRetired sends a call to look its rule and its buffer up again. It never leaves the package.
var errRetired = errors.New("buffer is retired")

// A buffer serves one counter under one rule. This file serves calls from its
// stock, wait.go queues those that find too little, and refill.go leases more.
//
// Invariant: no I/O, and none of the user's code, runs under its lock.
type buffer struct {
	// A quiet call touches only the fields down to the stock's first few, which fill two cache lines.
	mu          sync.Mutex  // guards all but the last group of fields
	admitted    *rules.Rule // calls under it need no check until admitUntil; nil makes each one check
	admitUntil  instant
	reviewAbove int64 // no lease can fall due until a higher serial is taken
	usedAt      int64 // the table's tick at the last call
	pace        pace  // of all handles but local ones
	stock       stock

	rule        *rules.Rule // the latest version that a call has come with
	lease       rules.Lease // the rule's
	edits       int64       // a call that has seen fewer may hold an old version
	ended       error       // errRetired or ErrClosed, once the buffer serves no more
	guest       bool        // it may hold no stock; see table
	floor       int64       // the highest serial known to be taken
	advanced    int64       // the highest serial that an operator has advanced the counter to
	meter       sizing.Meter
	counted     int64       // how many issued serials the meter and the reporter have been told of
	aheadAt     instant     // when to lease for the next period
	windowTimer *time.Timer // runs only while a window may be open
	queue       queue
	refill      refill

	// These never change.
	counter  rules.Counter
	terms    terms
	vars     []rules.Var // of the first caller
	supplier *supplier
	reporter *reporter
}

func newBuffer(s *supplier, r *reporter, rule *rules.Rule, counter rules.Counter, vars []rules.Var) *buffer {
	b := &buffer{
		supplier: s, reporter: r, rule: rule, lease: rule.Effective().Lease,
		counter: counter, terms: termsOf(rule, counter), vars: vars, aheadAt: math.MaxInt64,
	}
	if !counter.End.IsZero() && !b.terms.ordered {
		b.aheadAt = instantOf(counter.End).add(-latestAhead - rand.N(earliestAhead-latestAhead))
	}
	return b
}

// A call is a request that found no window to draw from.
type call struct {
	count  int64
	rule   *rules.Rule
	stamp  *rules.Stamp
	now    instant
	edits  int64 // the table's count of them, from before the rule was read
	tick   int64
	pace   *pace                   // nil if the call may not use a window
	local  bool                    // its handle shares no window
	window *atomic.Pointer[window] // its handle's

	// These ask the caller to go to the table, whose lock comes before a buffer's.
	waitedAsGuest, nextPeriodDue bool
}

// take returns the first of c.count consecutive serials, and waits for a lease if it must.
func (b *buffer) take(ctx context.Context, c *call) (int64, error) {
	b.mu.Lock()
	first, w, err := b.takeLocked(ctx, c)
	b.unlock()
	if w != nil {
		return b.await(w)
	}
	return first, err
}

func (b *buffer) takeLocked(ctx context.Context, c *call) (int64, *waiter, error) {
	if c.rule != b.admitted || c.now >= b.admitUntil {
		if err := b.admitLocked(c); err != nil {
			return 0, nil, err
		}
	}
	b.usedAt = c.tick
	if len(b.stock.windows) > 0 || c.window.Load() != nil {
		if first, ok := b.joinOrCloseWindowLocked(c); ok {
			return first, nil, nil
		}
	}
	first, ok := b.stock.issue(c.count)
	if !ok {
		w, err := b.enqueueLocked(ctx, c)
		return 0, w, err
	}
	busy := c.pace != nil && c.pace.note(c.stamp, c.now)
	if busy || b.stock.taken > b.reviewAbove {
		spare := b.reviewLocked()
		if busy {
			b.openWindowLocked(c, spare)
		}
	}
	return first, nil, nil
}

// admitLocked refuses a call that is out of date, and brings the buffer up to the rule and time of one that is not.
func (b *buffer) admitLocked(c *call) error {
	if b.ended != nil || c.edits < b.edits {
		return cmp.Or(b.ended, errRetired)
	}
	if b.rule != c.rule { // an edit that left the key and the terms as they were
		b.stock.closeAll()
		b.rule, b.lease = c.rule, c.rule.Effective().Lease
	}
	steady := b.ageLocked(c.now)
	if c.now >= b.aheadAt {
		// Once a second, to retry a lease that failed and to follow a rate that is still rising.
		b.aheadAt = c.now.add(time.Second)
		c.nextPeriodDue = b.meter.Total() >= busyKey && !b.endsBy(c.now)
	}
	b.admitted, b.admitUntil, b.reviewAbove = c.rule, min(c.now.add(steady), b.aheadAt), 0
	return nil
}

// reviewLocked starts a lease if one is due. It returns the stock above the low water, which may be negative.
func (b *buffer) reviewLocked() (spare int64) {
	b.countLocked(b.stock.issued())
	spare = b.stock.len() - sizing.LowWater(b.leaseSizeLocked())
	b.reviewAbove = b.stock.taken + spare/3 // each serial issued can also raise the low water, by up to one and a half
	if spare < 0 {
		b.startRefillLocked()
	}
	if b.refill.running {
		b.reviewAbove = math.MaxInt64 // it resets this as it stops
	}
	return spare
}

// joinOrCloseWindowLocked draws from the shared window if it can. If not, it
// closes the windows that would go on to give the handle lower serials than the lock does.
func (b *buffer) joinOrCloseWindowLocked(c *call) (first int64, ok bool) {
	shared := b.stock.shared()
	if shared != nil && c.pace != nil && !c.local && sameText(shared.stamp, c.stamp) {
		if first, ok := shared.takeRun(c.count); ok {
			c.window.Store(shared)
			return first, true
		}
	}
	b.stock.close(shared)
	b.stock.close(c.window.Load())
	if c.pace != nil {
		c.window.Store(nil)
	}
	return 0, false
}

// openWindowLocked gives a busy handle a window, unless something is about to change.
func (b *buffer) openWindowLocked(c *call, spare int64) {
	size := min(c.pace.windowSize(c.count, c.local), b.stock.front())
	if spare >= 0 {
		size = min(size, spare+1) // it ends where the next lease is due, so that a call under the lock starts that lease
	}
	if size < max(minWindow, 2*c.count) || !c.stamp.CoversUnix(c.now.add(textMargin).unix()) || b.endsBy(c.now.add(periodMargin)) {
		return
	}
	w := &window{stamp: c.stamp, local: c.local, pace: c.pace, batch: c.count}
	b.stock.open(w, size)
	c.window.Store(w)
	b.reporter.windows.Add(1)
	if b.windowTimer == nil {
		b.supplier.background.Add(1)
		b.windowTimer = time.AfterFunc(windowLife, func() {
			defer b.supplier.background.Done()
			b.mu.Lock()
			defer b.unlock()
			b.closeWindowsLocked()
		})
	}
}

// closeWindowsLocked sends every handle back to the rule and the clock.
func (b *buffer) closeWindowsLocked() {
	b.stock.closeAll()
	if b.windowTimer != nil && b.windowTimer.Stop() {
		b.supplier.background.Done()
	}
	b.windowTimer = nil
}

// noteEdits makes every later call show that it read its rule after so many edits.
func (b *buffer) noteEdits(edits int64) {
	b.mu.Lock()
	defer b.unlock()
	b.admitted, b.edits = nil, max(b.edits, edits)
	b.closeWindowsLocked()
}

// advanceLocked drops the stock at or below serial, and at or below any that was given before.
func (b *buffer) advanceLocked(serial int64) {
	if serial > b.advanced {
		b.advanced = serial
		b.stock.closeAll()
	}
	b.stock.close(b.stock.shared())
	b.stock.dropUpTo(b.advanced, DropAdvanced)
}

// endLocked stops the buffer for good, and leaves its stock to the caller.
func (b *buffer) endLocked(why error) {
	b.ended, b.admitted = why, nil
	b.closeWindowsLocked()
	b.queue.failAll(why)
	b.countLocked(b.stock.issued())
}

// countLocked takes how many serials have been issued so far. Counting each as it leaves would slow every call.
func (b *buffer) countLocked(issued int64) {
	if issued > b.counted {
		b.meter.Add(issued - b.counted)
		b.reporter.issued.Add(issued - b.counted)
		b.counted = issued
	}
}

// ageLocked brings the meter up to now, and returns how long it need not be aged again.
func (b *buffer) ageLocked(now instant) time.Duration {
	b.countLocked(b.stock.issued())
	return b.meter.Age(now.time().UnixNano(), cmp.Or(time.Duration(b.lease.Horizon), sizing.DefaultHorizon))
}

// endsBy reports whether the period is over at the given time.
func (b *buffer) endsBy(at instant) bool { return !b.counter.End.IsZero() && at.unix() >= b.terms.end }

// unlock releases the lock, and then reports what was dropped under it.
func (b *buffer) unlock() {
	if len(b.stock.dropped) == 0 {
		b.mu.Unlock()
		return
	}
	dropped := b.stock.dropped
	b.stock.dropped = nil
	b.mu.Unlock()
	for _, e := range dropped {
		b.report(e)
	}
}

// report runs the user's code, so no lock may be held.
func (b *buffer) report(e Event) {
	e.Key = b.counter.Key
	if l, ok := b.supplier.leaser.(dropRecorder); ok && e.Kind == EventDropped {
		l.Dropped(e.Key, e.Range)
	}
	b.reporter.report(e)
}
