package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func TestRefuseStopsEveryProcessUntilAdvance(t *testing.T) {
	t.Parallel()
	server, f := startStandalone(t, setup{onLoss: rules.LossRefuse})
	f.hold()
	server.Do("FLUSHALL")
	f.release()
	awaitRefusals := func(p *process) {
		redistest.Await(t, "the process is refused again and again", func() bool { return p.refusals.Load() >= 3 })
	}
	for _, p := range f.processes {
		awaitRefusals(p)
	}
	// Every stock has run out. A new process has no floor, so only the mark stops it.
	stopped := f.ledger.totals()
	awaitRefusals(f.restart(0))
	assert.Zero(t, server.Int("EXISTS", f.key), "nothing was leased")

	operator, err := leaser.NewRedis(f.redis)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, operator.Close()) })
	require.ErrorIs(t, operator.Advance(t.Context(), f.key, stopped.highest-1), leaser.ErrCounterLost)
	assert.Equal(t, stopped, f.ledger.totals(), "nothing was issued")
	require.NoError(t, operator.Advance(t.Context(), f.key, stopped.highest))

	losses := f.finish(controlRepeats)
	require.Len(t, losses, 1)
	assert.Equal(t, "ERROR", losses[0].Level)
}
