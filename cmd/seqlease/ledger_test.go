package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser/ledger"
)

func TestLedgerInitAdoptsAndClaimsAccounts(t *testing.T) {
	c, server := withRedis(t)
	const next, key = "next --pattern L-{serial:6}", "seqlease:n:L-"
	t.Setenv("SEQLEASE_LEDGER_URL", "")
	c.ok("init")
	c.ok(next + " -n 41")
	c.ok("next --pattern broken{serial:1}")
	server.Do("SET", "seqlease:n:broken", "text")
	c.fails(exitUsage, "ledger init", "there is no ledger")

	t.Setenv("SEQLEASE_LEDGER_URL", redistest.Start(t).URL())
	c.fails(exitUnavailable, next, "seqlease init")
	c.fails(exitUsage, "ledger init --print", "PostgreSQL or MySQL")
	status, _, complaint := c.run("ledger init")
	assert.Equal(t, exitRefused, status)
	assert.Contains(t, complaint, `"seqlease:n:broken"`)
	server.Do("SET", "seqlease:n:broken", "1")
	assert.Contains(t, c.ok("ledger init"), "The ledger is ready, and processes without it are refused. Counters: 2.")

	server.Do("FLUSHALL")
	assert.Equal(t, "L-000042\n", c.ok(next))
	c.ok("counters advance " + key + " --to 100")
	server.Do("FLUSHALL")
	assert.Equal(t, "L-000101\n", c.ok(next))
	assert.Regexp(t, `(?s)\n1 +41 +closed .*\n42 +42 +claimed +\S+:\d+ .*\n43 +100 +closed .*\n101 +101 +claimed`, c.ok("ledger claims "+key))

	var page ledger.Statement
	require.NoError(t, json.Unmarshal([]byte(c.ok("ledger claims --json --after 41 --limit 2 "+key)), &page))
	assert.Len(t, page.Spans, 2)
	assert.EqualValues(t, 100, page.Next)
	_, _, stderr := c.run("ledger claims --limit 1 " + key)
	assert.Contains(t, stderr, "--after 41")
	c.fails(exitUsage, "ledger claims L-", "counters list")
	c.fails(exitUsage, "ledger claims --limit 5000 "+key, "limit")
}

func TestLedgerErrorsHoldNoPassword(t *testing.T) {
	c, _ := withRedis(t)
	for scheme, table := range map[string]string{"postgres": "bytea", "mysql": "InnoDB"} {
		url := scheme + "://app:s3cret@127.0.0.1:" + redistest.FreePort(t) + "/shop"
		assert.Contains(t, c.ok("ledger init --print --ledger "+url), table, "printing needs no server")
		c.fails(exitUnavailable, "ledger init --ledger "+url, "the ledger (")
		c.fails(exitUsage, "ledger init --ledger "+scheme+"://app:s3cret/@db/shop", "percent-encode")
	}
}

func TestDemoShowsATotalLoss(t *testing.T) {
	assert.Regexp(t, `Redis alone +INV-001 INV-002 INV-003 +stops; recover --skip 100 +INV-101 INV-102 INV-103 +0 repeated
with a ledger +INV-001 INV-002 INV-003 +goes on +INV-004 INV-005 INV-006 +0 repeated
plain INCRBY +INV-001 INV-002 INV-003 +starts again +INV-001 INV-002 INV-003 +3 repeated`, newCLI(t, "").ok("demo -n 100"))
}
