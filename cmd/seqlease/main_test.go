package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

const register = "{seqlease:n:}:register"

// cli runs the command in this process, with the example config, against one Redis.
type cli struct {
	t   *testing.T
	url string
}

func newCLI(t *testing.T, url string) cli {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SEQLEASE_") && !strings.HasPrefix(name, "SEQLEASE_TEST_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("SEQLEASE_CONFIG", "../../seqlease.example.yaml")
	return cli{t: t, url: url}
}

func withRedis(t *testing.T) (cli, *redistest.Server) {
	server := redistest.Start(t)
	c := newCLI(t, server.URL())
	c.ok("init --config " + os.DevNull)
	return c, server
}

func (c cli) run(line string) (code int, stdout, stderr string) {
	var out, errs bytes.Buffer
	args := strings.Fields(line)
	if c.url != "" {
		args = append(args, "--redis", c.url)
	}
	code = run(c.t.Context(), args, &out, &errs)
	return code, out.String(), errs.String()
}

func (c cli) ok(line string) string {
	c.t.Helper()
	code, stdout, stderr := c.run(line)
	require.Zero(c.t, code, "%s: %s", line, stderr)
	return stdout
}

func (c cli) fails(want int, line, message string) {
	c.t.Helper()
	code, stdout, stderr := c.run(line)
	assert.Equal(c.t, want, code, "%s: %s", line, stderr)
	assert.Contains(c.t, stderr, message, line)
	assert.Empty(c.t, stdout, line)
	assert.NotContains(c.t, stderr, "s3cret")
}

func TestNextPrintsConsecutiveNumbersAndNothingElse(t *testing.T) {
	c, _ := withRedis(t)
	assert.Equal(t, "WZ-SH-0001\n", c.ok("next zone --var site=SH"))
	assert.Equal(t, "WZ-SH-0002\nWZ-SH-0003\n", c.ok("next zone -n 2 --var site=SH"))
	assert.Equal(t, "WZ-SH-0004\n", c.ok("next --pattern WZ-{var:a}-{serial:4} --var a=SH"))
	c.fails(exitRefused, "next zone -n 9996 --var site=SH", "exhausted")
	c.fails(exitUsage, "next order --at 2020-01-01", "period expired")
	c.fails(exitUsage, "next --pattern WZ-SH-{serial:4}", "can both print WZ-SH-0001")
	c.fails(exitUsage, "next zone", `invalid variable "site"`)
	c.fails(exitUsage, "next zone --var site=SH -n 0", "invalid count")
	c.fails(exitUsage, "next nope", "unknown rule")
	assert.Equal(t, "WZ-SH-0005\n", c.ok("next zone --var site=SH"))

	c.ok("rules put old --pattern L{date:yyyyMMdd}-{serial:2} --reset never")
	assert.Equal(t, "L20150520-01\n", c.ok("next old --at 2015-05-20"))
	assert.Len(t, strings.Fields(c.ok("next old -n 010")), 10)
	c.ok("rules delete old")
	c.fails(exitUsage, "next --pattern L{date:yyyyMMdd}-{serial:2}", `"old" has had that pattern`)
}

func TestFileRuleThatOverlapsAStoredOneIsRefused(t *testing.T) {
	c, server := withRedis(t)
	server.Do("HSET", "seqlease:rules", "order", "prefix:SO,time:YYYYMMDD,seq:seq_so,seq_len:6")
	server.Do("SET", "seq_so", "7") // the older system has drawn from it
	c.run("init")
	c.fails(exitUsage, "next order", "can both print")
	_, stdout, _ := c.run("doctor")
	assert.Regexp(t, `RISK +rules .*can both print`, stdout)
}

func TestExitCodesTellBadUsageFromAnAbsentRedis(t *testing.T) {
	c := newCLI(t, "redis://:s3cret@127.0.0.1:"+redistest.FreePort(t))
	for _, line := range []string{"next order", "next stored", "rules list", "counters list", "doctor", "serve --listen 127.0.0.1:0", "demo", "tune"} {
		c.fails(exitUnavailable, line, "unavailable")
	}
	// It passes the guard, and stops at the absent Redis before it listens.
	c.fails(exitUnavailable, "serve --listen :0 --no-auth", "unavailable")
	for line, message := range map[string]string{
		"doctor redis://:s3cret@127.0.0.1": "unknown command",
		"nxet":                             "Did you mean",
		"rules lsit":                       "unknown command",
		"next":                             "give either RULE or --pattern",
		"next order --pattern A":           "give either RULE or --pattern",
		"next zone site=SH":                "write --var name=value",
		"ledger init":                      "such as postgres://127.0.0.1/shop",
		"next order --bogus":               "unknown flag",
		"next order --var site":            "write name=value",
		"next order --at yesterday":        "write 2026-03-31",
		"next --pattern A{serial}":         "position 2",
		"next order --config missing.yml":  "missing.yml",
		"counters advance k":               `"to" not set`,
		"counters advance k --to -1":       "whole number",
		"serve --listen :0":                "set SEQLEASE_TOKEN",
		"serve --listen nonsense":          "--listen",
		"tune --rate 0":                    "--rate must be",
		"tune --processes 0":               "--processes must be",
		"tune --rtt 2":                     "missing unit",
	} {
		c.fails(exitUsage, line, message)
	}
	newCLI(t, "redis://:s3cret/@127.0.0.1").fails(exitUsage, "next order", "percent-encode")
	newCLI(t, "redis://:s3cret@"+redistest.Start(t, "requirepass other").Addr).fails(exitUnavailable, "next order", "WRONGPASS")
}

