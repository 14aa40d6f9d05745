package tune

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/internal/latency"
	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// An outcome is what one trial measured.
type outcome struct {
	size          float64 // as given, or as the adaptive lease settled
	width         int     // of the serial that the trial used
	leases        int64
	calls, waited int64
	p9999         time.Duration
}

func (o outcome) waitedShare() float64 { return float64(o.waited) / float64(max(o.calls, 1)) }

// runTrial runs the workload with a fixed lease, or with the adaptive default if fixedSize is 0.
func runTrial(ctx context.Context, w Workload, fixedSize int64) (o outcome, err error) {
	// A rule too narrow to last the trial is given a wider serial.
	drawn := float64(w.Rate)*(w.Trial+sizing.DefaultHorizon).Seconds() + 3*float64(fixedSize)*float64(w.Processes)
	o.width = min(max(len(fmt.Sprint(w.Rule.MaxSerial())), int(math.Log10(2*drawn))+1), 15)
	spec := rules.Spec{Pattern: fmt.Sprintf("{serial:%d}", o.width), Key: "tune:" + rand.Text(), Lease: rules.Lease{Size: fixedSize}}
	link := &link{Leaser: w.Leaser}
	if w.Leaser == nil {
		link.Leaser, link.delay = &leaser.Memory{}, w.RTT
	}

	processes := make([]*process, w.Processes)
	defer func() {
		err = cmp.Or(err, each(processes, func(_ int, p *process) error { return p.close(context.WithoutCancel(ctx)) }))
	}()
	for i := range processes {
		if processes[i], err = newProcess(ctx, link, spec); err != nil {
			return o, err
		}
	}
	// The adaptive lease needs a horizon of history, which a batch gives it at once.
	history := 1.0
	if fixedSize == 0 {
		history = w.ratePerProcess() * sizing.DefaultHorizon.Seconds()
	}
	if err := each(processes, func(_ int, p *process) error { return p.warmUp(ctx, int(math.Ceil(history))) }); err != nil {
		return o, err
	}

	before, began := link.leases.Load(), time.Now()
	err = each(processes, func(i int, p *process) error { return p.draw(ctx, w, i, began) })
	var all latency.Histogram
	for _, p := range processes {
		all.Merge(&p.latency)
		o.waited += p.waited
	}
	o.leases, o.size = link.leases.Load()-before, float64(link.usualSize.Load())
	o.calls, o.p9999 = all.Count(), all.Percentile(99.99)
	return o, err
}

func each(processes []*process, do func(int, *process) error) error {
	errs := make([]error, len(processes))
	var running sync.WaitGroup
	for i, p := range processes {
		if p != nil {
			running.Go(func() { errs[i] = do(i, p) })
		}
	}
	running.Wait()
	return cmp.Or(errs...)
}

// A process is one allocator and the callers that arrive at it.
type process struct {
	allocator *allocator.Allocator
	seq       *allocator.Sequence
	latency   latency.Histogram
	waited    int64
}

func newProcess(ctx context.Context, l leaser.Leaser, spec rules.Spec) (*process, error) {
	a, err := allocator.New(l, map[string]rules.Spec{"tune": spec}, allocator.Options{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return nil, err
	}
	seq, err := a.Sequence(ctx, "tune")
	return &process{allocator: a, seq: seq}, err
}

func (p *process) close(ctx context.Context) error { return p.allocator.Close(ctx) }

func (p *process) warmUp(ctx context.Context, count int) error {
	for ; count > 0; count -= allocator.MaxBatch {
		if _, err := p.seq.TakeN(ctx, min(count, allocator.MaxBatch)); err != nil {
			return err
		}
	}
	_, err := p.seq.Take(ctx) // waits for the lease that follows the batches
	return err
}

// draw serves evenly spaced callers. They arrive on time whether or not the
// last was served, so one that arrives during a wait has waited too.
func (p *process) draw(ctx context.Context, w Workload, index int, began time.Time) error {
	// A call with a cancelled context is served from stock or not at all, which tells a wait from a slow call.
	impatient, cancel := context.WithCancel(ctx)
	cancel()
	var stalledUntil time.Duration
	for caller := int64(index); ; caller += int64(w.Processes) {
		due := time.Duration(caller * int64(time.Second) / int64(w.Rate))
		if due >= w.Trial {
			return nil
		}
		now := time.Since(began)
		if now < due {
			if !backoff.Sleep(max(due-now, min(time.Millisecond, w.Trial-now)), ctx.Done()) {
				return ctx.Err()
			}
			now = time.Since(began)
		}
		_, err := p.seq.Take(impatient)
		done := time.Since(began)
		if errors.Is(err, context.Canceled) {
			// Once the trial is over, a caller still queued counts with its wait so far.
			if err = nil; now < w.Trial {
				_, err = p.seq.Take(ctx)
			}
			done = time.Since(began)
			stalledUntil = done + 1
		}
		if err != nil {
			return err
		}
		if due < stalledUntil {
			p.waited, now = p.waited+1, due
		}
		p.latency.Add(done - now)
	}
}
