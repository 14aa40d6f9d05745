package allocator_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/rules"
)

// This file runs the snippets of docs/go.md.

// inFolderWithConfig writes the page's config, for a Redis that is ready to use.
func inFolderWithConfig(t *testing.T) *redistest.Server {
	server := redistest.Start(t)
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("seqlease.yaml", fmt.Appendf(nil, `redis: {url: %q}
rules:
  order: {pattern: "SO{date:yyyyMMdd}{serial:6}", zone: UTC}
  parcel: {pattern: "P-{var:site}-{serial:4}"}
`, server.URL()), 0o600))
	require.NoError(t, loadConfig(t).Init(t.Context(), config.InitOptions{}))
	return server
}

func loadConfig(t *testing.T) *config.Config {
	cfg, err := config.Load("seqlease.yaml")
	require.NoError(t, err)
	return cfg
}

func TestManualDrawsAndReadsBack(t *testing.T) {
	inFolderWithConfig(t)
	ctx, yesterday := t.Context(), time.Now().UTC().AddDate(0, 0, -1)
	var buf []byte
	cfg, err := config.Load("seqlease.yaml")
	require.NoError(t, err)
	numbers, err := cfg.Open(ctx)
	require.NoError(t, err)
	defer numbers.Close(ctx)

	number, err := numbers.Next(ctx, "order")
	require.NoError(t, err)
	assert.Regexp(t, `^SO\d{8}000001$`, number)
	number, err = numbers.Next(ctx, "parcel", rules.Var{Name: "site", Value: "SH"}) // P-SH-0001
	require.NoError(t, err)
	assert.Equal(t, "P-SH-0001", number)

	seq, err := numbers.Sequence(ctx, "order")
	require.NoError(t, err)
	n, err := seq.Take(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 2, n.Serial())
	n, err = seq.TakeAt(ctx, yesterday)
	require.NoError(t, err)
	assert.Equal(t, yesterday.Format("SO20060102")+"000001", n.String())
	batch, err := seq.TakeN(ctx, 5000)
	require.NoError(t, err)
	for n := range batch.All() {
		buf = n.AppendTo(buf[:0])
	}
	assert.Regexp(t, "005002$", string(buf))

	rule, err := numbers.Rule(ctx, "parcel")
	require.NoError(t, err)
	parsed, err := rule.Parse("P-SH-0042") // Vars["site"] is "SH", and Serial is 42
	require.NoError(t, err)
	assert.Equal(t, rules.Parsed{Vars: map[string]string{"site": "SH"}, Serial: 42}, parsed)
	reading, err := rule.Read("p sh 0042", rules.ReadOptions{Loose: true})
	require.NoError(t, err)
	assert.EqualValues(t, 42, reading.Serial)

	stats := numbers.Stats()
	err = numbers.Ready(ctx)
	require.NoError(t, err)
	assert.EqualValues(t, 5004, stats.Issued)
}

func TestManualTakesOnce(t *testing.T) {
	inFolderWithConfig(t)
	ctx, cfg, out := t.Context(), loadConfig(t), &strings.Builder{}
	cfg.OnEvent = func(e allocator.Event) { fmt.Fprintln(out, e.Kind, e.Key, e.Range.First, e.Range.Last) }
	system, err := cfg.Assemble(ctx)
	require.NoError(t, err)
	defer system.Close(ctx)
	rule, err := system.Allocator.Rule(ctx, "order")
	require.NoError(t, err)
	batch, err := system.TakeOnce(ctx, rule, 3, time.Now())
	require.NoError(t, err)
	assert.Equal(t, []int64{1, 2, 3}, serials(batch))
	assert.Regexp(t, `^leased seqlease:n:SO\d{8} 1 3\n$`, out.String())
}

func TestManualDecodesItsOwnSettings(t *testing.T) {
	ctx := t.Context()
	data := fmt.Appendf(nil, `{"numbers": {"redis": {"url": %q}, "rules": {"r": {"pattern": "R{serial:3}"}}}}`, inFolderWithConfig(t).URL())
	var settings struct {
		Numbers config.Config `json:"numbers"`
	}
	err := json.Unmarshal(data, &settings)
	require.NoError(t, err)
	numbers, err := settings.Numbers.Open(ctx)
	require.NoError(t, err)
	defer numbers.Close(ctx)
	assert.Equal(t, "R001", next(t, numbers).String())
}

// tracer is a go-redis hook that keeps the commands sent under a trace.
type tracer struct{ sent sync.Map }

func (*tracer) DialHook(next redis.DialHook) redis.DialHook { return next }

func (h *tracer) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		h.note(ctx, cmd)
		return next(ctx, cmd)
	}
}

func (h *tracer) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return func(ctx context.Context, cmds []redis.Cmder) error {
		h.note(ctx, cmds...)
		return next(ctx, cmds)
	}
}

func (h *tracer) note(ctx context.Context, cmds ...redis.Cmder) {
	for _, cmd := range cmds {
		if strings.Contains(cmd.String(), "seqlease:n:P-SH-") {
			h.sent.Store(ctx.Value(h), cmd)
		}
	}
}

func TestManualLeaseJoinsTheCallersTrace(t *testing.T) {
	rdb, hook := redis.NewClient(&redis.Options{Addr: inFolderWithConfig(t).Addr}), &tracer{}
	defer rdb.Close()
	rdb.AddHook(hook)
	cfg := loadConfig(t)
	var err error
	cfg.Redis.Client, err = goredis.NewClient(rdb)
	require.NoError(t, err)
	numbers, err := cfg.Open(t.Context())
	require.NoError(t, err)
	defer numbers.Close(t.Context())
	_, err = numbers.Next(context.WithValue(t.Context(), hook, "trace"), "parcel", site("SH"))
	require.NoError(t, err)
	_, traced := hook.sent.Load("trace")
	assert.True(t, traced)
}
