package skipfaults

import (
	"bytes"
	"context"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func TestHighWaterResumesAboveTheRecordAndReportsTheLossOnce(t *testing.T) {
	t.Parallel()
	const record = 5000
	for name, c := range map[string]struct{ lossSkip, skipped int64 }{
		"default skip": {0, (9_999_999_999 - record) / 100},
		"given skip":   {1000, 1000},
	} {
		t.Run(name, func(t *testing.T) {
			server, log := redistest.Start(t), &bytes.Buffer{}
			// run is the life of one process. It returns its first serial.
			run := func(highWater int64, count int) (int64, allocator.Stats) {
				l, release := overRedigo(t, leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL()}})
				p, err := allocator.New(l, map[string]rules.Spec{"orders": {Pattern: "SO{serial:10}", OnLoss: rules.LossSkip}}, allocator.Options{
					Defaults:   rules.Defaults{LossSkip: c.lossSkip},
					HighWater:  func(context.Context, allocator.HighWaterQuery) (int64, error) { return highWater, nil },
					Logger:     slog.New(slog.NewJSONHandler(log, nil)),
					AfterClose: release,
				})
				require.NoError(t, err)
				seq, err := p.Sequence(t.Context(), "orders")
				require.NoError(t, err)
				first, err := seq.Take(t.Context())
				require.NoError(t, err)
				_, err = seq.TakeN(t.Context(), count-1)
				require.NoError(t, err)
				require.NoError(t, p.Close(t.Context()))
				return first.Serial(), p.Stats()
			}
			run(0, record)
			server.Do("FLUSHALL")

			first, stats := run(record, 100)
			assert.Equal(t, record+c.skipped+1, first)
			assert.EqualValues(t, 1, stats.Losses)
			assert.Equal(t, c.skipped, stats.Skipped)

			next, stats := run(record, 100)
			assert.Equal(t, first+100, next)
			assert.Zero(t, stats.Losses, "the loss is already mended")

			assert.Equal(t, []lossRecord{{
				Level: "WARN", Key: "seqlease:n:SO", Sign: "the counter is gone, as after an eviction or a flush, and so below a serial known to be taken",
				Counter: 0, Evidence: record, Skipped: c.skipped,
			}}, lossesIn(t, log.Bytes()))
		})
	}
}
