package tune

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/leaser"
)

// A link puts a delay before a leaser, and watches the leases that pass.
type link struct {
	leaser.Leaser
	delay     time.Duration
	leases    atomic.Int64
	usualSize atomic.Int64 // of the latest lease, apart from who was waiting for it
}

func (l *link) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	l.leases.Add(1)
	l.usualSize.Store(req.OnLoss.LeaseSize)
	if l.delay > 0 && !backoff.Sleep(l.delay, ctx.Done()) {
		return leaser.Grant{}, ctx.Err()
	}
	return l.Leaser.Lease(ctx, req)
}
