package compat_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// draws holds a request for each kind of series, by the start of its numbers.
var draws = map[string]string{
	"SO":  "POST /v1/rules/order/next",
	"INV": `POST /v1/rules/invoice/next {"at": "2026-03-31"}`,
	"TX":  "POST /v1/rules/ticket/next",
	"W-":  "POST /v1/rules/hidden/next",
	"V-":  `POST /v1/rules/voucher/next {"vars": {"shop": "a"}}`,
	"NEW": `POST /v1/rules/newcomer/next {"vars": {"id": "TENANT"}}`,
}

// With -program, the services that are replaced are that build's, and run through the first init.
func TestUpgradeUnderLoad(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t)
	loadRedis(t, server, fixture(latest, "redis.json"))
	// The release had stopped one counter, which init would name. Its operator mends that first.
	server.Do("SET", "shop:n:ST", "5")
	server.Do("HDEL", "{shop:n:ST}:guard", "refused")
	upgrade(t, environment(latest, server))
}

// upgrade follows the changelog: init, a rolling deploy, and init again.
func upgrade(t *testing.T, env []string) {
	today := harness.Seqlease(t, env...)
	old := today
	if *program != "" {
		old = harness.Other(t, *program, env...)
	} else {
		today.Run("init")
	}
	old.Run("rules put newcomer --pattern NEW{var:id}-{serial:8}")
	fleet := harness.StartFleet(t, []harness.Command{old, old}, slices.Collect(maps.Values(draws))...)
	for _, number := range issuedBefore(t) {
		fleet.AddText(number)
	}

	today.Run("init")
	fleet.Work()
	fleet.Roll(today)
	today.Run("init")
	fleet.Work()
	for prefix := range draws {
		fleet.AwaitMore(prefix, 20)
	}

	assert.Empty(t, fleet.Stop(), "no call may fail")
	t.Logf("%+v", fleet.Totals())
	assert.Zero(t, fleet.Totals().Duplicates)
	invoices := fleet.TotalsOf("INV").Issued
	assert.Equal(t, fmt.Sprintf("INV/25-26/%05d", invoices+1), today.Run("next invoice --at 2026-03-31"), "an ordered series has no gap")
	assert.Contains(t, today.Run("rules history voucher --json"), `"bo"`)
	kept, err := today.Serve().Send(`POST /v1/rules/order/next {"count": 2}`, "Idempotency-Key: order-8412")
	require.NoError(t, err)
	assert.JSONEq(t, `{"numbers": ["SO00000028", "SO00000029"]}`, kept.Body)
}

// issuedBefore returns the numbers that the release's commands printed as it made the fixtures.
func issuedBefore(t *testing.T) (numbers []string) {
	var answers []answer
	readJSON(t, fixture(latest, "store.answers.json"), &answers)
	for _, a := range answers {
		if strings.HasPrefix(a.Step, "seqlease next") {
			numbers = append(numbers, a.Lines...)
		}
	}
	require.NotEmpty(t, numbers)
	return numbers
}
