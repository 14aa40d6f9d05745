package allocator

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/leaser"
)

const (
	// minLeaseTime keeps a short MaxWait from cutting off leases that are merely slow.
	minLeaseTime = 10 * time.Second
	// graceTime is how long the user's code has to return once its context has ended.
	graceTime = time.Second
)

// A supplier is the goroutine that does a buffer's I/O. It holds no lock, and exits when nothing is due.
type supplier struct {
	allocator *Allocator
	buffer    *buffer
}

func (s supplier) run() {
	a := s.allocator
	for {
		if s.buffer.terms.ordered {
			runtime.Gosched() // lets callers that are ready to run queue first, and share the lease
		}
		switch next := s.buffer.nextStep(a.now(), a.options.HighWater != nil); next.state {
		case resting:
			backoff.Sleep(next.pause, a.closing)
		case asking:
			s.askHighWater(next.caller)
		case leasing:
			s.lease(next.caller, next.request)
		default:
			return
		}
	}
}

func (s supplier) askHighWater(caller context.Context) {
	a, b := s.allocator, s.buffer
	ctx, cancel := s.context(caller, a.options.MaxWait)
	defer cancel()
	highest, err := callWithin(ctx, func() (int64, error) {
		return a.options.HighWater(ctx, HighWaterQuery{Counter: b.counter, Rule: b.series.id, Vars: b.vars})
	})
	if err != nil {
		s.fail(fmt.Errorf("%w until the HighWater hook answers: %w", ErrUnavailable, err), 0)
		return
	}
	b.takeHighWater(highest)
}

func (s supplier) lease(caller context.Context, req leaser.Request) {
	a, b := s.allocator, s.buffer
	req.ExpireAt = a.onRealClock(req.ExpireAt)
	began := time.Now()
	ctx, cancel := s.context(caller, max(a.options.MaxWait, minLeaseTime))
	grant, err := callWithin(ctx, func() (leaser.Grant, error) { return a.leaser.Lease(ctx, req) })
	cancel()
	if grant.Loss != nil {
		b.report(Event{Kind: EventLoss, Loss: grant.Loss, Stopped: errors.Is(err, ErrCounterLost)})
	}
	if grant.Passed != (leaser.Range{}) {
		b.report(Event{Kind: EventSkipped, Range: grant.Passed, Loss: grant.Loss})
	}
	switch {
	case req.CanRaiseFloor && errors.Is(err, leaser.ErrFloorNeeded):
		b.needFloor()
	case err != nil:
		s.fail(err, req.AtLeast)
	case grant.First <= req.Floor || grant.First < req.Start || grant.Last > req.Limit || grant.Last < grant.First:
		s.fail(fmt.Errorf("the leaser granted %d to %d of %q, outside the request, so the range was dropped; fix the leaser",
			grant.First, grant.Last, req.Key), req.AtLeast)
	default:
		b.report(Event{Kind: EventLeased, Range: grant.Range, Took: time.Since(began)})
		s.land(grant.Range, grant.Advanced)
	}
}

func (s supplier) land(r leaser.Range, advanced int64) {
	a, b := s.allocator, s.buffer
	rest := b.land(r, advanced)
	a.leasedAt.Store(time.Now().UnixNano())
	if rest.nowFull {
		a.logFilling(&b.lot, r.Last)
	}
	if rest.wantsSeat {
		a.publish(a.keys.offerSeat(b, a.now())...)
	}
	if len(rest.surplus) > 0 {
		// Later callers wait behind this, and a failure costs only a gap, which the event tells.
		ctx, cancel := context.WithTimeout(a.supplyCtx, a.options.MaxWait/2)
		defer cancel()
		_ = a.handBack(ctx, []surplus{{&b.lot, rest.surplus}}, DropAbandoned)
	}
}

func (s supplier) fail(err error, atLeast int64) {
	told, serving := s.buffer.fail(err, atLeast)
	// A full counter is an error only once a caller meets it.
	if !told && (!serving || errors.Is(err, ErrExhausted)) {
		return
	}
	s.buffer.series.tally.errors.Add(1)
	if errors.Is(err, ErrCounterLost) {
		s.allocator.logStop(&s.buffer.lot, err)
	} else if !told {
		s.allocator.logFailure(&s.buffer.lot, err)
	}
}

// context has the caller's values, but outlasts a caller who gives up, since others can use the result.
func (s supplier) context(caller context.Context, limit time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(caller), limit)
	stop := context.AfterFunc(s.allocator.supplyCtx, cancel)
	return ctx, func() { stop(); cancel() }
}

// callWithin runs the user's code. If that ignores the end of ctx, it is left behind, and its result with it.
func callWithin[T any](ctx context.Context, call func() (T, error)) (T, error) {
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		value, err := call()
		done <- result{value, err}
	}()
	var got result
	select {
	case got = <-done:
		if ctx.Err() == nil {
			return got.value, got.err
		}
	case <-ctx.Done():
		select {
		case got = <-done:
		case <-time.After(graceTime):
			got.err = ctx.Err()
		}
	}
	if errors.Is(got.err, ctx.Err()) && !errors.Is(got.err, ErrUnavailable) {
		got.err = fmt.Errorf("%w (%w)", errNoAnswer, got.err)
	}
	return got.value, got.err
}
