package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A ledger refuses nothing, so its crews stay out.
func refuseUntilAdvance(t *testing.T, s setup) {
	s.onLoss = rules.LossRefuse
	server, f := startStandalone(t, s.without(hasLedger))
	f.hold()
	server.Do("FLUSHALL")
	f.release()
	awaitRefusals := func(g group) {
		g.await(t, "is refused again and again", func(_ int, now worker.Status) bool { return now.Refusals >= 3 })
	}
	awaitRefusals(f.everyone())
	// Every stock has run out. A new process has no floor, so only the mark stops it.
	var stopped []worker.Totals
	for _, c := range f.crews {
		stopped = append(stopped, c.totals())
	}
	awaitRefusals(f.restart(0))
	assert.Zero(t, server.Int("EXISTS", f.firstKeys()...), "nothing was leased")

	operator, err := leaser.NewRedis(f.crews[0].settings.RedisOptions())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, operator.Close()) })
	for i, c := range f.crews {
		require.ErrorIs(t, operator.Advance(t.Context(), c.keys[0], stopped[i].Highest[0]-1), leaser.ErrCounterLost)
		assert.Equal(t, stopped[i], c.totals(), "nothing was issued")
		require.NoError(t, operator.Advance(t.Context(), c.keys[0], stopped[i].Highest[0]))
	}

	f.finish(controlRepeats)
	for _, c := range f.crews {
		losses := c.losses()
		require.Len(t, losses, 1, c.name)
		assert.Equal(t, "ERROR", losses[0].Level, c.name)
	}
}
