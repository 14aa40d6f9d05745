package faults

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

// A process stands for one instance of a service.
type process struct {
	worker.Settings
	name string
	do   func(worker.Command) worker.Status
}

func (p *process) status() worker.Status { return p.do(worker.Command{}) }

// A connect function returns the leaser of one process, and what releases it.
type connect func(*testing.T, leaser.RedisOptions) (leaser.Leaser, func() error)

func overRedigo(t *testing.T, options leaser.RedisOptions) (leaser.Leaser, func() error) {
	l, err := leaser.NewRedis(options)
	require.NoError(t, err)
	return l, l.Close
}

// startToday runs today's code in this program. Half of its callers use Local handles.
func startToday(t *testing.T, s worker.Settings, connect connect, index int) *process {
	t.Helper()
	var handle func(*allocator.Sequence) worker.Take
	if index%2 == 1 {
		handle = func(seq *allocator.Sequence) worker.Take { return seq.Local().Take }
	}
	l, release := connect(t, s.RedisOptions())
	w, err := worker.Start(s, l, release, handle)
	require.NoError(t, err)
	t.Cleanup(func() { w.Do(worker.Command{Exit: true}) })
	return &process{Settings: s, do: w.Do}
}

// A group is processes that a test tells the same thing.
type group []*process

func (g group) do(t *testing.T, command func(*process) worker.Command) []worker.Status {
	t.Helper()
	statuses := make([]worker.Status, len(g))
	var all sync.WaitGroup
	for i, p := range g {
		all.Go(func() { statuses[i] = p.do(command(p)) })
	}
	all.Wait()
	for i, status := range statuses {
		require.Empty(t, status.Failure, "a call failed in %s", g[i].name)
	}
	return statuses
}

func (g group) tell(t *testing.T, c worker.Command) []worker.Status {
	t.Helper()
	return g.do(t, func(*process) worker.Command { return c })
}

func (g group) hold(t *testing.T)                 { g.tell(t, worker.Command{Hold: true}) }
func (g group) release(t *testing.T)              { g.tell(t, worker.Command{Release: true}) }
func (g group) exit(t *testing.T) []worker.Status { return g.tell(t, worker.Command{Exit: true}) }

// await waits until done is true of each process, by its index.
func (g group) await(t *testing.T, what string, done func(i int, now worker.Status) bool) {
	t.Helper()
	for i, p := range g {
		redistest.Await(t, p.name+" "+what, func() bool {
			now := p.status()
			require.Empty(t, now.Failure, "a call failed in %s", p.name)
			return done(i, now)
		})
	}
}

// draw returns once each process has drawn count more numbers for each of its tenants.
func (g group) draw(t *testing.T, count func(*process) int64) {
	t.Helper()
	before := g.do(t, func(p *process) worker.Command { return worker.Command{Draw: count(p) * p.Tenants} })
	// On a busy machine this can take long, so only a process that draws nothing is given up on.
	for i, p := range g {
		for drawn := before[i].Drawn; drawn < before[i].Drawn+count(p)*p.Tenants; {
			last := drawn
			group{p}.await(t, "draws", func(_ int, now worker.Status) bool {
				drawn = now.Drawn
				return drawn > last
			})
			<-time.After(5 * time.Millisecond)
		}
	}
}

// drawFresh returns once each process has issued, from each counter, a serial of a
// lease that it has yet to send. Its stock and a lease in flight are under two leases.
func (g group) drawFresh(t *testing.T) {
	t.Helper()
	g.draw(t, func(p *process) int64 { return 2*p.Rule.Lease.Size + 1 })
}

// drawInTurn has one process after another draw, and waits for its next lease
// to arrive. With no steady load, the same steps thus give the same serials.
func (g group) drawInTurn(t *testing.T, count int64) {
	t.Helper()
	for _, p := range g {
		group{p}.draw(t, func(*process) int64 { return count })
		group{p}.await(t, "has leased ahead", func(_ int, now worker.Status) bool { return !now.Leasing && (now.Stock > 0 || now.Errors > 0) })
	}
}

// hurry makes a lease of each counter fall due, and does not wait for it.
func (g group) hurry(t *testing.T) []worker.Status {
	t.Helper()
	return g.do(t, func(p *process) worker.Command { return worker.Command{Draw: p.Rule.Lease.Size * p.Tenants} })
}

// awaitFailedLeases waits until one more lease of each process has failed.
func (g group) awaitFailedLeases(t *testing.T) {
	t.Helper()
	before := g.hurry(t)
	g.await(t, "fails to lease", func(i int, now worker.Status) bool { return now.Errors > before[i].Errors })
}
