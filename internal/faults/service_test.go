//go:build faults

package faults

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func TestBusyServiceNeverWaitsThroughAFailover(t *testing.T) {
	t.Parallel()
	// Half of this horizon leaves the sentinels room for a second election.
	const perSecond, horizon = 10_000, 20 * time.Second
	group, connection := startSentinel(t)
	service := newProcess(t, leaser.RedisOptions{Connection: connection}, allocator.Options{
		Defaults: rules.Defaults{Lease: rules.Lease{Horizon: rules.Duration(horizon)}},
		Logger:   slog.New(slog.DiscardHandler),
	})
	var issued ledger
	service.startDrawing(perSecond, &issued)
	drawFor := func(d time.Duration) {
		mark := issued.totals().issued + perSecond*int64(d/time.Second)
		redistest.Await(t, "the service has drawn for "+d.String(), func() bool { return issued.totals().issued >= mark })
	}
	drawFor(horizon)
	warm := service.Stats()

	// The primary dies at the worst moment: stock is at its lowest and a lease is about to be sent.
	service.hold()
	redistest.Await(t, "a lease is due", service.leasing.Load)
	due, began := service.Stats(), time.Now()
	old := group.Primary()
	old.Kill()
	service.release()
	group.AwaitFailover(t, old)
	failover := time.Since(began)
	redistest.Await(t, "the new primary grants a lease", func() bool { return service.Stats().Leases > due.Leases })
	drawFor(time.Second)
	service.stopDrawing()

	after, sum := service.Stats(), issued.totals()
	t.Logf("seqlease: %d issued, %d duplicates, %d waits; a stock of %d met a failover of %s and %d failed leases",
		sum.issued, sum.duplicates, after.Waits-warm.Waits, due.Stock, failover.Round(time.Millisecond), after.Errors-due.Errors)
	assert.Zero(t, sum.duplicates)
	assert.Greater(t, after.Errors, due.Errors, "a lease must meet the outage")
	if after.Waits > warm.Waits && failover >= horizon/2 {
		t.Skip("the failover took longer than the promise covers")
	}
	assert.Equal(t, warm.Waits, after.Waits)
}
