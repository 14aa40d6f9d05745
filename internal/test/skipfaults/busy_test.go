//go:build faults

package skipfaults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Half of this horizon leaves the sentinels room for a second election.
const busyPerSecond, busyHorizon = 10_000, 20 * time.Second

func TestBusyServiceNeverWaitsThroughAFailover(t *testing.T) {
	t.Parallel()
	// The promise covers half the horizon. A failover that takes longer tests nothing, so another is staged.
	waits, failover := failOverUnderABusyService(t)
	for again := 0; failover >= busyHorizon/2 && again < 2; again++ {
		waits, failover = failOverUnderABusyService(t)
	}
	require.Less(t, failover, busyHorizon/2, "three failovers in a row were too slow to test the promise")
	assert.Zero(t, waits)
}

func failOverUnderABusyService(t *testing.T) (waits int64, failover time.Duration) {
	servers, connection := startSentinel(t)
	c := newCrew(t, defaults, settings{redis: leaser.RedisOptions{Connection: connection}, perSecond: busyPerSecond})
	c.settings.rule.Lease = rules.Lease{Horizon: rules.Duration(busyHorizon)}
	service := c.start(0)
	drawFor := func(d time.Duration) {
		mark := service.load.Done() + busyPerSecond*int64(d/time.Second)
		c.processes.await(t, "has drawn for "+d.String(), func(p *process) bool { return p.load.Done() >= mark })
	}
	drawFor(busyHorizon)
	warm := service.Stats()

	// The primary dies at the worst moment: stock is at its lowest and a lease is about to be sent.
	service.Hold()
	c.processes.await(t, "has a lease due", (*process).Leasing)
	due, began := service.Stats(), time.Now()
	old := servers.Primary()
	old.Kill()
	service.Release()
	servers.AwaitFailover(t, old)
	failover = time.Since(began)
	c.processes.await(t, "leases from the new primary", func(p *process) bool { return p.Stats().Leases > due.Leases })
	drawFor(time.Second)
	service.load.Stop()

	after, sum := service.Stats(), c.tally.Totals()
	t.Logf("%d issued, %d duplicates, %d waits; a stock of %d met a failover of %s and %d failed leases",
		sum.Issued, sum.Duplicates, after.Waits-warm.Waits, due.Stock, failover.Round(time.Millisecond), after.Errors-due.Errors)
	assert.Zero(t, sum.Duplicates)
	assert.Greater(t, after.Errors, due.Errors, "a lease must meet the outage")
	return after.Waits - warm.Waits, failover
}
