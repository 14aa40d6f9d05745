// Package worker is one instance of a service in the fault tests: an allocator,
// and a caller that draws from it. It is also built against the first release,
// so it may use only what that release exports.
package worker

import (
	"context"
	"errors"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// RuleID names the one rule that a worker draws from.
const RuleID = "orders"

// Settings describe a worker. They travel as JSON to one that runs the release.
type Settings struct {
	// Redis leaves out what JSON cannot carry.
	Redis struct {
		URL, SentinelMaster         string
		SentinelAddrs, ClusterAddrs []string
		Cluster                     bool
		Timeout                     time.Duration
		WaitReplicas                int
	}
	// Rule has the variable "tenant". The caller draws for each of Tenants in turn.
	Rule      rules.Spec
	Tenants   int64
	KeyPrefix string
	MaxKeys   int
	// PerSecond is the steady rate. At zero the caller draws only when told to.
	PerSecond int64
	// HighWater sets the hook, which answers from Record.
	HighWater bool
	Record    Record
	// Log is the file that the allocator's log is added to, as JSON.
	Log string
}

// RedisOptions returns the settings of the Redis leaser.
func (s Settings) RedisOptions() leaser.RedisOptions {
	r := s.Redis
	return leaser.RedisOptions{WaitReplicas: r.WaitReplicas, Connection: leaser.Connection{
		URL: r.URL, SentinelMaster: r.SentinelMaster, SentinelAddrs: r.SentinelAddrs,
		Cluster: r.Cluster, ClusterAddrs: r.ClusterAddrs, Timeout: r.Timeout,
	}}
}

// Tenant returns the variable of the nth tenant.
func Tenant(n int64) rules.Var { return rules.Var{Name: "tenant", Value: strconv.FormatInt(n, 10)} }

// Command is what a test can tell a worker. The zero value only asks for its status.
type Command struct {
	// Hold returns once no lease is in flight, and keeps more from starting until Release.
	Hold, Release bool
	// Draw asks for this many numbers on top of the steady rate, and does not wait for them.
	Draw int64
	// StopDrawing ends the caller. Exit closes the allocator too.
	StopDrawing, Exit bool
}

// Status is the answer to a [Command].
type Status struct {
	allocator.Usage
	// Drawn counts the numbers on record, and Refusals the calls that met a stopped counter.
	Drawn, Refusals int64
	// Leasing says that a lease is in flight or held.
	Leasing bool
	// Failure is the first error of a call. The caller waits out any outage, so it expects none.
	Failure string
	// CloseError is what Close returned, and CloseUnavailable whether that was "unavailable".
	CloseError       string
	CloseUnavailable bool
}

// Take draws one number.
type Take func(context.Context) (rules.Number, error)

// Worker is a running instance.
type Worker struct {
	numbers  *allocator.Allocator
	gate     *gate
	load     *Load
	refusals atomic.Int64
	failure  atomic.Pointer[error]
	exit     func() error
	closed   error
}

// Start starts drawing from l, and calls release at the end. If handle is not nil, it says how to draw from a sequence.
func Start(s Settings, l leaser.Leaser, release func() error, handle func(*allocator.Sequence) Take) (*Worker, error) {
	log, err := openToAppend(s.Log)
	if err != nil {
		return nil, err
	}
	options := allocator.Options{
		Defaults: rules.Defaults{KeyPrefix: s.KeyPrefix}, MaxKeys: s.MaxKeys, Logger: slog.New(slog.NewJSONHandler(log, nil)),
		AfterClose: func() error { return errors.Join(release(), log.Close()) },
	}
	if s.HighWater {
		options.HighWater = s.Record.highWater
	}
	w := &Worker{gate: newGate(l)}
	if w.numbers, err = allocator.New(w.gate, map[string]rules.Spec{RuleID: s.Rule}, options); err != nil {
		return nil, err
	}
	kept := map[int64]Take{}
	w.load = StartLoad(s.PerSecond, func(ctx context.Context, done int64) error {
		tenant := done % s.Tenants
		take := kept[tenant]
		if take == nil {
			seq, err := w.numbers.Sequence(ctx, RuleID, Tenant(tenant))
			if err != nil {
				return w.note(ctx, err)
			}
			if take = seq.Take; handle != nil {
				take = handle(seq)
				kept[tenant] = take
			}
		}
		n, err := take(ctx)
		if err == nil {
			err = s.Record.Add(tenant, n.Serial(), n.Serial())
		}
		return w.note(ctx, err)
	})
	w.exit = sync.OnceValue(func() error {
		w.load.Stop()
		close(w.gate.abandoned)
		return w.numbers.Close(context.Background())
	})
	return w, nil
}

func (w *Worker) note(ctx context.Context, err error) error {
	switch {
	case err == nil || ctx.Err() != nil:
	case errors.Is(err, allocator.ErrCounterLost):
		w.refusals.Add(1)
	default:
		w.failure.CompareAndSwap(nil, &err)
	}
	return err
}

func (r Record) highWater(_ context.Context, query allocator.HighWaterQuery) (int64, error) {
	tenant, err := strconv.ParseInt(query.Vars[0].Value, 10, 64)
	if err != nil {
		return 0, err
	}
	sum, err := r.Totals()
	return sum.Highest[tenant], err
}

// Do carries out one command. Give them one at a time.
func (w *Worker) Do(c Command) Status {
	switch {
	case c.Hold:
		w.gate.hold()
	case c.Release:
		w.gate.release()
	case c.StopDrawing:
		w.load.Stop()
	case c.Exit:
		w.closed = w.exit()
	}
	status := Status{Usage: w.numbers.Stats().Usage, Drawn: w.load.Done(), Refusals: w.refusals.Load(), Leasing: w.gate.leasing.Load() > 0}
	w.load.extra.Add(c.Draw)
	if failure := w.failure.Load(); failure != nil {
		status.Failure = (*failure).Error()
	}
	if w.closed != nil {
		status.CloseError, status.CloseUnavailable = w.closed.Error(), errors.Is(w.closed, leaser.ErrUnavailable)
	}
	return status
}
