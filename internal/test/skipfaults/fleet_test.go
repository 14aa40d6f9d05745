package skipfaults

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

// A verdict is what the fault table says of a fault with no ledger. With one it is always safe.
type verdict int

const (
	// withinTheSkip holds only if the skip is wide enough, so narrow crews with no ledger stay out.
	withinTheSkip verdict = iota
	safe
	// repeats is staged with no steady load, so that the crews' duplicates can be compared.
	repeats
)

// A setup is the kinds of crew, the settings that they share, and what is expected of them.
type setup struct {
	kinds        []kind
	verdict      verdict
	waitReplicas int
	lossSkip     int64
	highWater    bool
}

func (s setup) expecting(v verdict) setup {
	s.verdict = v
	return s
}

func (s setup) without(unwanted func(kind) bool) setup {
	s.kinds = slices.DeleteFunc(slices.Clone(s.kinds), unwanted)
	return s
}

func hasLedger(k kind) bool { return k.ledger }

// A fleet is one crew of each kind on the same Redis, and the controls beside them.
type fleet struct {
	setup
	t        *testing.T
	crews    []*crew
	plain    *harness.Control
	controls []*harness.Control // plain, then one that sends WAIT if the processes do
}

func startStandalone(t *testing.T, s setup, config ...string) (*redistest.Server, *fleet) {
	t.Helper()
	server := redistest.Start(t, config...)
	return server, startFleet(t, leaser.Connection{URL: server.URL(), Timeout: patience}, s)
}

// startFleet returns once everyone has drawn.
func startFleet(t *testing.T, connection leaser.Connection, s setup) *fleet {
	t.Helper()
	f := &fleet{t: t, setup: s.without(func(k kind) bool {
		return k.narrow && !k.ledger && s.verdict != safe || k.highWater && (s.highWater || s.verdict == repeats)
	})}
	shared := settings{redis: leaser.RedisOptions{Connection: connection}}
	shared.rule.LossSkip = s.lossSkip
	shared.redis.WaitReplicas, shared.highWater = s.waitReplicas, s.highWater
	if s.verdict != repeats {
		shared.perSecond = drawsPerSecond
	}
	for _, k := range f.kinds {
		c := newCrew(t, k, shared)
		for i := range crewSize {
			c.start(i)
		}
		f.crews = append(f.crews, c)
	}
	f.plain = harness.StartControl(t, &harness.Tally{}, connection, "{"+f.key()+"}:plain", 0)
	f.controls = []*harness.Control{f.plain}
	if s.waitReplicas > 0 {
		f.controls = append(f.controls, harness.StartControl(t, &harness.Tally{}, connection, "{"+f.key()+"}:waiting", s.waitReplicas))
	}
	f.awaitProgress()
	return f
}

// key returns the counter of the first crew, which has the defaults.
func (f *fleet) key() string { return f.crews[0].keys[0] }

// firstKeys returns each crew's first counter.
func (f *fleet) firstKeys() (keys []string) {
	for _, c := range f.crews {
		keys = append(keys, c.keys[0])
	}
	return keys
}

// at returns one process of each crew.
func (f *fleet) at(i int) (g group) {
	for _, c := range f.crews {
		g = append(g, c.processes[i])
	}
	return g
}

func (f *fleet) everyone() (g group) {
	for _, c := range f.crews {
		g = append(g, c.processes...)
	}
	return g
}

// restart replaces one process of each crew with one that knows nothing and is not held.
func (f *fleet) restart(i int, changes ...func(*settings)) group {
	f.t.Helper()
	f.at(i).exit(f.t) // in a fault its hand-back may fail
	for _, c := range f.crews {
		c.start(i, changes...)
	}
	return f.at(i)
}

func (f *fleet) restartAll() {
	f.t.Helper()
	f.everyone().exit(f.t)
	for i := range crewSize {
		f.restart(i)
	}
}

func (f *fleet) hold()    { f.everyone().hold(f.t) }
func (f *fleet) release() { f.everyone().release(f.t) }

// awaitProgress waits until every process and control has leased and drawn again.
func (f *fleet) awaitProgress() {
	f.t.Helper()
	if f.verdict == repeats {
		for _, c := range f.crews {
			c.processes.drawInTurn(f.t, 2*c.settings.rule.Lease.Size)
		}
	} else {
		f.everyone().drawFresh(f.t)
	}
	for _, c := range f.controls {
		c.AwaitLeases(1)
	}
}

// What the plain control must do in a fault.
const controlRepeats, controlStaysUnique = true, false

// finish lets everyone lease again, stops them and counts the duplicates.
func (f *fleet) finish(plainRepeats bool) {
	t := f.t
	t.Helper()
	f.release()
	f.awaitProgress()
	f.everyone().exit(t)

	for _, c := range f.crews {
		require.NotEmpty(t, c.ended, "a process must restart along the way")
		var counted int64
		for _, p := range slices.Concat(c.processes, c.ended).exit(t) {
			counted += p.Stats().Losses
		}
		sum := c.tally.Totals()
		t.Logf("%s: %d issued, %d duplicates, %d losses", c.name, sum.Issued, sum.Duplicates, counted)
		assert.Len(t, c.losses(), int(counted), "%s: each counted loss is logged once", c.name)
		if f.verdict == repeats && !c.ledger {
			assert.Positive(t, sum.Duplicates, "%s: the table says that numbers repeat here", c.name)
		} else {
			assert.Zero(t, sum.Duplicates, "%s issued duplicates", c.name)
		}
	}

	for _, c := range f.controls {
		sum := c.Stop()
		t.Logf("INCRBY, WAIT %d: %d issued, %d duplicates", c.WaitReplicas, sum.Issued, sum.Duplicates)
		if c == f.plain && plainRepeats {
			assert.Positive(t, sum.Duplicates, "the control must repeat numbers, or the fault was not staged")
		} else {
			assert.Zero(t, sum.Duplicates, "the control must stay unique, or another fault was staged")
		}
	}
}

// assertLosses checks, after finish, that each counter's loss was reported that many times.
func (f *fleet) assertLosses(count int) {
	f.t.Helper()
	for _, c := range f.crews {
		assert.Len(f.t, c.losses(), count*len(c.keys), c.name)
	}
}

// assertSigns checks, after finish, that a new replication id was seen. A ledger has no use for that sign.
func (f *fleet) assertSigns() {
	f.t.Helper()
	for _, c := range f.crews {
		if !c.ledger {
			assert.NotEmpty(f.t, c.losses(), c.name)
		}
	}
}

// counters reads each crew's first counter.
func (f *fleet) counters(server *redistest.Server) (values []int64) {
	for _, key := range f.firstKeys() {
		values = append(values, server.Int("GET", key))
	}
	return values
}
