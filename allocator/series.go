package allocator

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A series is what the handles on one rule id share, through all the rule's versions.
type series struct {
	id       string
	fixed    *rules.Rule // nil if the rule comes from the source
	table    *table
	supplier *supplier
	reporter *reporter

	recorded  atomic.Pointer[rules.Rule] // the last version that was put on record
	recording chan struct{}              // holds a token while one is being put there
}

// rule returns the version that is now in force.
func (s *series) rule(ctx context.Context) (*rules.Rule, error) {
	switch source := s.supplier.options.Source; {
	case s.table.closed.Load():
		return nil, ErrClosed
	case s.fixed != nil:
		return s.fixed, nil
	case source == nil:
		return nil, fmt.Errorf("%w %.128q: check its spelling, or add it", ErrUnknownRule, s.id)
	default:
		return source.Rule(ctx, s.id)
	}
}

// record puts a version on record before its first number, or says which number it would repeat.
func (s *series) record(ctx context.Context, rule *rules.Rule) error {
	if s.recorded.Load() == rule {
		return nil
	}
	return s.supplier.retry(ctx, func(ctx context.Context) error {
		select {
		case s.recording <- struct{}{}:
			defer func() { <-s.recording }()
		case <-ctx.Done():
			return ctx.Err()
		}
		if s.recorded.Load() == rule {
			return nil
		}
		err := s.supplier.versions.Admit(ctx, rule)
		if err == nil {
			s.recorded.Store(rule)
		} else if errors.Is(err, ErrUnavailable) {
			s.reporter.failed("", err, true)
		}
		return err
	})
}

// checkClean refuses a value that looks like another, unless its counter is in use already.
func (s *Sequence) checkClean(ctx context.Context, rule *rules.Rule, key string) error {
	refusal, supplier := rule.CheckClean(s.vars...), s.series.supplier
	if refusal == nil || supplier.floors.raise(key, 0) > 0 {
		return nil
	}
	inspector, ok := supplier.leaser.(leaser.Inspector)
	if !ok {
		return refusal
	}
	return supplier.retry(ctx, func(ctx context.Context) error {
		_, err := inspector.Counter(ctx, key)
		if errors.Is(err, leaser.ErrNoCounter) {
			return refusal
		}
		return err
	})
}
