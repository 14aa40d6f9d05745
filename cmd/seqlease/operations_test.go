package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func tempFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAdvanceShowsWhatIsLeftAndGuardsAgainstSlips(t *testing.T) {
	c, server := withRedis(t)
	const key = "seqlease:n:WZ-SH-"
	c.fails(exitRefused, "counters advance "+key+" --to 50000", "ends at 9999")
	assert.Regexp(t, `left +4999 of 9999`, c.ok("counters advance "+key+" --to 5000 --dry-run"))
	c.fails(exitRefused, "counters advance --file "+tempFile(t, "seqlease:n:WZ-BJ-,7\n"+key+",50000"), "no counter was changed")
	c.fails(exitUsage, "counters advance --file "+tempFile(t, key+" 7"), "line 1")
	c.fails(exitUsage, "counters advance --stopped", "needs --skip")
	c.fails(exitUsage, "counters advance --file "+tempFile(t, key+",7\nTotal,7"), "line 2")
	assert.Equal(t, register, server.Do("KEYS", "*"))

	assert.Regexp(t, `WZ-BJ- +new +17 +9982 of 9999`, c.ok("counters advance --skip 10 --file "+tempFile(t, "key,max\nseqlease:n:WZ-BJ-,7\n")))
	assert.JSONEq(t, `[]`, c.ok("counters advance --stopped --skip 0 --json"))
	assert.Contains(t, c.ok("counters advance "+key+" --to 50000 --force"), "full")
}

func TestNextAndCountersWithScopesAlphabetsAndEnds(t *testing.T) {
	c, _ := withRedis(t)
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "a secret of enough bytes")
	t.Setenv("SEQLEASE_CONFIG", tempFile(t, `rules:
  invoice: {pattern: "INV-{serial:4}", scope: [tenant]}
  code: {pattern: "C{serial:2:base32}", start: 31, end: 34}
  hidden: {pattern: "H{serial:6}", scramble: true}`))
	assert.Equal(t, "INV-0001\nINV-0002\nINV-0001\n", c.ok("next invoice -n 2 --var tenant=a")+c.ok("next invoice --var tenant=b"))
	c.fails(exitUsage, "next invoice", `"tenant"`)
	assert.Equal(t, "C0Z\nC10\n", c.ok("next code -n 2"))
	c.fails(exitRefused, "next code -n 3", "exhausted")
	assert.Regexp(t, `rule +code\n(?s).*used +50.0%\nleft +2 of 4`, c.ok("counters show seqlease:n:C"))
	assert.Equal(t, 2, strings.Count(c.ok("counters list INV --json"), `"rule": "invoice"`))

	c.ok("next hidden")
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "another secret, as long")
	c.fails(exitRefused, "next hidden", "seqlease:n:H")
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "")
	c.fails(exitUsage, "next code", "SEQLEASE_SCRAMBLE_SECRET")
}

func TestBackupAndRestoreCommands(t *testing.T) {
	c, server := withRedis(t)
	c.ok("rules put strict --pattern S{serial:4} --on-loss refuse")
	c.ok("next strict -n 52")
	file := tempFile(t, "the backup before")
	newCLI(t, "redis://127.0.0.1:"+redistest.FreePort(t)).fails(exitUnavailable, "backup "+file, "unavailable")
	c.fails(exitUsage, "restore "+file, "is not JSON")

	server.Do("HSET", "{newer}:guard", "version", "99")
	c.fails(exitRefused, "backup "+file, `"newer"`)
	server.Do("DEL", "{newer}:guard")
	c.ok("backup " + file)
	server.Do("FLUSHALL")
	assert.Contains(t, c.ok("restore --dry-run "+file), "1 written")
	assert.Zero(t, server.Int("DBSIZE"))
	assert.Contains(t, c.ok("restore "+file), "in doubt")
	c.fails(exitRefused, "next strict", "seqlease recover")
	c.ok("restore --skip 100 " + tempFile(t, c.ok("backup")))
	c.fails(exitRefused, "next strict", "seqlease recover")
	c.ok("recover --skip 100 --server " + c.serverID())
	assert.Equal(t, "S0153\n", c.ok("next strict"))
}

func (c cli) serverID() string {
	var diagnosis struct{ Server string }
	require.NoError(c.t, json.Unmarshal([]byte(c.ok("recover --json")), &diagnosis))
	return diagnosis.Server
}

