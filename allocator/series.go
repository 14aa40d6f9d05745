package allocator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"

	"github.com/seqlease/seqlease/rules"
)

// A series is what belongs to one rule id through all the rule's versions.
type series struct {
	allocator *Allocator
	id        string
	fixed     *rules.Rule // nil if the rule comes from the source
	salt      uint64      // parts its handles from those of other rules in the cache
	plain     Sequence    // the handle with no variables

	recorded atomic.Pointer[rules.Rule] // the last version that Options.Record accepted

	tally                         tally
	failureLog, stopLog, valueLog throttle
}

func (a *Allocator) newSeries(id string, fixed *rules.Rule) *series {
	s := &series{allocator: a, id: strings.Clone(id), fixed: fixed, salt: rand.Uint64()}
	s.plain.series = s
	return s
}

func (a *Allocator) seriesOf(ctx context.Context, id string) (*series, error) {
	if s := a.fixed[id]; s != nil {
		return s, nil
	}
	if s, ok := a.sourced.Load(id); ok {
		return s.(*series), nil
	}
	// Only ids that exist are remembered, so callers cannot grow the map.
	fresh := a.newSeries(id, nil)
	if _, err := fresh.rule(ctx); err != nil {
		return nil, err
	}
	s, _ := a.sourced.LoadOrStore(fresh.id, fresh)
	return s.(*series), nil
}

// rule returns the version that is now in force.
func (s *series) rule(ctx context.Context) (*rules.Rule, error) {
	switch a := s.allocator; {
	case a.closed.Load():
		return nil, ErrClosed
	case s.fixed != nil:
		return s.fixed, nil
	case a.options.Source == nil:
		return nil, fmt.Errorf("%w %.128q: check its spelling, or add it", ErrUnknownRule, s.id)
	default:
		return a.options.Source.Rule(ctx, s.id)
	}
}

// record puts a version on record before its first number.
func (s *series) record(ctx context.Context, rule *rules.Rule) error {
	options := &s.allocator.options
	if options.Record == nil || s.recorded.Load() == rule {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, options.MaxWait)
	defer cancel()
	err := options.Record(ctx, rule)
	if err == nil {
		s.recorded.Store(rule)
	}
	return err
}

// handle returns the handle on vars. A new one is not kept until it has proved valid.
func (s *series) handle(vars []rules.Var) (seq *Sequence, kept bool) {
	if len(vars) == 0 {
		return &s.plain, true
	}
	if seq = s.allocator.handles.find(s, vars); seq != nil {
		return seq, true
	}
	// A value may be a slice of something large, such as a request.
	own := make([]rules.Var, len(vars))
	for i, v := range vars {
		own[i] = rules.Var{Name: strings.Clone(v.Name), Value: strings.Clone(v.Value)}
	}
	return &Sequence{series: s, vars: own}, false
}

func (s *series) keep(seq *Sequence) {
	if s.allocator.handles.add(seq) {
		s.allocator.logLookAlikes(s, seq.vars)
	}
}
