package allocator

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// surelyWithinAYear is in seconds. A date nearer than this needs no calendar to check.
const surelyWithinAYear = 364 * 24 * 60 * 60

// A route joins the text and the stock of one moment, so they cannot drift apart.
type route struct {
	rule      *rules.Rule
	stamp     *rules.Stamp
	buffer    *buffer
	pace      *pace // the buffer's, unless the calls cannot use its shared window; under its lock either way
	keptUntil int64 // the Unix second from which the period may be past the rule's retain
}

// holds reports whether routeAt would give the same text and counter. Times are Unix seconds.
func (r *route) holds(rule *rules.Rule, at, now int64) bool {
	return r != nil && r.rule == rule && r.stamp.CoversUnix(at) && now < r.keptUntil && at-now < surelyWithinAYear
}

// stampAt is the part of a call that needs no stock. With [ErrPeriodExpired] it still returns the rule and the stamp.
func (s *Sequence) stampAt(ctx context.Context, at time.Time) (*rules.Rule, *rules.Stamp, error) {
	rule, err := s.series.rule(ctx)
	if err != nil {
		return nil, nil, err
	}
	stamp, err := s.stampWithin(rule, at, s.now())
	if err != nil {
		return rule, stamp, err
	}
	return rule, stamp, s.series.record(ctx, rule)
}

func (s *Sequence) now() time.Time        { return s.series.allocator.now() }
func (s *Sequence) options() *Options     { return &s.series.allocator.options }
func (s *Sequence) leaser() leaser.Leaser { return s.series.allocator.leaser }

// countIssued is for numbers that come from no stock.
func (s *Sequence) countIssued(count int64) {
	s.series.tally.leased.Add(count)
	s.series.tally.issued.Add(count)
}

func (s *Sequence) stampWithin(rule *rules.Rule, at, now time.Time) (*rules.Stamp, error) {
	stamp, err := s.stamp(rule, at)
	if err != nil {
		return nil, err
	}
	if at.After(now) && at.After(now.AddDate(1, 0, 0)) {
		return nil, fmt.Errorf("%w: %s is more than a year ahead; check the date", ErrInvalidTime, at.Format(time.DateOnly))
	}
	if now.Unix() >= keptUntil(rule, stamp.Counter()) {
		return stamp, fmt.Errorf("%w: rule %q keeps a counter for %s after its period, so %s would start again; use a later date",
			ErrPeriodExpired, rule.ID(), rule.Effective().Retain, at.Format(time.DateOnly))
	}
	return stamp, nil
}

func keptUntil(rule *rules.Rule, counter rules.Counter) int64 {
	if counter.End.IsZero() {
		return math.MaxInt64
	}
	return counter.End.Add(time.Duration(rule.Effective().Retain)).Unix()
}

// checkClean refuses a value that looks like another, unless its counter is in use already.
func (s *Sequence) checkClean(ctx context.Context, rule *rules.Rule, key string) error {
	refusal := rule.CheckClean(s.vars...)
	if refusal == nil || s.series.allocator.floors.raise(key, 0) > 0 {
		return nil
	}
	inspector, ok := s.leaser().(leaser.Inspector)
	if !ok {
		return refusal
	}
	_, err := inspector.Counter(ctx, key)
	if errors.Is(err, leaser.ErrNoCounter) {
		return refusal
	}
	return err
}

func (s *Sequence) routeAt(ctx context.Context, rule *rules.Rule, at, now time.Time, dated bool) (*route, error) {
	if rule.Effective().Gapless {
		return nil, fmt.Errorf("%w: rule %q is gapless, so a number is taken in its document's transaction; "+
			"call TakeIn, or give a ref to seqlease next or over HTTP", ErrNeedsTransaction, rule.ID())
	}
	stamp, err := s.stampWithin(rule, at, now)
	if err != nil {
		return nil, err
	}
	counter := stamp.Counter()
	if err := s.checkClean(ctx, rule, counter.Key); err != nil {
		return nil, err
	}
	if err := s.series.record(ctx, rule); err != nil {
		return nil, err
	}
	r := &route{rule: rule, stamp: stamp, keptUntil: keptUntil(rule, counter)}
	a := s.series.allocator
	b, events, err := a.keys.bufferFor(s, rule, counter)
	a.publish(events...)
	if err != nil {
		return nil, err
	}
	r.buffer, r.pace = b, &b.pace
	if s.local || dated {
		r.pace = new(pace)
	}
	return r, nil
}

func (s *Sequence) stamp(rule *rules.Rule, at time.Time) (*rules.Stamp, error) {
	if rule.SerialWidth() == 0 {
		return nil, fmt.Errorf("%w %q: it has no serial, so it can print and parse but not issue; add {serial:N}", ErrInvalidRule, rule.ID())
	}
	return rule.Stamp(at, s.vars...)
}

// lastBuffer returns the buffer that the handle last used for key, or nil.
func (s *Sequence) lastBuffer(key string) *buffer {
	for _, r := range []*route{s.current.Load(), s.dated.Load()} {
		if r != nil && r.buffer.counter.Key == key {
			return r.buffer
		}
	}
	return nil
}
