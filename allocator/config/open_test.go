package config_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime/pprof"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// TestMain keeps the developer's own Redis and ledger out of the tests.
func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "SEQLEASE_") && !strings.HasPrefix(name, "SEQLEASE_TEST_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

func open(t *testing.T, server *redistest.Server, redisFields, rest string) *allocator.Allocator {
	t.Helper()
	cfg := load(t, fmt.Sprintf("redis: {url: %q, %s}\n%s", server.URL(), redisFields, rest))
	require.NoError(t, cfg.Init(t.Context(), config.InitOptions{}))
	a, err := cfg.Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = a.Close(context.Background()) })
	return a
}

func next(t *testing.T, a *allocator.Allocator, id string) string {
	t.Helper()
	number, err := a.Next(t.Context(), id)
	require.NoError(t, err)
	return number
}

func TestSharesACounterWithASystemThatRunsINCR(t *testing.T) {
	server, day := redistest.Start(t), time.Now().UTC()
	key := "FORM_NO_CACHE_YF" + day.Format("20060102")
	server.Do("SET", key, "41", "EX", "604800")
	a := open(t, server, "key_prefix: FORM_NO_CACHE_", "zone: UTC\nrules: {payable: {pattern: 'YF{date:yyyyMMdd}{serial:7}{random:3}'}}")
	seq, err := a.Sequence(t.Context(), "payable")
	require.NoError(t, err)
	serials := map[int64]bool{}
	for i := range 200 {
		n, err := seq.TakeAt(t.Context(), day)
		require.NoError(t, err)
		require.True(t, i > 0 || n.Serial() == 42)
		serials[n.Serial()], serials[server.Int("INCR", key)] = true, true
		server.Do("EXPIRE", key, "604800")
	}
	assert.Len(t, serials, 400)
	assert.Zero(t, a.Stats().Losses)
}

func TestCarriesOnFromAnOlderHash(t *testing.T) {
	server := redistest.Start(t)
	server.Do("HSET", "rules", "somaster", "name:销售单号,prefix:SO,time:YYYYMMDD,seq:seq_so,seq_len:6",
		"po1", "name:a,prefix:PO,time:YYYYMMDD,seq:seq_po,seq_len:6", "po2", "name:b,prefix:PO,time:YYYYMMDD,seq:seq_po,seq_len:6")
	server.Do("SET", "seq_so", "123")
	a := open(t, server, "rules_key: rules", "zone: UTC")
	seq, err := a.Sequence(t.Context(), "somaster")
	require.NoError(t, err)
	n, err := seq.TakeAt(t.Context(), time.Date(2015, 5, 20, 12, 0, 0, 0, time.UTC))
	require.NoError(t, err)
	assert.Equal(t, "SO20150520000124", n.String())
	assert.EqualValues(t, -1, server.Int("TTL", "seq_so"))

	assert.NotEqual(t, next(t, a, "po1"), next(t, a, "po2"))
	assert.EqualValues(t, 20, server.Int("GET", "seq_po"))
}

func TestKeptHandleFollowsEdits(t *testing.T) {
	server := redistest.Start(t)
	edit := func(fields string) { server.Do("HSET", "seqlease:rules", "r", `{"version":1,"key":"k",`+fields+`}`) }
	edit(`"pattern":"A{serial:9}","lease":{"size":50}`)
	server.Do("HSET", "seqlease:rules", "other", "prefix:O,seq:o,seq_len:3")
	a := open(t, server, "", "rules_refresh: 20ms")
	seq, err := a.Sequence(t.Context(), "r")
	require.NoError(t, err)
	var last int64
	drawUntil := func(what string, done func(string, error) bool) {
		redistest.Await(t, what, func() bool {
			n, err := seq.Take(t.Context())
			if err == nil {
				require.Equal(t, last+1, n.Serial(), "an edit that keeps the counter keeps the stock")
				last++
			}
			return done(n.String(), err)
		})
	}
	edit(`"pattern":"B{serial:9}","lease":{"size":100000}`)
	drawUntil("the text and lease size change", func(number string, _ error) bool {
		return strings.HasPrefix(number, "B") && server.Int("GET", "k") > 100000
	})
	server.Do("HDEL", "seqlease:rules", "r")
	drawUntil("the rule is gone", func(_ string, err error) bool { return errors.Is(err, allocator.ErrUnknownRule) })

	edit(`"pattern":"C{serial:9}","start":5000000`)
	require.NoError(t, a.RefreshRules(t.Context()))
	assert.Equal(t, "C005000000", next(t, a, "r"), "stock below a new start is dropped")
}

func TestOpenOverTLSAndCloseLeavesNoGoroutine(t *testing.T) {
	cert, port := redistest.NewCertificate(t), redistest.FreePort(t)
	redistest.Start(t, cert.Config(port)...)
	cfg := load(t, fmt.Sprintf("redis: {url: 'rediss://127.0.0.1:%s', tls: {ca_file: %q, cert_file: %[2]q, key_file: %q}}", port, cert.CertFile, cert.KeyFile))
	cfg.Rules = map[string]rules.Spec{"r": {Pattern: "{serial:9}"}}
	require.NoError(t, cfg.Init(t.Context(), config.InitOptions{}))
	a, err := cfg.Open(t.Context())
	require.NoError(t, err)
	for range 5000 {
		next(t, a, "r")
	}
	_, err = a.Next(t.Context(), "starts the watcher")
	require.ErrorIs(t, err, allocator.ErrUnknownRule)
	require.NoError(t, a.Close(t.Context()))
	redistest.Await(t, "no goroutine remains", func() bool {
		var stacks strings.Builder
		require.NoError(t, pprof.Lookup("goroutine").WriteTo(&stacks, 1))
		return !regexp.MustCompile(`seqlease/(allocator\.|leaser|rules|internal/redisconn)|redigo`).MatchString(stacks.String())
	})
}

func TestOpenFailsWithoutRedis(t *testing.T) {
	_, err := (&config.Config{Redis: config.Redis{URL: "redis://:s3cret@127.0.0.1:" + redistest.FreePort(t)}}).Open(t.Context())
	require.ErrorIs(t, err, leaser.ErrUnavailable)
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestCorePackagesLinkNoHeavyLibrary(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", "..", "../../leaser", "../../rules").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "redigo")
	assert.NotRegexp(t, "yaml|cobra|prometheus|miniredis|gonum|testify", string(deps))
}

func TestConfigLinksNoDriver(t *testing.T) {
	deps, err := exec.Command("go", "list", "-deps", ".", "../../internal/admin", "../../internal/doctor").Output()
	require.NoError(t, err)
	require.Contains(t, string(deps), "sqlledger")
	assert.NotRegexp(t, "pgx|go-sql-driver|go-redis", string(deps))
}
