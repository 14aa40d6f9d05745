package allocator

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A dropRecorder is a leaser that notes what was dropped, so that an audit can name the cause of a gap.
type dropRecorder interface {
	Dropped(key string, serials leaser.Range)
}

// publish sends events, which the tally has counted already, to the log and
// the hook. Both are the user's code, so no lock may be held.
func (a *Allocator) publish(events ...Event) {
	for _, e := range events {
		a.log(e)
		if l, ok := a.leaser.(dropRecorder); ok && e.Kind == EventDropped {
			l.Dropped(e.Key, e.Range)
		}
		if a.options.OnEvent != nil {
			e.Time = a.now()
			a.options.OnEvent(e)
		}
	}
}

func (a *Allocator) log(e Event) {
	logger := a.options.Logger
	if e.Kind != EventLoss {
		if logger.Enabled(context.Background(), slog.LevelDebug) {
			logger.Debug("range "+string(e.Kind), "rule", e.Rule, "key", e.Key, "first", e.Range.First, "last", e.Range.Last, "reason", e.Reason)
		}
		return
	}
	logger = logger.With("rule", e.Rule, "key", e.Key, "sign", e.Loss.Sign, "counter", e.Loss.Counter, "evidence", e.Loss.Evidence)
	switch {
	case e.Stopped:
		logger.Error("Redis may have lost leases; the counter is stopped; run seqlease recover")
	case e.Loss.Skipped > 0:
		logger.Warn("Redis may have lost leases; skipped ahead", "skipped", e.Loss.Skipped)
	default:
		logger.Warn("Redis has lost leases; going on from the highest that is known")
	}
}

func (a *Allocator) logFilling(l *lot, taken int64) {
	a.options.Logger.Warn("the counter has passed 80% of its capacity; widen the serial or raise its end",
		"rule", l.series.id, "key", l.counter.Key, "counter", taken, "limit", l.terms.limit)
}

// logFailure is for a failed lease that no caller was told of.
func (a *Allocator) logFailure(l *lot, err error) {
	if l.series.failureLog.allow() {
		a.options.Logger.Warn("a lease failed; serving from stock and retrying", "rule", l.series.id, "key", l.counter.Key, "error", err)
	}
}

func (a *Allocator) logStop(l *lot, err error) {
	if l.series.stopLog.allow() {
		a.options.Logger.Error("leasing has stopped; calls will fail once the stock is used", "rule", l.series.id, "key", l.counter.Key, "error", err)
	}
}

func (a *Allocator) logLookAlikes(s *series, vars []rules.Var) {
	for _, v := range vars {
		if warning := v.Warning(); warning != "" && s.valueLog.allow() {
			a.options.Logger.Warn("a variable's value could be taken for another", "rule", s.id, "warning", warning)
		}
	}
}

// A throttle keeps an outage, or a careless caller, from logging once for every key and retry.
type throttle struct{ last atomic.Int64 }

func (t *throttle) allow() bool {
	const gap = 5 * time.Second
	last, now := t.last.Load(), time.Now()
	return now.Sub(time.Unix(0, last)).Abs() >= gap && t.last.CompareAndSwap(last, now.UnixNano())
}
