package rules

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"time"
)

// Stamp is everything in a number but its serial, printed ahead, together with
// the counter that numbers it. Both come from one moment, so a serial is always
// printed with the period it was leased for. A Stamp never changes.
type Stamp struct {
	text                []byte // zeros stand where the serial and the fills go
	serialAt, serialEnd int
	widestPlain         uint64 // the highest serial that fits without widening
	fills               []fill
	seed                uint64 // of the random digits

	from, until time.Time // when the text and counter hold
	counter     Counter
}

// A fill is a run of random or check digits, which differ from serial to serial.
type fill struct {
	kind    kind
	at, end int
}

// Stamp binds the rule to a moment and to its variables. Its errors wrap
// [ErrInvalidVariable] or [ErrInvalidTime].
func (r *Rule) Stamp(at time.Time, vars ...Var) (*Stamp, error) {
	if err := r.checkVars(vars); err != nil {
		return nil, err
	}
	var m moment
	if seconds := at.Unix(); seconds > 0 && seconds < 1<<36 { // beyond, the calendar's sums could overflow
		m = r.calendar.momentOf(at)
	}
	if y := m.date.Year(); y < firstYear || y > lastYear {
		return nil, fmt.Errorf("%w: the year %d cannot be numbered; use %d to %d", ErrInvalidTime, at.Year(), firstYear, lastYear)
	}
	s := &Stamp{
		widestPlain: uint64(pow10[r.serialWidth] - 1),
		seed:        rand.Uint64(),
		from:        at.Truncate(time.Second),
		until:       r.textHoldsUntil(at, m),
		counter:     r.counterAt(m, vars),
	}
	text := make([]byte, 0, 64)
	for _, p := range r.parts {
		start := len(text)
		text = r.appendPart(text, p, m, vars)
		switch {
		case p.kind == serial:
			s.serialAt, s.serialEnd = start, len(text)
		case p.kind == random || p.kind.isCheck():
			s.fills = append(s.fills, fill{kind: p.kind, at: start, end: len(text)})
		}
	}
	s.text = bytes.Clone(text)
	return s, nil
}

func (r *Rule) appendPart(dst []byte, p part, m moment, vars []Var) []byte {
	switch p.kind {
	case literal:
		return append(dst, p.text...)
	case variable:
		return append(dst, vars[findVar(vars, p.text)].Value...)
	}
	dst = append(dst, zeros[:p.width]...)
	if p.kind.isDate() {
		putDigits(dst[len(dst)-p.width:], uint64(r.dateValue(p, m)))
	}
	return dst
}

// dateValue returns what the date field p prints at m.
func (r *Rule) dateValue(p part, m moment) int {
	return r.calendar.field(p.kind, m) % int(pow10[p.width])
}

func (r *Rule) textHoldsUntil(at time.Time, m moment) time.Time {
	closing := r.calendar.opening(m.date.Add(oneDay))
	unit := r.finestClockUnit()
	if unit == oneDay {
		return closing
	}
	tick := at.Round(0).Add(m.wall.Truncate(unit).Add(unit).Sub(m.wall))
	return earlier(closing, earlier(tick, r.calendar.offsetHoldsUntil(at)))
}

func (r *Rule) finestClockUnit() time.Duration {
	switch {
	case r.parts.has(second):
		return time.Second
	case r.parts.has(minute):
		return time.Minute
	case r.parts.has(hour):
		return time.Hour
	}
	return oneDay
}

// Counter returns the counter whose serials this stamp prints.
func (s *Stamp) Counter() Counter { return s.counter }

// Covers reports whether the stamp is known to be the right one at t. A stamp
// covers a stretch of time from the moment it was made for, at most one business day.
func (s *Stamp) Covers(t time.Time) bool { return t.Before(s.until) && !t.Before(s.from) }

// SameText reports whether two stamps of one rule print the same fixed text.
func (s *Stamp) SameText(other *Stamp) bool { return bytes.Equal(s.text, other.text) }

// Number pairs the stamp with a serial, which a pattern with no serial ignores.
// It leases nothing: the number is unique only if the serial is.
func (s *Stamp) Number(serial int64) Number { return Number{stamp: s, serial: serial} }

// Batch pairs the stamp with count consecutive serials.
func (s *Stamp) Batch(first int64, count int) Batch {
	return Batch{stamp: s, first: first, count: max(count, 0)}
}
