package faults

import (
	"context"
	"sync/atomic"

	"github.com/seqlease/seqlease/leaser"
)

// A gate holds one process's leases back while it goes on drawing, so that a
// test decides who leases first after a fault. Hand-backs pass freely.
type gate struct {
	leaser.Leaser
	turn      chan struct{} // full during a lease or a hold
	abandoned chan struct{} // closed when the process ends
	leasing   atomic.Bool   // a lease is waiting or in flight
	held      bool          // only the test's goroutine uses it
}

func newGate(l leaser.Leaser) *gate {
	return &gate{Leaser: l, turn: make(chan struct{}, 1), abandoned: make(chan struct{})}
}

func (g *gate) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	g.leasing.Store(true)
	defer g.leasing.Store(false)
	select {
	case g.turn <- struct{}{}:
		defer func() { <-g.turn }()
		return g.Leaser.Lease(ctx, req)
	case <-g.abandoned:
		return leaser.Grant{}, leaser.ErrUnavailable
	}
}

// hold returns once no lease is in flight.
func (g *gate) hold() {
	if !g.held {
		g.turn <- struct{}{}
		g.held = true
	}
}

func (g *gate) release() {
	if g.held {
		<-g.turn
		g.held = false
	}
}
