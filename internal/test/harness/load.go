package harness

import (
	"context"
	"sync/atomic"
	"time"
)

// maxLoadTime ends a load even if its test hangs. With the rate, it bounds the count too.
const maxLoadTime = 10 * time.Minute

// Load repeats a step at a steady rate. It catches up after a stall, so the rate
// holds on a busy machine. A step that fails is tried again at the next tick.
type Load struct {
	done, extra atomic.Int64
	cancel      context.CancelFunc
	stopped     chan struct{}
}

// StartLoad starts a load, which the caller must stop.
func StartLoad(perSecond int64, step func(ctx context.Context, done int64) error) *Load {
	ctx, cancel := context.WithTimeout(context.Background(), maxLoadTime)
	l := &Load{cancel: cancel, stopped: make(chan struct{})}
	go func() {
		defer close(l.stopped)
		tick := time.NewTicker(20 * time.Millisecond)
		defer tick.Stop()
		for began := time.Now(); ctx.Err() == nil; <-tick.C {
			due := time.Since(began).Milliseconds()*perSecond/1000 + l.extra.Load()
			for l.Done() < due && ctx.Err() == nil && step(ctx, l.Done()) == nil {
				l.done.Add(1)
			}
		}
	}()
	return l
}

// Done returns how many steps have succeeded.
func (l *Load) Done() int64 { return l.done.Load() }

// Add asks for more steps on top of the steady rate, and does not wait for them.
func (l *Load) Add(steps int64) { l.extra.Add(steps) }

// Stop returns once the last step has ended.
func (l *Load) Stop() {
	l.cancel()
	<-l.stopped
}
