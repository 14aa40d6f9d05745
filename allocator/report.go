package allocator

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"
)

var latencyBounds = []time.Duration{
	250 * time.Microsecond, time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 500 * time.Millisecond, 2500 * time.Millisecond,
}

// A reporter counts what happens under one rule id, and tells the log and [Options.OnEvent].
type reporter struct {
	id      string
	logger  *slog.Logger // names the rule
	onEvent func(Event)
	clock   func() instant

	failureLog, stopLog, valueLog, recordAgain throttle

	issued, windows atomic.Int64 // apart from the rest, since busy calls add to them

	mu     sync.Mutex // guards totals
	totals Usage
}

func newReporter(id string, options *Options, clock func() instant) *reporter {
	r := &reporter{id: id, logger: options.Logger.With("rule", id), onEvent: options.OnEvent, clock: clock}
	r.totals.LeasesWithin = map[time.Duration]int64{}
	for _, bound := range latencyBounds {
		r.totals.LeasesWithin[bound] = 0
	}
	return r
}

// usage returns the running totals, which leave out what the buffers hold.
func (r *reporter) usage() Usage {
	r.mu.Lock()
	defer r.mu.Unlock()
	u := r.totals
	u.Issued, u.Windows, u.LeasesWithin = r.issued.Load(), r.windows.Load(), maps.Clone(u.LeasesWithin)
	return u
}

// report runs the user's code, so no lock may be held.
func (r *reporter) report(e Event) {
	r.count(e)
	r.log(e)
	if r.onEvent != nil {
		e.Rule, e.Time = r.id, r.clock().time()
		r.onEvent(e)
	}
}

func (r *reporter) count(e Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch u := &r.totals; e.Kind {
	case EventLeased:
		u.Leased += e.Range.Len()
		u.Leases++
		u.LeaseTime += e.Took
		for _, bound := range latencyBounds {
			if e.Took <= bound {
				u.LeasesWithin[bound]++
			}
		}
	case EventHandedBack:
		u.HandedBack += e.Range.Len()
	case EventDropped:
		u.Wasted += e.Range.Len()
	case EventSkipped:
		u.Passed += e.Range.Len()
	case EventLoss:
		u.Losses++
		u.Skipped += e.Loss.Skipped
	}
}

func (r *reporter) log(e Event) {
	if e.Kind != EventLoss {
		if r.logger.Enabled(context.Background(), slog.LevelDebug) {
			r.logger.Debug("range "+string(e.Kind), "key", e.Key, "first", e.Range.First, "last", e.Range.Last, "reason", e.Reason)
		}
		return
	}
	logger := r.logger.With("key", e.Key, "sign", e.Loss.Sign, "counter", e.Loss.Counter, "evidence", e.Loss.Evidence)
	switch {
	case e.Stopped:
		logger.Error("Redis may have lost leases; the counter is stopped; run seqlease recover")
	case e.Loss.Skipped > 0:
		logger.Warn("Redis may have lost leases; skipped ahead", "skipped", e.Loss.Skipped)
	default:
		logger.Warn("Redis has lost leases; going on from the highest that is known")
	}
}

func (r *reporter) waited(took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.Waits++
	r.totals.WaitTime += took
}

// failed counts a failed lease. It logs a stop, and any other error that no caller was told of.
func (r *reporter) failed(key string, err error, told bool) {
	r.mu.Lock()
	r.totals.Errors++
	r.mu.Unlock()
	switch stopped := errors.Is(err, ErrCounterLost); {
	case stopped && r.stopLog.allow():
		r.logger.Error("leasing has stopped; calls will fail once the stock is used", "key", key, "error", err)
	case !stopped && !told && r.failureLog.allow():
		r.logger.Warn("a lease failed; serving from stock and retrying", "key", key, "error", err)
	}
}

// A throttle keeps an outage, or a careless caller, from costing a line for every key and retry.
type throttle struct{ last atomic.Int64 }

func (t *throttle) allow() bool {
	const gap = 5 * time.Second
	last, now := t.last.Load(), time.Now()
	return now.Sub(time.Unix(0, last)).Abs() >= gap && t.last.CompareAndSwap(last, now.UnixNano())
}
