package allocator

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// refusedPause is how long background leasing rests after an error that will not pass by itself.
const refusedPause = time.Second

// refillState is what a buffer remembers between leases.
type refillState struct {
	running        bool // one goroutine at most, so one lease in flight
	askedHighWater bool
	headOnly       bool // the counter was too short for all ordered waiters at once
	warnedFull     bool
	doubts         int // leases in a row that failed, but may have run
	lastErr        error
	retryAt        time.Time
}

// standingRejection returns an error that keeps coming back and fails callers
// at once. Each try may burn a serial, so callers share one answer for a while.
func (r *refillState) standingRejection(now time.Time) error {
	if r.doubts > 1 && now.Before(r.retryAt) && !errors.Is(r.lastErr, ErrUnavailable) {
		return r.lastErr
	}
	return nil
}

// startRefillLocked starts the buffer's goroutine if a lease is due. A failed
// lease that nobody waits for is retried by a later call, so an idle key has no timer.
func (b *buffer) startRefillLocked(now time.Time) {
	if !b.refill.running && b.leaseDueLocked(now) {
		b.refill.running = true
		b.series.allocator.refills.Go(b.runRefill)
	}
}

func (b *buffer) leaseDueLocked(now time.Time) bool {
	switch {
	case b.ended != nil:
		return false
	case len(b.waiters) > 0:
		return true
	default:
		return !b.terms.ordered && b.floor < b.terms.limit && b.stock.total < b.lowWaterLocked(now) && !now.Before(b.refill.retryAt)
	}
}

func (b *buffer) runRefill() {
	a := b.series.allocator
	for {
		now := a.now()
		b.mu.Lock()
		b.closeWindowLocked(now)
		if !b.leaseDueLocked(now) {
			b.refill.running = false
			b.mu.Unlock()
			return
		}
		if pause := b.refill.retryAt.Sub(now); pause > 0 && errors.Is(b.refill.lastErr, ErrUnavailable) {
			b.refill.retryAt = time.Time{}
			b.mu.Unlock()
			backoff.Sleep(min(pause, refusedPause), a.closing)
			continue
		}
		askHighWater := a.options.HighWater != nil && !b.refill.askedHighWater
		req := b.requestLocked(now)
		b.mu.Unlock()

		if askHighWater {
			b.askHighWater(req)
		} else {
			b.leaseOnce(req)
		}
	}
}

func (b *buffer) requestLocked(now time.Time) leaser.Request {
	spec := b.rule.Effective()
	req := leaser.Request{
		Key: b.counter.Key, Start: b.terms.start, Limit: b.terms.limit, Floor: b.floor, ExpireAt: b.counter.ExpireAt,
		OnLoss: leaser.LossPolicy{
			Refuse: spec.OnLoss == rules.LossRefuse, Skip: spec.LossSkip, LeaseSize: b.leaseSizeLocked(now), Width: b.terms.width,
		},
	}
	var head, waiting int64 = 1, 0
	for i, w := range b.waiters {
		if w.covered, waiting = true, waiting+w.count; i == 0 {
			head = w.count
		}
	}
	// The new range may join the tail of the stock, which then counts towards a batch.
	req.AtLeast = max(1, head-b.stock.tail().Len())
	switch {
	case b.refill.doubts > 1:
		// Each failed lease may burn its whole count, so one serial tests the way.
		req.Count, req.AtLeast = 1, 1
	case b.terms.ordered && b.refill.headOnly:
		req.Count = head
	case b.terms.ordered:
		req.Count, req.AtLeast = waiting, waiting // a short range could strand serials
	case b.refill.doubts == 1:
		req.Count = max(head, min(waiting, req.OnLoss.LeaseSize))
	default:
		req.Count = max(head, min(waiting, b.lease.Max), req.OnLoss.LeaseSize)
	}
	return req
}

func (b *buffer) askHighWater(req leaser.Request) {
	a := b.series.allocator
	ctx, cancel := context.WithTimeout(a.leaseCtx, a.options.MaxWait)
	defer cancel()
	highest, err := a.options.HighWater(ctx, HighWaterQuery{Counter: b.counter, Rule: b.series.id, Vars: b.vars})
	if err != nil {
		b.failed(req, fmt.Errorf("%w until the HighWater hook answers: %w", ErrUnavailable, err))
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.floor, b.refill.askedHighWater = max(b.floor, min(highest, b.terms.limit)), true
}

func (b *buffer) leaseOnce(req leaser.Request) {
	a := b.series.allocator
	began := time.Now()
	grant, err := a.leaser.Lease(a.leaseCtx, req)
	if grant.Loss != nil {
		b.reportLoss(grant.Loss, req.OnLoss.Refuse)
	}
	if err == nil && (grant.First <= req.Floor || grant.First < req.Start || grant.Last > req.Limit || grant.Last < grant.First) {
		err = fmt.Errorf("the leaser granted %d to %d of %q, outside the request, so the range was dropped; fix the leaser",
			grant.First, grant.Last, req.Key)
	}
	if err != nil {
		b.failed(req, err)
		return
	}
	b.series.tally.countLease(grant.Len(), time.Since(began))
	b.granted(grant.Range)
}

func (b *buffer) granted(r leaser.Range) {
	now := b.series.allocator.now()
	b.mu.Lock()
	b.closeWindowLocked(now)
	b.stock.add(r)
	b.floor = r.Last
	b.refill.doubts, b.refill.headOnly, b.refill.lastErr, b.refill.retryAt = 0, false, nil, time.Time{}
	b.serveWaitersLocked(now)
	if b.retiredLocked() || b.terms.ordered && b.ended == nil {
		b.wasteLocked(b.stock.total)
	}
	filling := !b.refill.warnedFull && b.terms.share(r.Last) > fullShare
	b.refill.warnedFull = b.refill.warnedFull || filling
	b.mu.Unlock()

	if filling {
		b.reportFilling(r.Last)
	}
}

func (b *buffer) failed(req leaser.Request, err error) {
	now := b.series.allocator.now()
	b.mu.Lock()
	queued, ended := len(b.waiters), b.ended != nil
	b.refill.lastErr, b.refill.retryAt = err, now.Add(refusedPause)
	switch {
	case errors.Is(err, ErrUnavailable):
		b.refill.doubts++
		b.refill.retryAt = now.Add(backoff.Delay(b.refill.doubts))
	case errors.Is(err, ErrExhausted) && req.AtLeast > 1:
		// Some serials may be left. Only a waiter that needs all that was asked for is known to be too large.
		b.refill.headOnly = queued > 0 && (b.waiters[0].count < req.AtLeast || !b.waiters[0].covered)
		if !b.refill.headOnly {
			b.failWaitersLocked(min(queued, 1), err)
		}
	case errors.Is(err, ErrExhausted), errors.Is(err, ErrPeriodExpired), errors.Is(err, ErrCounterLost), errors.Is(err, leaser.ErrBadCounter):
		b.refill.doubts = 0
		b.failWaitersLocked(queued, err)
	default:
		b.refill.doubts++
		b.failWaitersLocked(queued, err)
	}
	told := len(b.waiters) < queued
	b.mu.Unlock()

	// A full counter is an error only once a caller meets it.
	if told || !ended && !errors.Is(err, ErrExhausted) {
		b.reportFailure(err, told, now)
	}
}
