package allocator

import (
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/rules"
)

const (
	// windowLife is how long a window may go without a look at the clock and the rule.
	windowLife = 10 * time.Millisecond
	// fastPace is how many calls in one windowLife earn a sequence a window.
	fastPace = 256
	// maxWindow bounds the stale numbers that a process frozen in mid-burst can issue.
	maxWindow = 8192
	// A smaller window would cost more to open than it saves.
	minWindow = 16
	// No window opens this close to a change of text, or of period, in case its timer runs late.
	textMargin, periodMargin = 2 * windowLife, 250 * time.Millisecond
)

// A window lends the front of a buffer's stock to the lock-free path. It is the
// only state that is touched without the buffer's lock.
//
// Whoever adds 1 to the cursor and gets at most last owns that serial. Anything
// higher is no serial at all, and sends the caller to the slow path. So closing
// a window is one swap of the cursor, and needs no word to the handles that hold it.
type window struct {
	cursor atomic.Int64
	_      [56]byte // keeps the fields below off the contended cache line
	last   int64
	stamp  *rules.Stamp
	first  int64
	batch  int64    // the count of the call that opened it
	_      [32]byte // a 128-byte object is aligned to its size
}

// takeRun takes count serials or none. An add would strand the ones before last if the run did not fit.
func (w *window) takeRun(count int64) (first int64, ok bool) {
	for {
		taken := w.cursor.Load()
		if count > w.last-taken {
			return 0, false
		}
		if w.cursor.CompareAndSwap(taken, taken+count) {
			return taken + 1, true
		}
	}
}

// shareWindowLocked serves o from the open window, if that prints the same text.
func (b *buffer) shareWindowLocked(o *order) (int64, bool) {
	w := b.window
	if w == nil || o.dated || !w.stamp.SameText(o.stamp) {
		return 0, false
	}
	first, ok := w.takeRun(o.count)
	if ok {
		o.handle.window.Store(w)
	}
	return first, ok
}

// closeWindowLocked must come before any other use of the stock.
func (b *buffer) closeWindowLocked(now time.Time) {
	if w := b.window; w != nil {
		// The swap both stops the window and says how far it got. Reading, then stopping, would be a race.
		drawn := min(w.cursor.Swap(w.last), w.last) - w.first + 1
		b.window = nil
		b.pace.count += drawn / w.batch
		b.issueLocked(drawn, now)
	}
}

// offerWindowLocked gives o's handle a window if it is drawing fast and nothing is about to change.
func (b *buffer) offerWindowLocked(o *order) {
	size := min(b.pace.note(o.stamp, o.now)*o.count, maxWindow, b.stock.frontLen())
	if size >= minWindow {
		// The window ends where the next lease is due, so that the slow path starts it.
		if ahead := b.stock.total - b.lowWaterLocked(o.now); ahead >= 0 {
			size = min(size, ahead+1)
		}
	}
	if size < max(minWindow, 2*o.count) || b.series.allocator.options.ExactClock || !o.stamp.Covers(o.now.Add(textMargin)) || b.endsWithin(periodMargin, o.now) {
		if o.handle.window.Load() != nil {
			o.handle.window.Store(nil)
		}
		return
	}
	first := b.stock.ranges[0].First
	b.window = &window{first: first, last: first + size - 1, stamp: o.stamp, batch: o.count}
	b.window.cursor.Store(first - 1)
	o.handle.window.Store(b.window)
	if b.windowTimer == nil {
		b.windowTimer = time.AfterFunc(windowLife, b.expireWindow)
	}
}

func (b *buffer) expireWindow() {
	now := b.series.allocator.now()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.windowTimer = nil
	b.closeWindowLocked(now)
}

// pace counts the calls for one text in this windowLife and the one before. Those that a window served are estimated.
type pace struct {
	stamp           *rules.Stamp
	since           time.Time
	count, previous int64
}

// note counts one call, and returns how large a window the pace has earned.
func (p *pace) note(stamp *rules.Stamp, now time.Time) int64 {
	switch elapsed := now.Sub(p.since); {
	case p.stamp == nil || !p.stamp.SameText(stamp) || elapsed >= 2*windowLife || elapsed < -windowLife:
		*p = pace{stamp: stamp, since: now}
	case elapsed >= windowLife:
		*p = pace{stamp: stamp, since: now, previous: p.count}
	}
	if p.count++; max(p.count, p.previous) < fastPace {
		return 0
	}
	return max(p.count, p.previous)
}
