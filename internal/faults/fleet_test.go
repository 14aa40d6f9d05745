package faults

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const (
	fleetSize      = 4
	drawsPerSecond = 2000
	// leaseSize is fixed and small, because an adaptive lease would outlast the fault and never meet it.
	leaseSize = 100
)

// A setup is the settings that every process shares. The zero value is the defaults.
type setup struct {
	waitReplicas int
	onLoss       rules.LossPolicy
	lossSkip     int64
	highWater    bool // the hook answers from the ledger
}

// A fleet is several processes that draw from one counter, and the controls beside them.
type fleet struct {
	t         *testing.T
	key       string
	processes []*process
	ended     []*process
	ledger    ledger
	journal   *journal

	redis   leaser.RedisOptions
	options allocator.Options

	plain    *control
	controls []*control // plain, then one that sends WAIT if the processes do
}

// startFleet returns once everyone is drawing.
func startFleet(t *testing.T, connection leaser.Connection, s setup) *fleet {
	t.Helper()
	f := &fleet{t: t, key: ordersKey(t), journal: newJournal()}
	f.redis = leaser.RedisOptions{Connection: connection, WaitReplicas: s.waitReplicas}
	f.options = allocator.Options{
		Defaults: rules.Defaults{Lease: rules.Lease{Size: leaseSize}, OnLoss: s.onLoss, LossSkip: s.lossSkip},
		Logger:   f.journal.logger,
	}
	if s.highWater {
		f.options.HighWater = func(context.Context, allocator.HighWaterQuery) (int64, error) { return f.ledger.totals().highest, nil }
	}
	for range fleetSize {
		f.processes = append(f.processes, f.startProcess())
	}
	// The braces put the controls in the counter's Cluster slot, so they meet the same faults.
	f.plain = startControl(t, connection, "{"+f.key+"}:plain", 0)
	f.controls = []*control{f.plain}
	if s.waitReplicas > 0 {
		f.controls = append(f.controls, startControl(t, connection, "{"+f.key+"}:waiting", s.waitReplicas))
	}
	f.awaitProgress()
	return f
}

func ordersKey(t *testing.T) string {
	t.Helper()
	compiled, err := rules.CompileAll(orders, rules.Defaults{})
	require.NoError(t, err)
	stamp, err := compiled["orders"].Stamp(time.Now())
	require.NoError(t, err)
	return stamp.Counter().Key
}

func (f *fleet) startProcess() *process {
	p := newProcess(f.t, f.redis, f.options)
	p.startDrawing(drawsPerSecond, &f.ledger)
	return p
}

// restart replaces a process with one that knows nothing and is not held.
func (f *fleet) restart(i int) *process {
	_ = f.processes[i].exit() // in a fault its hand-back may fail
	f.ended = append(f.ended, f.processes[i])
	f.processes[i] = f.startProcess()
	return f.processes[i]
}

func (f *fleet) hold() {
	for _, p := range f.processes {
		p.hold()
	}
}

func (f *fleet) release() {
	for _, p := range f.processes {
		p.release()
	}
}

// awaitProgress waits until every process and control has leased and drawn again.
func (f *fleet) awaitProgress() {
	f.t.Helper()
	awaitFreshNumbers(f.t, f.processes...)
	for _, c := range f.controls {
		c.awaitLeases(1)
	}
}

// What the plain control must do in a fault.
const controlRepeats, controlStaysUnique = true, false

// finish lets everyone lease again, stops them and checks the ledgers. It returns the losses that were logged.
func (f *fleet) finish(plainRepeats bool) []lossRecord {
	t := f.t
	t.Helper()
	f.release()
	f.awaitProgress()
	require.NotEmpty(t, f.ended, "a process must restart along the way")

	var counted int64
	for _, p := range slices.Concat(f.processes, f.ended) {
		_ = p.exit()
		counted += p.Stats().Losses
	}
	ours, losses := f.ledger.totals(), f.journal.losses(t)
	t.Logf("seqlease: %d issued, %d duplicates, %d losses", ours.issued, ours.duplicates, counted)
	assert.Zero(t, ours.duplicates, "seqlease issued duplicates")
	assert.Len(t, losses, int(counted), "each counted loss is logged once")

	for _, c := range f.controls {
		c.stop()
		theirs := c.ledger.totals()
		t.Logf("INCRBY, WAIT %d: %d issued, %d duplicates", c.waitReplicas, theirs.issued, theirs.duplicates)
		if c == f.plain && plainRepeats {
			assert.Positive(t, theirs.duplicates, "the control must repeat numbers, or the fault was not staged")
		} else {
			assert.Zero(t, theirs.duplicates, "the control must stay unique, or another fault was staged")
		}
	}
	return losses
}
