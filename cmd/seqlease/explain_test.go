package main

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/explain"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

func TestExplain(t *testing.T) {
	c, _ := withRedis(t)
	c.ok("next zone --var site=SH")
	assert.Regexp(t, `(?s)number +WZ-SH-0001\nrule +zone\n.*var site +SH\nserial +1\ncounter key +seqlease:n:WZ-SH-\nstatus +passed\n`, c.ok("explain wz-sh-0001."))
	assert.Contains(t, c.ok("explain WZ-SH-0002 --rule zone"), "never leased")
	c.fails(exitUsage, "explain nonsense", "no rule prints it")
	c.fails(exitUsage, "explain WZ-SH-0001 --rule order", `for rule "order"`)
	c.fails(exitUsage, "explain WZ-SH-0001 --var tenant", "write name=value")

	t.Setenv("SEQLEASE_LEDGER_URL", redistest.Start(t).URL())
	c.ok("ledger init")
	c.ok("next zone --var site=SH -n 2")
	var x explain.Explanation
	require.NoError(t, json.Unmarshal([]byte(c.ok("explain WZ-SH-0003 --json")), &x))
	require.Equal(t, explain.Leased, x.Status)
	assert.Equal(t, []int64{2, 3}, []int64{x.Lease.First, x.Lease.Last})
	assert.NotEmpty(t, x.Lease.Holder)
	assert.Contains(t, c.ok("explain WZ-SH-0001"), "older than the ledger")
}
