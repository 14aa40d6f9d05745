package allocator

import (
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const (
	// windowLife is how long a window may go without a look at the clock and the rule.
	windowLife = 10 * time.Millisecond
	// fastPace is how many calls in one windowLife earn a window.
	fastPace = 256
	// maxWindow bounds the stale numbers that a process frozen in mid-burst can issue from one window.
	maxWindow = 8192
	// A smaller window would cost more to open than it saves.
	minWindow = 16
	// A local handle's unused serials may be lost, so its window is this small a part of what it has been drawing.
	localDivisor = 64
	// No window opens this close to a change of text, or of period, in case its timer runs late.
	textMargin, periodMargin = 2 * windowLife, 250 * time.Millisecond
)

// A window is a run of stock that busy callers draw from without a lock.
//
// Invariant: whoever adds 1 to the cursor and gets at most last owns that serial.
// Anything higher is no serial at all, and sends the caller to the lock. So
// closing a window is one swap of the cursor, and needs no word to the handles that hold it.
type window struct {
	cursor atomic.Int64
	_      [56]byte // keeps the fields below off the contended cache line

	first, last int64
	stamp       *rules.Stamp
	local       bool     // only one handle draws from it
	pace        *pace    // that earned it
	batch       int64    // the count of the call that earned it
	_           [16]byte // a 128-byte object is aligned to its size
}

// take returns one serial, unless the window is spent or closed.
func (w *window) take() (serial int64, ok bool) {
	serial = w.cursor.Add(1)
	return serial, serial <= w.last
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

// drawn returns how many serials callers have taken from an open window.
func (w *window) drawn() int64 { return min(w.cursor.Load(), w.last) + 1 - w.first }

// close returns the serials that nobody will draw. The swap both stops the
// window and says how far it got. Reading, then stopping, would be a race.
func (w *window) close() leaser.Range {
	unused := leaser.Range{First: min(w.cursor.Swap(w.last), w.last) + 1, Last: w.last}
	w.pace.calls += int32((unused.First - w.first) / w.batch)
	return unused
}

// pace counts the calls for one text in this windowLife and the one before. Its buffer's lock guards it.
type pace struct {
	stamp           *rules.Stamp
	since           instant
	calls, previous int32
}

// note counts a call, and reports whether the calls have earned a window.
func (p *pace) note(stamp *rules.Stamp, now instant) bool {
	if p.stamp != stamp || now < p.since || now >= p.since.add(windowLife) {
		p.turn(stamp, now)
	}
	p.calls++
	return max(p.calls, p.previous) >= fastPace
}

func (p *pace) turn(stamp *rules.Stamp, now instant) {
	// Callers read the clock before they queue for the lock, so small steps back are usual.
	switch {
	case !sameText(p.stamp, stamp) || now >= p.since.add(2*windowLife) || now < p.since.add(-windowLife):
		*p = pace{stamp: stamp, since: now}
	case now >= p.since.add(windowLife):
		*p = pace{stamp: stamp, since: now, previous: p.calls}
	}
}

// windowSize returns the size that the pace has earned for calls of count serials.
func (p *pace) windowSize(count int64, local bool) int64 {
	calls := int64(max(p.calls, p.previous))
	if local {
		return min(calls/localDivisor, maxWindow)
	}
	return min(calls*count, maxWindow)
}

// charge takes back the calls that earned so many lost serials, so that they cannot earn more.
func (p *pace) charge(lost int64) {
	earned := int32(lost * localDivisor)
	p.calls, p.previous = max(p.calls-earned, 0), max(p.previous-earned, 0)
}

func sameText(a, b *rules.Stamp) bool { return a == b || a != nil && a.SameText(b) }
