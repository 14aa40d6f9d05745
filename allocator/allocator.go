package allocator

import (
	"context"
	"errors"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Allocator issues numbers. It is safe for concurrent use; a process needs one.
type Allocator struct {
	leaser  leaser.Leaser
	options Options

	fixed    map[string]*series // never changes
	sourced  sync.Map           // id → *series
	edits    atomic.Int64       // counts refreshes, so that a call can tell that it raced with one
	closed   atomic.Bool
	handles  handles
	keys     keyTable
	floors   floors
	waiters  sync.Pool
	waiting  atomic.Int64
	leasedAt atomic.Int64 // when a lease last succeeded, in Unix nanoseconds

	// Leases outlive the calls that start them, so they end with this context.
	supplyCtx     context.Context
	stopSuppliers context.CancelFunc
	background    sync.WaitGroup // the suppliers, and the timers of windows
	closing       chan struct{}  // wakes the suppliers that rest
	closeOnce     sync.Once
	closeErr      error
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
	a := &Allocator{leaser: l, options: options, fixed: map[string]*series{}, closing: make(chan struct{})}
	if err := a.keys.init(options.MaxKeys); err != nil {
		return nil, err
	}
	a.floors.limit = max(minFloors, min(options.MaxKeys, math.MaxInt/floorsPerKey)*floorsPerKey)
	a.handles.init(options.MaxKeys)
	a.waiters.New = func() any { return newWaiter() }
	a.supplyCtx, a.stopSuppliers = context.WithCancel(context.Background())
	for id, rule := range compiled {
		a.fixed[id] = a.newSeries(id, rule)
	}
	return a, nil
}

// Next returns the next number of a rule. It keeps a [Sequence] for each of up
// to [Options.MaxKeys] sets of variables, so it costs one look-up more than using that.
func (a *Allocator) Next(ctx context.Context, id string, vars ...rules.Var) (string, error) {
	s := a.fixed[id]
	if s == nil {
		var err error
		if s, err = a.seriesOf(ctx, id); err != nil {
			return "", err
		}
	}
	if len(vars) == 0 {
		return s.plain.Next(ctx) // spares the commonest call the call to handle
	}
	seq, kept := s.handle(vars)
	n, err := seq.Take(ctx)
	if !kept && err == nil {
		s.keep(seq)
	}
	return n.String(), err
}

// Sequence returns a handle on a rule and its variables, to keep on a hot path.
// It checks both and leases nothing. The handle follows edits to the rule and needs no closing.
func (a *Allocator) Sequence(ctx context.Context, id string, vars ...rules.Var) (*Sequence, error) {
	s, err := a.seriesOf(ctx, id)
	if err != nil {
		return nil, err
	}
	seq, kept := s.handle(vars)
	if err := seq.check(ctx); err != nil {
		return nil, err
	}
	if !kept {
		s.keep(seq)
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

// RefreshRules catches up with edits to stored rules without waiting for the
// next refresh. A call that begins after it returns prints by the new version.
func (a *Allocator) RefreshRules(ctx context.Context) error {
	if a.options.Source == nil {
		return nil
	}
	err := a.options.Source.Refresh(ctx)
	// A call that has read the old rule either sees this count, or has opened its window before the recall below.
	a.edits.Add(1)
	buffers, _ := a.keys.all()
	for _, b := range buffers {
		b.closeWindows()
	}
	return err
}

// DropStock drops this allocator's stock at or below a serial of each key, after
// an operator has advanced those counters. Other processes do so at their next lease.
func (a *Allocator) DropStock(upTo map[string]int64) {
	buffers, _ := a.keys.all()
	for _, b := range buffers {
		if serial, ok := upTo[b.counter.Key]; ok {
			b.mu.Lock()
			b.advanceLocked(serial)
			b.refill.stoppedAt = time.Time{}
			b.unlock()
		}
	}
}

func (a *Allocator) now() time.Time {
	if a.options.Clock != nil {
		return a.options.Clock()
	}
	return time.Now()
}

// onRealClock moves an expiry by as much as [Options.Clock] is behind, since stores keep real time.
func (a *Allocator) onRealClock(expiry time.Time) time.Time {
	if a.options.Clock == nil || expiry.IsZero() {
		return expiry
	}
	return expiry.Add(max(time.Since(a.now()), 0))
}
