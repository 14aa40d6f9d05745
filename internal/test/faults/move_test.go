//go:build faults

package faults

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

const movingConfig = `max_wait: 200ms
rules:
  order: {pattern: "SO{serial:8}", lease: {size: 20}}
  invoice: {pattern: "INV{serial:8}", ordered: true}
  tenant: {pattern: "T{var:id}-{serial:5}"}
`

// moveUnderLoad has carry fill a new server while services draw, and then restarts them on it one by one.
// Tenants first appear all along, so counters are born while both servers are in use.
func moveUnderLoad(t *testing.T, carry func(from, to harness.Command, url string)) harness.Totals {
	t.Parallel()
	url := redistest.Start(t).URL()
	from := harness.Seqlease(t, "SEQLEASE_CONFIG="+harness.File(t, movingConfig), "SEQLEASE_REDIS_URL="+redistest.Start(t).URL())
	to := from.With("SEQLEASE_REDIS_URL=" + url)
	from.Run("init")
	from.Run("rules put stored --pattern ST{serial:8}")
	fleet := harness.StartFleet(t, []harness.Command{from, from, from, from},
		"POST /v1/rules/order/next", "POST /v1/rules/invoice/next", "POST /v1/rules/stored/next", `POST /v1/rules/tenant/next {"vars": {"id": "TENANT"}}`)
	fleet.AwaitMore("INV", 200)

	carry(from, to, url)
	fleet.Work()
	fleet.Roll(to)
	for _, prefix := range []string{"SO", "INV", "ST", "T"} {
		fleet.AwaitMore(prefix, 100)
	}
	fleet.Stop()
	t.Logf("%+v", fleet.Totals())
	return fleet.Totals()
}

func TestMoveUnderLoadRepeatsNothing(t *testing.T) {
	totals := moveUnderLoad(t, func(from, _ harness.Command, url string) {
		from.Run("move --dry-run --to " + url)
		from.Run("move --to " + url)
	})
	assert.Zero(t, totals.Duplicates)
}

func TestCopyUnderLoadRepeatsNumbers(t *testing.T) {
	totals := moveUnderLoad(t, func(from, to harness.Command, _ string) {
		backup := filepath.Join(t.TempDir(), "backup.json")
		from.Run("backup " + backup)
		to.Run("init")
		to.Run("restore --skip 0 " + backup)
	})
	assert.Positive(t, totals.Duplicates, "the control must repeat numbers, or the load does not test the move")
}
