package faults

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// orders is a daily ten-digit rule whose day never ends during a test.
var orders = map[string]rules.Spec{"orders": {
	Pattern: "SO{date:yyyyMMdd}{serial:10}", Zone: "UTC", DayStart: time.Now().UTC().Add(12 * time.Hour).Format("15:04"),
}}

// A process stands for one instance of a service: an allocator with its own connections.
type process struct {
	*allocator.Allocator
	*gate
	t           *testing.T
	stopDrawing func()
	exit        func() error // returns what Close does

	refusals atomic.Int64
}

func newProcess(t *testing.T, redisOptions leaser.RedisOptions, options allocator.Options) *process {
	t.Helper()
	l, err := leaser.NewRedis(redisOptions)
	require.NoError(t, err)
	p := &process{gate: newGate(l), t: t, stopDrawing: func() {}}
	options.AfterClose = l.Close
	p.Allocator, err = allocator.New(p.gate, orders, options)
	require.NoError(t, err)
	p.exit = sync.OnceValue(func() error {
		p.stopDrawing()
		close(p.abandoned)
		return p.Close(context.Background())
	})
	t.Cleanup(func() { _ = p.exit() })
	return p
}

func (p *process) sequence() *allocator.Sequence {
	p.t.Helper()
	seq, err := p.Sequence(p.t.Context(), "orders")
	require.NoError(p.t, err)
	return seq
}

// startDrawing starts a caller that waits out any outage, so every error but a refusal fails the test.
func (p *process) startDrawing(perSecond int64, into *ledger) {
	p.t.Helper()
	seq := p.sequence()
	var complain sync.Once
	p.stopDrawing = startLoad(p.t, perSecond, func(ctx context.Context) error {
		n, err := seq.Take(ctx)
		switch {
		case err == nil:
			into.record(n.Serial())
		case ctx.Err() != nil:
		case errors.Is(err, allocator.ErrCounterLost):
			p.refusals.Add(1)
		default:
			complain.Do(func() { p.t.Errorf("a call failed: %v", err) })
		}
		return err
	})
}

// awaitFreshNumbers waits until each process has issued a serial from a lease that it has yet to send.
func awaitFreshNumbers(t *testing.T, processes ...*process) {
	t.Helper()
	marks := make([]int64, len(processes))
	for i, p := range processes {
		marks[i] = p.Stats().Leased + leaseSize // one lease may be in flight
	}
	for i, p := range processes {
		redistest.Await(t, "the process leases and draws again", func() bool { return t.Failed() || p.Stats().Issued > marks[i] })
	}
}

// awaitFailedLeases waits until one more lease of each process has failed.
func awaitFailedLeases(t *testing.T, processes ...*process) {
	t.Helper()
	marks := make([]int64, len(processes))
	for i, p := range processes {
		marks[i] = p.Stats().Errors
	}
	for i, p := range processes {
		redistest.Await(t, "a lease of the process fails", func() bool { return p.Stats().Errors > marks[i] })
	}
}
