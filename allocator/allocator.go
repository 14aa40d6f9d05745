package allocator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Allocator issues numbers. It is safe for concurrent use; a process needs one.
type Allocator struct {
	leaser  leaser.Leaser
	options Options
	now     func() time.Time

	fixed   map[string]*series // never changes
	sourced sync.Map           // id → *series
	keys    *keyTable
	waiters sync.Pool

	// Leases outlive the calls that start them, so they run under their own context.
	leaseCtx     context.Context
	cancelLeases context.CancelFunc
	refills      sync.WaitGroup
	closing      chan struct{}
	closeOnce    sync.Once
	closeErr     error
}

// A series is what belongs to one rule id through all the rule's versions.
type series struct {
	allocator *Allocator
	id        string
	fixed     *rules.Rule // nil if the rule comes from the source
	plain     Sequence    // serves calls that name the rule and give no variables
	tally     tally
}

// New returns an allocator for specs, which are keyed by rule id. It does no
// I/O, and leaves closing l to the caller or to [Options.AfterClose].
func New(l leaser.Leaser, specs map[string]rules.Spec, options Options) (*Allocator, error) {
	if l == nil {
		return nil, errors.New("the allocator has no leaser; pass one from leaser.NewRedis")
	}
	options, err := options.complete()
	if err != nil {
		return nil, err
	}
	compiled, err := rules.CompileAll(specs, options.Defaults)
	if err != nil {
		return nil, err
	}
	a := &Allocator{leaser: l, options: options, now: time.Now, fixed: map[string]*series{}, closing: make(chan struct{})}
	if a.keys, err = newKeyTable(options.MaxKeys); err != nil {
		return nil, err
	}
	a.waiters.New = func() any { return newWaiter() }
	a.leaseCtx, a.cancelLeases = context.WithCancel(context.Background())
	for id, rule := range compiled {
		a.fixed[id] = a.newSeries(id, rule)
	}
	return a, nil
}

func (a *Allocator) newSeries(id string, fixed *rules.Rule) *series {
	s := &series{allocator: a, id: id, fixed: fixed}
	s.plain.series = s
	return s
}

// Next returns the next number of a rule. With variables it is far
// slower than a kept [Sequence], because it binds them on every call.
func (a *Allocator) Next(ctx context.Context, id string, vars ...rules.Var) (string, error) {
	s := a.fixed[id]
	if s == nil {
		var err error
		if s, err = a.seriesOf(ctx, id); err != nil {
			return "", err
		}
	}
	if len(vars) == 0 {
		return s.plain.Next(ctx)
	}
	return (&Sequence{series: s, vars: slices.Clone(vars)}).Next(ctx)
}

// Sequence returns a handle on a rule and its variables, to keep on a hot path.
// It checks both and leases nothing. The handle follows edits to the rule and needs no closing.
func (a *Allocator) Sequence(ctx context.Context, id string, vars ...rules.Var) (*Sequence, error) {
	s, err := a.seriesOf(ctx, id)
	if err != nil {
		return nil, err
	}
	seq := &s.plain
	if len(vars) > 0 {
		seq = &Sequence{series: s, vars: slices.Clone(vars)}
	}
	rule, err := s.rule(ctx)
	if err != nil {
		return nil, err
	}
	now := a.now()
	if r := seq.route.Load(); r == nil || r.rule != rule {
		if _, err := seq.stamp(rule, now); err != nil {
			return nil, err
		}
	}
	return seq, nil
}

// Rule returns the version of a rule that is now in force.
func (a *Allocator) Rule(ctx context.Context, id string) (*rules.Rule, error) {
	s, err := a.seriesOf(ctx, id)
	if err != nil {
		return nil, err
	}
	return s.rule(ctx)
}

// RefreshRules catches up with edits to stored rules without waiting for the next refresh.
func (a *Allocator) RefreshRules(ctx context.Context) error {
	if a.options.Source == nil {
		return nil
	}
	err := a.options.Source.Refresh(ctx)
	a.settle(func(*buffer) {})
	return err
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
	s, _ := a.sourced.LoadOrStore(id, fresh)
	return s.(*series), nil
}

func (s *series) rule(ctx context.Context) (*rules.Rule, error) {
	switch a := s.allocator; {
	case a.isClosed():
		return nil, ErrClosed
	case s.fixed != nil:
		return s.fixed, nil
	case a.options.Source == nil:
		return nil, fmt.Errorf("%w %.128q: check its spelling, or add it", ErrUnknownRule, s.id)
	default:
		return a.options.Source.Rule(ctx, s.id)
	}
}

// settle calls visit on each buffer, locked and with its window closed, so that its stock is exact.
func (a *Allocator) settle(visit func(*buffer)) {
	now := a.now()
	for _, b := range a.keys.all() {
		b.mu.Lock()
		b.closeWindowLocked(now)
		visit(b)
		b.mu.Unlock()
	}
}