func TestInitAndRecoverCommands(t *testing.T) {
	server := redistest.Start(t)
	c := newCLI(t, server.URL())
	t.Setenv("SEQLEASE_CONFIG", tempFile(t, `rules: {invoice: {pattern: "IM{date:yyyy}-{serial:4}", retain: 800d, zone: UTC}}`))
	c.fails(exitRefused, "next invoice", "run seqlease init")
	assert.Regexp(t, `(?s)ready.*restart.*seqlease recover.*failover.*full memory.*ledger: \{url`, c.ok("init"))
	assert.Contains(t, c.ok("recover"), "Nothing is stopped")
	c.ok("next invoice")

	server.Do("FLUSHALL")
	id := c.serverID()
	assert.Regexp(t, `(?s)What happened.*flushed.*What is known.*How to choose the skip.*seqlease recover --server `+id+` --skip N`, c.ok("recover"))
	assert.Zero(t, server.Int("DBSIZE"), "alone, it changes nothing")
	c.fails(exitUsage, "recover --skip 5", "both --server and --skip")
	c.fails(exitUsage, "recover --server "+id+" --skip 5 --complete", "--file")
	c.fails(exitUsage, "recover --server "+id+" --skip 0", "surely lost")
	c.fails(exitRefused, "recover --server other --skip 5", "has changed")

	thisYear, lastYear := time.Now().UTC().Year(), time.Now().UTC().Year()-1
	records := tempFile(t, fmt.Sprintf("IM%d-0007\nIM%[1]d-0112\nIM%d-0950\n", thisYear, lastYear))
	assert.Contains(t, c.ok("recover --skip 0 --complete --server "+id+" --file "+records), "Counters recovered: 2")
	assert.Equal(t, fmt.Sprintf("IM%d-0113\n", thisYear), c.ok("next invoice"))
	assert.Equal(t, fmt.Sprintf("IM%d-0951\n", lastYear), c.ok(fmt.Sprintf("next invoice --at %d-12-01", lastYear)))
	c.fails(exitRefused, "recover --skip 0 --server "+id+" --file "+records, "has been used")
}

func TestMoveCommand(t *testing.T) {
	c, oldServer := withRedis(t)
	newServer := redistest.Start(t, "requirepass s3cret")
	t.Setenv("SEQLEASE_CONFIG", tempFile(t, "zone: UTC"))
	c.ok("rules put site --pattern W{var:site}-{serial:4}")
	require.Equal(t, "WSH-0001\n", c.ok("next site --var site=SH"))

	c.fails(exitUsage, "move --to=", "no address")
	c.fails(exitUsage, "move --to redis://:s3cret/@127.0.0.1", "percent-encode")
	c.fails(exitRefused, "move --to "+oldServer.URL(), "same database")
	c.fails(exitRefused, "move --to-config "+tempFile(t, "redis: {url: '"+newServer.URL()+"', key_prefix: x}"), "key_prefix")
	t.Setenv("SEQLEASE_REDIS_URL", oldServer.URL()) // it must not override the new server's file
	c.ok("move --to-config " + tempFile(t, "redis: {url: 'redis://"+newServer.Addr+"', password_file: "+tempFile(t, "s3cret")+"}"))

	for _, line := range []string{"next site --var site=SH", "next site --var site=BJ", "counters advance seqlease:n:WSH- --to 9"} {
		c.fails(exitRefused, line, "moved to another server")
	}
	c.fails(exitRefused, "backup "+tempFile(t, ""), "has moved")
	assert.Equal(t, "WSH-0002\n", newCLI(t, "redis://:s3cret@"+newServer.Addr).ok("next site --var site=SH"))
}

func TestNextAfterASignalTakesNothing(t *testing.T) {
	c, _ := withRedis(t)
	ctx, signal := context.WithCancel(t.Context())
	signal()
	var out, errs bytes.Buffer
	assert.Equal(t, exitRefused, run(ctx, strings.Fields("next zone --var site=SH --redis "+c.url), &out, &errs))
	assert.Equal(t, "seqlease: context canceled\n", errs.String())
	assert.Equal(t, "WZ-SH-0001\n", c.ok("next zone --var site=SH"))
}

func TestDocumentedRightsAreEnough(t *testing.T) {
	page, err := os.ReadFile("../../docs/operations.md")
	require.NoError(t, err)
	grants := regexp.MustCompile(`(?m)^redis-cli (ACL SETUSER .*)`).FindAllStringSubmatch(strings.ReplaceAll(string(page), "'", ""), -1)
	require.Len(t, grants, 2)
	admin, server := withRedis(t)
	admin.ok("rules put stored --pattern ST{serial:4}")
	c := newCLI(t, "redis://seqlease:PASSWORD@"+server.Addr)
	for i, lines := range [][]string{
		{"next order", "next stored"},
		{
			"rules put stored --name x", "rules list", "rules history stored", "rules delete stored", "counters list",
			"init", "recover", "counters advance seqlease:n:ST --to 9", "backup " + filepath.Join(t.TempDir(), "b"), "restore --skip 1 " + tempFile(t, admin.ok("backup")), "doctor --high-water",
		},
	} {
		grant := strings.Fields(grants[i][1])
		server.Do(grant[0], grant[1:]...)
		for _, line := range lines {
			c.ok(line)
		}
		assert.Empty(t, server.Do("ACL", "LOG"), "nothing was denied")
	}
}

func TestOperationsThroughAStrictProxy(t *testing.T) {
	from, to := redistest.StartStrictProxy(t, redistest.Start(t)), redistest.StartStrictProxy(t, redistest.Start(t))
	c := newCLI(t, from.URL())
	c.ok("init")
	c.ok("rules put stored --pattern ST{serial:4}")
	c.ok("next stored")
	c.ok("restore --skip 10 " + tempFile(t, c.ok("backup")))
	c.ok("move --to " + to.URL())
	assert.Equal(t, "ST0012\n", newCLI(t, to.URL()).ok("next stored"))
}
