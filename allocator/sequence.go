package allocator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/rules"
)

// MaxBatch is the most numbers that one call can take.
const MaxBatch = 10_000_000

// Sequence is a handle on one rule and its variables. It is safe for concurrent use.
//
// A call looks at its context only if it has to wait for a lease. Giving up the
// wait does not cancel the lease, whose serials become stock.
type Sequence struct {
	window atomic.Pointer[window] // nil unless the sequence is drawing fast
	route  atomic.Pointer[route]  // the last one that held; checked before each use
	series *series
	vars   []rules.Var
}

// A route joins the text and the stock of one moment, so they cannot drift apart.
type route struct {
	rule   *rules.Rule
	stamp  *rules.Stamp
	buffer *buffer
}

// Take returns the next number without printing it.
func (s *Sequence) Take(ctx context.Context) (rules.Number, error) {
	if w := s.window.Load(); w != nil {
		if serial := w.cursor.Add(1); serial <= w.last {
			return w.stamp.Number(serial), nil
		}
	}
	return s.takeSlow(ctx)
}

func (s *Sequence) takeSlow(ctx context.Context) (rules.Number, error) {
	return asNumber(s.draw(ctx, order{count: 1}))
}

// Next returns the next number as text.
func (s *Sequence) Next(ctx context.Context) (string, error) {
	n, err := s.Take(ctx)
	return n.String(), err
}

// TakeAt returns the next number of the period that holds at, printed with that
// date. It reaches back as far as the rule's retain, and ahead by a year.
func (s *Sequence) TakeAt(ctx context.Context, at time.Time) (rules.Number, error) {
	return asNumber(s.draw(ctx, order{count: 1, at: at, dated: true}))
}

// TakeN returns count numbers with consecutive serials, or none. Since serials
// only rise, it gives up any stock below the ones it returns.
func (s *Sequence) TakeN(ctx context.Context, count int) (rules.Batch, error) {
	if w := s.window.Load(); w != nil && count > 0 {
		if first, ok := w.takeRun(int64(count)); ok {
			return w.stamp.Batch(first, count), nil
		}
	}
	return s.takeBatch(ctx, order{count: int64(count)})
}

// TakeNAt is [Sequence.TakeN] for the date of [Sequence.TakeAt].
func (s *Sequence) TakeNAt(ctx context.Context, count int, at time.Time) (rules.Batch, error) {
	return s.takeBatch(ctx, order{count: int64(count), at: at, dated: true})
}

func (s *Sequence) takeBatch(ctx context.Context, o order) (rules.Batch, error) {
	if o.count < 1 || o.count > MaxBatch {
		return rules.Batch{}, fmt.Errorf("%w %d: ask for 1 to %d numbers", ErrInvalidCount, o.count, MaxBatch)
	}
	stamp, first, err := s.draw(ctx, o)
	if err != nil {
		return rules.Batch{}, err
	}
	return stamp.Batch(first, int(o.count)), nil
}

func asNumber(stamp *rules.Stamp, serial int64, err error) (rules.Number, error) {
	if err != nil {
		return rules.Number{}, err
	}
	return stamp.Number(serial), nil
}

// An order is one call on the slow path.
type order struct {
	count int64
	dated bool // for at, not for now, and so never from a window
	at    time.Time

	// Set by draw.
	handle *Sequence
	now    time.Time
	*route
}

// draw is the slow path. It checks the rule and the clock, then takes serials under the buffer's lock.
func (s *Sequence) draw(ctx context.Context, o order) (*rules.Stamp, int64, error) {
	o.handle = s
	for reuse := true; ; reuse = false {
		rule, err := s.series.rule(ctx)
		if err != nil {
			return nil, 0, err
		}
		if o.now = s.series.allocator.now(); o.dated {
			o.route, err = s.routeAt(rule, o.at, o.now)
		} else {
			o.route, err = s.routeNow(rule, o.now, reuse)
		}
		if err != nil {
			return nil, 0, err
		}
		first, err := o.buffer.take(ctx, &o)
		if !errors.Is(err, errRetired) {
			return o.stamp, first, err
		}
	}
}

func (s *Sequence) routeNow(rule *rules.Rule, now time.Time, reuse bool) (*route, error) {
	if r := s.route.Load(); reuse && r != nil && r.rule == rule && r.stamp.Covers(now) {
		return r, nil
	}
	r, err := s.routeAt(rule, now, now)
	if err == nil {
		s.route.Store(r)
	}
	return r, err
}

func (s *Sequence) routeAt(rule *rules.Rule, at, now time.Time) (*route, error) {
	stamp, err := s.stamp(rule, at)
	if err != nil {
		return nil, err
	}
	if at.After(now) && at.After(now.AddDate(1, 0, 0)) {
		return nil, fmt.Errorf("%w: %s is more than a year ahead; check the date", ErrInvalidTime, at.Format(time.DateOnly))
	}
	counter, retain := stamp.Counter(), rule.Effective().Retain
	if !counter.End.IsZero() && now.Sub(counter.End) >= time.Duration(retain) {
		return nil, fmt.Errorf("%w: rule %q keeps a counter for %s after its period, so %s would start again; use a later date",
			ErrPeriodExpired, rule.ID(), retain, at.Format(time.DateOnly))
	}
	b, err := s.series.allocator.keys.bufferFor(s, rule, counter)
	if err != nil {
		return nil, err
	}
	return &route{rule: rule, stamp: stamp, buffer: b}, nil
}

func (s *Sequence) stamp(rule *rules.Rule, at time.Time) (*rules.Stamp, error) {
	if rule.SerialWidth() == 0 {
		return nil, fmt.Errorf("%w %q: it has no serial, so it can print and parse but not issue; add {serial:N}", ErrInvalidRule, rule.ID())
	}
	return rule.Stamp(at, s.vars...)
}
