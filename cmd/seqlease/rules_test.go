package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (c cli) storedRule(id string) string {
	var entry struct{ Rule json.RawMessage }
	require.NoError(c.t, json.Unmarshal([]byte(c.ok("rules get --json "+id)), &entry))
	return string(entry.Rule)
}

func TestEveryRuleFieldPassesThroughFlagsExportAndImport(t *testing.T) {
	c, server := withRedis(t)
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "sixteen bytes or more")
	c.ok("rules put r --pattern X{fy:yy}Q{quarter}{var:site:2}{serial:4} --reset quarter --year-start 04-06 --end 0900 --scramble --scope tenant " +
		"--var-values site=SH,BJ --var-form tenant=[a-z]{2,8}")
	c.ok("rules put r --name n --var-values site=SH")
	const want = `{"pattern":"X{fy:yy}Q{quarter}{var:site:2}{serial:4}","name":"n","reset":"quarter","year_start":4,"year_start_day":6,"end":900,"scramble":true,` +
		`"scope":["tenant"],"vars":{"site":{"values":["SH"]},"tenant":{"form":"[a-z]{2,8}"}}}`
	assert.JSONEq(t, want, c.storedRule("r"))
	for _, export := range []string{"rules export", "rules export --json"} {
		path := filepath.Join(t.TempDir(), "rules")
		require.NoError(t, os.WriteFile(path, []byte(c.ok(export)), 0o600))
		server.Do("FLUSHALL")
		c.ok("rules import " + path)
		assert.JSONEq(t, want, c.storedRule("r"))
	}
	c.ok("rules put r --var-values site= --var-form tenant=")
	assert.NotContains(t, c.storedRule("r"), "vars")
	c.fails(exitUsage, "rules put r --year-start 31-03", "is not a month")
	c.fails(exitUsage, "rules put r --var-values site", "then = and its limit")
}

func TestRulesPutWarnsAndHistoryTellsWho(t *testing.T) {
	c, server := withRedis(t)
	code, _, stderr := c.run("rules put r --pattern Y%Y%m{serial:4} --by ann")
	assert.Zero(t, code)
	assert.Regexp(t, `^warning: .*\{date:yyyy`, stderr)
	c.ok("rules put r --lease-size 5 --by bo\x1b[2J")
	assert.Regexp(t, `Z +"bo\\x1b\[2J" +updated +\w+ +\S+ +lease\n\S+ +ann +created`, c.ok("rules history r"))
	c.fails(exitUsage, "rules history nope", "unknown rule")

	server.Do("HSET", "seqlease:rules", "r", "{oops")
	for _, line := range []string{"rules put r --name n", "rules put r --pattern Y%Y%m{serial:4}", "rules delete r"} {
		c.fails(exitUsage, line, "naming its revision")
	}
}

func TestTheHistoryOfAFileRuleSaysWhyItIsEmpty(t *testing.T) {
	c, _ := withRedis(t)
	code, _, stderr := c.run("rules history order")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "is in the config file")
}
