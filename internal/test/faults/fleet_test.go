package faults

import (
	"errors"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SEQLEASE_") && !strings.HasPrefix(name, "SEQLEASE_TEST_") {
			_ = os.Unsetenv(name) // it would override the tests' config files
		}
	}
	harness.Main(m)
}

// A fleet is one crew of each kind on the same Redis, and the control beside them.
type fleet struct {
	t       *testing.T
	site    site
	crews   []*crew
	alone   []*crew // those with no ledger
	control *harness.Control
	// stopped says that the row has called for a stop.
	stopped bool
}

func startStandalone(t *testing.T, kinds []kind, config ...string) (*redistest.Server, *fleet) {
	t.Helper()
	server := redistest.Start(t, config...)
	return server, startFleet(t, kinds, site{Connection: leaser.Connection{URL: server.URL(), Timeout: patience}})
}

// startFleet returns once the first half of each crew's tenants have drawn. The rest are first seen by work.
func startFleet(t *testing.T, kinds []kind, at site) *fleet {
	t.Helper()
	f := &fleet{t: t, site: at}
	for _, k := range kinds {
		c := newCrew(t, k, at)
		if f.crews = append(f.crews, c); k.newLedger == nil {
			f.alone = append(f.alone, c)
		}
	}
	f.control = harness.StartControl(t, &harness.Tally{}, at.Connection, "{"+f.key()+"}:plain", 0)
	f.each(func(c *crew) { c.issue((c.tenants + 1) / 2) })
	f.control.AwaitLeases(1)
	return f
}

// key returns a counter in the slot of every crew's first.
func (f *fleet) key() string { return f.crews[0].keys[0] }

// each runs a job on all crews side by side, and ends the test if one fails.
func (f *fleet) each(job func(*crew)) {
	f.t.Helper()
	var crews sync.WaitGroup
	for _, c := range f.crews {
		crews.Go(func() { job(c) })
	}
	crews.Wait()
	for _, c := range f.crews {
		assert.Zero(f.t, c.tally.Totals().Duplicates, "%s issued duplicates", c.name)
	}
	if f.t.Failed() {
		f.t.FailNow()
	}
}

// work returns once every tenant of every crew, and the control, has issued from a new lease.
func (f *fleet) work() {
	f.t.Helper()
	f.each(func(c *crew) { c.issue(c.tenants) })
	f.control.AwaitLeases(1)
}

// stops checks what every tenant gets after a fault. A crew with a ledger goes on.
// With none, the first counter must be refused, and all others too unless the fault was partial.
func (f *fleet) stops(partial bool) {
	f.t.Helper()
	f.stopped = true
	f.each(func(c *crew) {
		switch {
		case c.newLedger != nil:
			c.issue(c.tenants)
		case partial:
			assert.NotContains(f.t, c.try(), 0, "%s goes on", c.name)
		default:
			assert.Empty(f.t, c.try(), "%s goes on for these tenants", c.name)
		}
	})
}

// Whether a fault reaches every counter.
const whole, partial = false, true

// recovers gives each stopped crew the least skip that is true, and sees it issue again.
func (f *fleet) recovers() {
	f.t.Helper()
	client, err := redisconn.New(redisconn.Options(f.site.Connection))
	require.NoError(f.t, err)
	defer client.Close()
	value := func(key string) (held int64) {
		redistest.Await(f.t, key+" can be read", func() bool {
			return client.Do(f.t.Context(), key, func(conn *redisconn.Conn) (err error) {
				if held, err = redis.Int64(conn.Do(f.t.Context(), "GET", key)); errors.Is(err, redis.ErrNil) {
					return nil
				}
				return err
			}) == nil
		})
		return held
	}
	for _, c := range f.alone {
		c.recoverWith(c.risen(value))
	}
	f.work()
}

// What the control must do in a fault.
const controlRepeats, controlStaysUnique = true, false

// finish stops everyone and counts the duplicates.
func (f *fleet) finish(repeats bool) {
	t := f.t
	t.Helper()
	for _, c := range f.crews {
		c.stopSteady()
		sum := c.tally.Totals()
		t.Logf("%s: %d issued, %d duplicates, %d refusals", c.name, sum.Issued, sum.Duplicates, c.refusals.Load())
		assert.Zero(t, sum.Duplicates, "%s issued duplicates", c.name)
		if !f.stopped || c.newLedger != nil {
			assert.Zero(t, c.refusals.Load(), "%s stopped with no need", c.name)
		}
	}
	sum := f.control.Stop()
	t.Logf("INCRBY: %d issued, %d duplicates", sum.Issued, sum.Duplicates)
	assert.Equal(t, repeats, sum.Duplicates > 0, "whether the control repeats numbers shows that the right fault was staged")
}
