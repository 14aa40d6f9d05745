package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/rules/store"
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
	for _, line := range []string{"rules put r --name n", "rules put r --pattern Y%Y%m{serial:4}", "rules delete r", "rules put other --pattern O{serial:4}"} {
		c.fails(exitUsage, line, "naming its revision")
	}
}

func TestTheReleaseReadsAndEditsWhatTodayStores(t *testing.T) {
	c, _ := withRedis(t)
	t.Setenv("SEQLEASE_CONFIG", "")
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "sixteen bytes or more")
	release := func(line string) (string, error) {
		out, err := exec.CommandContext(t.Context(), compat.Command(t), append(strings.Fields(line), "--redis", c.url)...).CombinedOutput()
		return string(out), err
	}
	for id, flags := range map[string]string{
		"end": "E{serial:4} --end 500", "scramble": "S{serial:4} --scramble", "scope": "T{serial:4} --scope tenant", "base": "B{serial:4:base32}",
		"vars": "V{var:a}-{serial:4} --var-values a=x", "day": "D{fy:yy}{serial:4} --year-start 04-06", "quarter": "Q{date:yyMM}{serial:4} --reset quarter",
	} {
		c.ok("rules put " + id + " --pattern " + flags)
		for _, line := range []string{"next " + id, "rules put " + id + " --pattern Z{serial:4}"} {
			out, err := release(line)
			require.Error(t, err, line)
			assert.Contains(t, out, "upgrade this one", line)
		}
	}
	out, _ := release("rules put rival --pattern S1{serial:3}")
	assert.Contains(t, out, "can both print", "it keeps clear of rules that it cannot use")

	c.ok("rules put plain --pattern P{serial:4} --by ann")
	for _, line := range []string{"next plain", "rules put plain --name old", "rules delete scramble"} {
		out, err := release(line)
		require.NoError(t, err, out)
	}
	c.ok("rules put plain --name new --by bo")
	var history store.History
	require.NoError(t, json.Unmarshal([]byte(c.ok("rules history plain --json")), &history))
	require.Len(t, history.Edits, 3)
	assert.Equal(t, []string{"bo", "old", "ann"}, []string{history.Edits[0].By, history.Edits[1].Rule.Name, history.Edits[2].By})
	assert.Equal(t, store.Unrecorded, history.Edits[1].Action)
	assert.Equal(t, "P0002\n", c.ok("next plain"))

	// The release rewrote this history when it deleted the rule.
	c.fails(exitUsage, "rules put scramble --pattern S{serial:4}", "another version of itself")
	c.ok("rules put scramble --pattern S{serial:4} --scramble")
}

func TestTheHistoryOfAFileRuleSaysWhyItIsEmpty(t *testing.T) {
	c, _ := withRedis(t)
	code, _, stderr := c.run("rules history order")
	assert.Zero(t, code)
	assert.Contains(t, stderr, "is in the config file")
}