func TestPreviewAndParseNeedNoRedis(t *testing.T) {
	c := newCLI(t, "redis://127.0.0.1:"+redistest.FreePort(t))
	assert.Regexp(t, `sample +INV/25-26/00001\ncounter key +seqlease:n:INV/25-26/\ncapacity +99999\nreset +year\nnext reset +2026-04-01T00:00:00`,
		c.ok("preview invoice --at 2026-03-31"))
	assert.JSONEq(t, `{"vars":{"site":"SH"},"serial":124}`, c.ok("parse zone WZ-SH-0124 --json"))
	assert.Contains(t, c.ok("parse order SO20150520000124"), "2015-05-20")
	c.fails(exitUsage, "parse payment 926120000000100", "check digits")
}

func TestRulesCommands(t *testing.T) {
	c, server := withRedis(t)
	var entry struct {
		Revision string
		Rule     json.RawMessage
	}
	require.NoError(t, json.Unmarshal([]byte(c.ok("rules put 销售 --pattern X{serial:4} --start 0100 --lease-min 5 --retain 30d --json")), &entry))
	stale := entry.Revision
	require.NoError(t, json.Unmarshal([]byte(c.ok("rules put 销售 --lease-size 7 --retain 0 --json --revision "+stale)), &entry))
	assert.JSONEq(t, `{"pattern":"X{serial:4}","start":100,"lease":{"size":7}}`, string(entry.Rule))
	c.fails(exitRefused, "rules put 销售 --name x --revision "+stale, "edit conflict")
	c.ok("next 销售")
	c.fails(exitUsage, "rules put 销售 --key moved", "can both print X0100")
	c.fails(exitRefused, "rules put order --name x", "in the config file")
	assert.Contains(t, c.ok("rules get 销售"), "start: 100")

	for _, flag := range []string{"", "--json"} {
		exported, file := c.ok("rules export "+flag), filepath.Join(t.TempDir(), "rules")
		require.NoError(t, os.WriteFile(file, []byte(exported), 0o600))
		c.ok("rules delete 销售")
		c.fails(exitUsage, "rules get 销售", "unknown rule")
		c.ok("rules import " + file)
		assert.Equal(t, exported, c.ok("rules export "+flag))
	}

	server.Do("HSET", "seqlease:rules", "bad\x1b[2J", "new test somaster")
	listing := c.ok("rules list")
	assert.Regexp(t, `(?s)"bad\\x1b\[2J" +\w+ +BROKEN.*order +config file +day.*销售`, listing)
	assert.NotContains(t, listing, "\x1b")
	code, _, stderr := c.run("rules export")
	assert.Equal(t, exitRefused, code, stderr)
}

func TestCountersCommands(t *testing.T) {
	c, server := withRedis(t)
	const key = "seqlease:n:WZ-SH-"
	c.fails(exitUsage, "counters show "+key, "no such counter")
	c.ok("counters advance " + key + " --to 0123")
	c.ok("counters advance " + key + " --to 50")
	assert.Equal(t, "WZ-SH-0124\n", c.ok("next zone --var site=SH"))
	c.ok("next zone --var site=junk")
	server.Do("SET", "seqlease:n:WZ-junk-", "x")
	assert.Regexp(t, `WZ-SH- +124 +1.2% +never +ok\n.*junk.*bad counter`, c.ok("counters list"))
	assert.JSONEq(t, `[]`, c.ok("counters list other --json"))

	c.ok("rules put strict --pattern S{serial:4} --on-loss refuse")
	c.ok("next strict -n 5")
	server.Do("DEL", "seqlease:n:S")
	c.fails(exitRefused, "next strict", "seqlease recover")
	assert.Regexp(t, `highest leased +5\n(?s).*refused`, c.ok("counters show seqlease:n:S"))
	c.fails(exitUsage, "counters advance seqlease:n:S --to 5", "records leave out the stock")
	c.ok("counters advance seqlease:n:S --to 5 --skip 0")
	assert.Equal(t, "S0006\n", c.ok("next strict"))
}

func TestDoctorExitsNonZeroOnARisk(t *testing.T) {
	c, server := withRedis(t)
	assert.Regexp(t, `note +crash .*stop until seqlease recover`, c.ok("doctor"))
	t.Setenv("SEQLEASE_CONFIG", tempFile(t, "on_loss: skip"))
	code, stdout, _ := c.run("doctor")
	assert.Equal(t, exitRefused, code)
	assert.Regexp(t, `RISK +crash .*\n +fix: set appendonly yes`, stdout)
	c.ok("doctor --high-water")
	server.Do("CONFIG", "SET", "appendonly", "yes")
	server.Do("CONFIG", "SET", "appendfsync", "always")
	assert.Contains(t, c.ok("doctor --json"), "survives a crash")
}

func TestDemoAndTuneRemoveTheirKeys(t *testing.T) {
	c, server := withRedis(t)
	svg := filepath.Join(t.TempDir(), "tuning.svg")
	assert.Contains(t, c.ok("demo -n 5000"), "all 5000 are distinct")
	assert.Contains(t, c.ok("tune order --rate 100 --processes 2 --trial 10ms --svg "+svg), "Recommended")
	assert.FileExists(t, svg)
	assert.Positive(t, server.Calls("incrby"))
	assert.Equal(t, register, server.Do("KEYS", "*"))
}

func TestWithoutRedis(t *testing.T) {
	c := newCLI(t, "")
	assert.Regexp(t, `(?s)all 5000 are distinct.*alone.*recover.*INV-101.* 0 repeated.*ledger.*INV-004.* 0 repeated.*INCRBY.* 3 repeated`, c.ok("demo -n 5000"))
	assert.Contains(t, c.ok("--version"), "seqlease version")
	assert.Contains(t, c.ok("completion bash"), "complete")
	assert.Contains(t, c.ok("__complete next o"), "order")
	c.fails(exitUsage, "tune invoice", "holds no stock")
}
