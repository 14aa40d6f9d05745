package main

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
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
	c.fails(exitUsage, "counters advance "+key+" --to 5 --skip 5", "none of the others")
	assert.Zero(t, server.Int("DBSIZE"))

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
	c.fails(exitRefused, "next strict", "counters advance")
	c.ok("restore --skip 100 " + tempFile(t, c.ok("backup")))
	c.fails(exitRefused, "next strict", "counters advance")
	c.ok("counters advance --stopped --skip 0")
	assert.Equal(t, "S0154\n", c.ok("next strict"))
}

func TestMoveStopsTheFirstRelease(t *testing.T) {
	c, oldServer := withRedis(t)
	newServer := redistest.Start(t, "requirepass s3cret")
	t.Setenv("SEQLEASE_CONFIG", tempFile(t, "on_loss: refuse"))
	release := func(server *redistest.Server, line string) string {
		out, _ := exec.Command(compat.Command(t), append(strings.Fields(line), "--redis", server.URL())...).CombinedOutput()
		return string(out)
	}
	release(oldServer, "rules put site --pattern W{var:site}-{serial:4}")
	require.Equal(t, "WSH-0001\n", release(oldServer, "next site --var site=SH"))

	c.fails(exitUsage, "move --to=", "no address")
	c.fails(exitUsage, "move --to redis://:s3cret/@127.0.0.1", "percent-encode")
	c.fails(exitRefused, "move --to "+oldServer.URL(), "same database")
	c.fails(exitRefused, "move --to-config "+tempFile(t, "redis: {url: '"+newServer.URL()+"', key_prefix: x}"), "key_prefix")
	t.Setenv("SEQLEASE_REDIS_URL", oldServer.URL()) // it must not override the new server's file
	c.ok("move --to-config " + tempFile(t, "redis: {url: 'redis://"+newServer.Addr+"', password_file: "+tempFile(t, "s3cret")+"}"))

	for _, line := range []string{"next site --var site=SH", "next site --var site=BJ", "counters advance seqlease:n:WSH- --to 9"} {
		assert.Regexp(t, "^seqlease: .*(bad counter|rejected)", release(oldServer, line))
	}
	c.fails(exitRefused, "next site --var site=SH", "has moved")
	c.fails(exitRefused, "backup "+tempFile(t, ""), "has moved")
	assert.Equal(t, "WSH-0002\n", release(newServer, "next site --var site=SH"))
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
			"counters advance seqlease:n:ST --to 9", "backup " + filepath.Join(t.TempDir(), "b"), "restore --skip 1 " + tempFile(t, admin.ok("backup")), "doctor --high-water",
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
	c.ok("rules put stored --pattern ST{serial:4}")
	c.ok("next stored")
	c.ok("restore --skip 10 " + tempFile(t, c.ok("backup")))
	c.ok("move --services-stopped --to " + to.URL())
	assert.Equal(t, "ST0012\n", newCLI(t, to.URL()).ok("next stored"))
}
