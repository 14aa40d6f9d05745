package faults

import (
	"context"
	"testing"
	"time"
)

// maxLoadTime ends a load even if its test hangs. With the rate, it bounds the count too.
const maxLoadTime = 3 * time.Minute

// startLoad calls step perSecond times a second. It catches up after a stall,
// so the rate holds on a busy machine. A step that fails is tried again at the next tick.
func startLoad(t *testing.T, perSecond int64, step func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithTimeout(t.Context(), maxLoadTime)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		tick := time.NewTicker(5 * time.Millisecond)
		defer tick.Stop()
		for began, done := time.Now(), int64(0); ctx.Err() == nil; <-tick.C {
			due := time.Since(began).Milliseconds() * perSecond / 1000
			for done < due && ctx.Err() == nil && step(ctx) == nil {
				done++
			}
		}
	}()
	stop = func() {
		cancel()
		<-stopped
	}
	t.Cleanup(stop)
	return stop
}
