package harness

import (
	"context"
	"sync/atomic"

	"github.com/seqlease/seqlease/leaser"
)

// A gate holds one process's leases back while it goes on drawing, so that a
// test decides who leases first after a fault. Hand-backs pass while the process lives.
type gate struct {
	leaser.Leaser
	abandoned chan struct{} // closed when the process ends
	turns     chan struct{} // holds one for each lease in flight, or is full during a hold
	leasing   atomic.Int64  // leases that are waiting or in flight
	killed    atomic.Bool
	held      bool // only the test's goroutine uses it
}

func newGate(l leaser.Leaser) *gate {
	return &gate{Leaser: l, turns: make(chan struct{}, 64), abandoned: make(chan struct{})}
}

func (g *gate) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	g.leasing.Add(1)
	defer g.leasing.Add(-1)
	select {
	case g.turns <- struct{}{}:
		defer func() { <-g.turns }()
		return g.Leaser.Lease(ctx, req)
	case <-g.abandoned:
	case <-ctx.Done():
	}
	return leaser.Grant{}, leaser.ErrUnavailable
}

func (g *gate) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	if g.killed.Load() {
		return false, nil
	}
	return g.Leaser.HandBack(ctx, key, tail)
}

func (g *gate) Probe(ctx context.Context) error { return g.Leaser.(leaser.Prober).Probe(ctx) }

// hold returns once no lease is in flight.
func (g *gate) hold() {
	if !g.held {
		for range cap(g.turns) {
			g.turns <- struct{}{}
		}
		g.held = true
	}
}

func (g *gate) release() {
	if g.held {
		for range cap(g.turns) {
			<-g.turns
		}
		g.held = false
	}
}
