package harness

import (
	"context"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A Process stands for one instance of a service: an allocator with its own connections.
type Process struct {
	*allocator.Allocator
	gate  *gate
	tally *Tally
	exit  func() error
}

// Start returns a process that shows its numbers to the tally. It is killed when the test ends.
func Start(t testing.TB, tally *Tally, l leaser.Leaser, specs map[string]rules.Spec, options allocator.Options) *Process {
	t.Helper()
	p := &Process{gate: newGate(l), tally: tally}
	var err error
	p.Allocator, err = allocator.New(p.gate, specs, options)
	require.NoError(t, err)
	p.exit = sync.OnceValue(func() error {
		close(p.gate.abandoned)
		return p.Close(context.Background())
	})
	t.Cleanup(p.Kill)
	return p
}

// Take draws one number and returns its serial.
func (p *Process) Take(ctx context.Context, rule string, vars ...rules.Var) (int64, error) {
	seq, err := p.Sequence(ctx, rule, vars...)
	if err != nil {
		return 0, err
	}
	return p.TakeFrom(ctx, seq.Take, 0)
}

// TakeFrom is Take on a handle that the caller keeps. The serial is out of order unless it is above mustPass.
func (p *Process) TakeFrom(ctx context.Context, take func(context.Context) (rules.Number, error), mustPass int64) (int64, error) {
	number, err := take(ctx)
	if err != nil {
		return 0, err
	}
	p.tally.Add(number.Key(), number.Serial(), mustPass)
	return number.Serial(), nil
}

// Hold returns once no lease is in flight, and keeps more from starting until Release.
func (p *Process) Hold() { p.gate.hold() }

// Release ends a hold.
func (p *Process) Release() { p.gate.release() }

// Leasing reports whether a lease is in flight or held.
func (p *Process) Leasing() bool { return p.gate.leasing.Load() > 0 }

// Exit closes the allocator, even during a hold. Each call returns what Close did.
func (p *Process) Exit() error { return p.exit() }

// Kill ends the process as a crash would: its stock is lost.
func (p *Process) Kill() {
	p.gate.killed.Store(true)
	_ = p.exit()
}
