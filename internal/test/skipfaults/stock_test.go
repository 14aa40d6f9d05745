package skipfaults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// startNarrowCrew starts processes with the default lease and four digits, which draw only when told to.
func startNarrowCrew(t *testing.T, server *redistest.Server, k kind, size int, change func(*settings)) *crew {
	t.Helper()
	k.narrow = true
	c := newCrew(t, k, settings{redis: leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL(), Timeout: patience}}})
	c.settings.rule.Lease = rules.Lease{}
	change(&c.settings)
	for i := range size {
		c.start(i)
	}
	return c
}

func assertUnique(t *testing.T, c *crew) {
	t.Helper()
	c.processes.exit(t)
	sum := c.tally.Totals()
	t.Logf("%s: %d issued, %d duplicates", c.name, sum.Issued, sum.Duplicates)
	assert.Zero(t, sum.Duplicates, c.name)
}

// The process that meets the loss has the lowest floor, and the others' stock is on nobody's record.
func flushUnderNarrowStock(t *testing.T, s setup) {
	for _, k := range s.without(func(k kind) bool { return k.narrow || k.highWater }).kinds {
		server := redistest.Start(t)
		c := startNarrowCrew(t, server, k, 10, func(s *settings) { s.tenants, s.highWater = 1, !k.ledger })
		c.processes.drawInTurn(t, 2)
		server.Do("FLUSHALL")
		c.processes.drawInTurn(t, 50)
		assertUnique(t, c)
	}
}
