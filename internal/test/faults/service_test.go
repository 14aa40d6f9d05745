//go:build faults

package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/rules"
)

func TestBusyServiceNeverWaitsThroughAFailover(t *testing.T) {
	t.Parallel()
	// Half of this horizon leaves the sentinels room for a second election.
	const perSecond, horizon = 10_000, 20 * time.Second
	servers, connection := startSentinel(t)
	shared := settingsFor(connection)
	shared.PerSecond = perSecond
	c := newCrew(t, defaults, shared)
	c.settings.Rule.Lease = rules.Lease{Horizon: rules.Duration(horizon)}
	service := c.start(0)
	drawFor := func(d time.Duration) {
		mark := service.status().Drawn + perSecond*int64(d/time.Second)
		c.processes.await(t, "has drawn for "+d.String(), func(_ int, now worker.Status) bool { return now.Drawn >= mark })
	}
	drawFor(horizon)
	warm := service.status()

	// The primary dies at the worst moment: stock is at its lowest and a lease is about to be sent.
	c.processes.hold(t)
	c.processes.await(t, "has a lease due", func(_ int, now worker.Status) bool { return now.Leasing })
	due, began := service.status(), time.Now()
	old := servers.Primary()
	old.Kill()
	c.processes.release(t)
	servers.AwaitFailover(t, old)
	failover := time.Since(began)
	c.processes.await(t, "leases from the new primary", func(_ int, now worker.Status) bool { return now.Leases > due.Leases })
	drawFor(time.Second)

	after, sum := service.do(worker.Command{StopDrawing: true}), c.totals()
	t.Logf("seqlease: %d issued, %d duplicates, %d waits; a stock of %d met a failover of %s and %d failed leases",
		sum.Issued, sum.Duplicates, after.Waits-warm.Waits, due.Stock, failover.Round(time.Millisecond), after.Errors-due.Errors)
	assert.Zero(t, sum.Duplicates)
	assert.Greater(t, after.Errors, due.Errors, "a lease must meet the outage")
	if after.Waits > warm.Waits && failover >= horizon/2 {
		t.Skip("the failover took longer than the promise covers")
	}
	assert.Equal(t, warm.Waits, after.Waits)
}
