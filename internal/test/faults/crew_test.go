package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/mna/redisc"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/rules"
)

const (
	crewSize = 4
	// drawsPerSecond is low, so that many crews fit on a busy machine. A test that waits for a lease asks for more.
	drawsPerSecond = 40
	// leaseSize is fixed and small, because an adaptive lease would outlast the fault and never meet it.
	leaseSize = 25
	// patience is the timeout where none is staged, so that a busy machine adds no fault of its own.
	patience = 30 * time.Second
	// slot is the Cluster slot of the controls and of each crew's first counter, so that they meet the same faults.
	slot = 1000
)

// A kind is what the processes of one crew run.
type kind struct {
	name              string
	connect           connect
	ledger, highWater bool
	// narrow crews draw from many counters of four digits.
	narrow bool
}

var defaults = kind{name: "defaults", connect: overRedigo}

// dayStart keeps the day from ending during a test.
var dayStart = time.Now().UTC().Add(12 * time.Hour).Format("15:04")

// A crew is the processes that share one set of counters.
type crew struct {
	kind
	t        *testing.T
	settings worker.Settings
	keys     []string // by tenant
	// processes holds the running ones, and ended those that they replaced.
	processes, ended group
}

// newCrew returns a crew with counters of its own and no process yet. Its rule is daily, so its keys expire.
func newCrew(t *testing.T, k kind, shared worker.Settings) *crew {
	t.Helper()
	c := &crew{kind: k, t: t, settings: shared}
	s, dir, width := &c.settings, t.TempDir(), 10
	s.Record, s.Log = worker.Record(filepath.Join(dir, "record")), filepath.Join(dir, "log")
	s.Tenants, s.Rule.Lease.Size = 1, leaseSize
	s.HighWater = s.HighWater || k.highWater
	if k.narrow {
		width, s.Tenants, s.Rule.Lease.Size, s.PerSecond = 4, 25, 5, s.PerSecond/2
	}
	if k.ledger {
		s.Rule.LossSkip = 1 // hides nothing, so the ledger alone must keep the numbers unique
	}
	s.Rule.Pattern = fmt.Sprintf("SO{date:yyyyMMdd}-{var:tenant}-{serial:%d}", width)
	s.Rule.Zone, s.Rule.DayStart = "UTC", dayStart

	// Fleets share the ledgers, so the prefix is random.
	for rest := c.keyOf(0, "x")[1:]; redisc.Slot(s.KeyPrefix+rest) != slot || s.KeyPrefix == ""; {
		s.KeyPrefix = fmt.Sprintf("%x:", rand.Uint64())
	}
	for tenant := range s.Tenants {
		c.keys = append(c.keys, c.keyOf(tenant, s.KeyPrefix))
	}
	return c
}

func (c *crew) keyOf(tenant int64, prefix string) string {
	compiled, err := rules.CompileAll(map[string]rules.Spec{worker.RuleID: c.settings.Rule}, rules.Defaults{KeyPrefix: prefix})
	require.NoError(c.t, err)
	stamp, err := compiled[worker.RuleID].Stamp(time.Now(), worker.Tenant(tenant))
	require.NoError(c.t, err)
	return stamp.Counter().Key
}

// start starts the process at an index, in place of one that has exited, with any changes to its settings.
func (c *crew) start(i int, changes ...func(*worker.Settings)) *process {
	c.t.Helper()
	settings := c.settings
	for _, change := range changes {
		change(&settings)
	}
	p := startToday(c.t, settings, c.connect, i)
	p.name = fmt.Sprintf("process %d of %q", i, c.name)
	if i == len(c.processes) {
		c.processes = append(c.processes, p)
	} else {
		c.ended, c.processes[i] = append(c.ended, c.processes[i]), p
	}
	return p
}

func (c *crew) totals() worker.Totals {
	sum, err := c.settings.Record.Totals()
	require.NoError(c.t, err)
	return sum
}

type lossRecord struct {
	Level, Key, Sign           string
	Counter, Evidence, Skipped int64
}

// losses returns the losses in the crew's log. Call it once every process has exited.
func (c *crew) losses() []lossRecord {
	text, err := os.ReadFile(c.settings.Log)
	require.NoError(c.t, err)
	return lossesIn(c.t, text)
}

func lossesIn(t *testing.T, log []byte) (records []lossRecord) {
	t.Helper()
	for line := range bytes.Lines(log) {
		var record lossRecord
		require.NoError(t, json.Unmarshal(line, &record))
		if record.Sign != "" {
			records = append(records, record)
		}
	}
	return records
}
