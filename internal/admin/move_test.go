package admin_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func move(t *testing.T, from, to *config.System) admin.Carried {
	t.Helper()
	done, err := from.Admin.MoveTo(t.Context(), to.Admin, false)
	require.NoError(t, err)
	return done
}

func TestAMoveStopsEveryCounterAndLeavesNoGap(t *testing.T) {
	oldServer, newServer := redistest.Start(t), redistest.Start(t)
	from, to := system(t, oldServer, tenants), system(t, newServer, tenants)
	recoverWith(t, from, admin.Recovery{Skip: 100})
	nextOf(t, from, "sound")
	nextOf(t, from, "doubted")
	oldServer.Do("DEL", keyOf("doubted"))
	oldServer.Do("MSET", keyOf("foreign"), "141", prefix+"junk", "x", "visits", "9")

	planned, err := from.Admin.MoveTo(t.Context(), to.Admin, true)
	require.NoError(t, err)
	assert.Zero(t, newServer.Int("DBSIZE"))
	assert.EqualValues(t, 102, nextOf(t, from, "sound"), "a dry run stops nothing")
	done := move(t, from, to)
	assert.Equal(t, "3 1 3 1", fmt.Sprint(planned.Counters.Raised, planned.Counters.InDoubt, done.Counters.Raised, done.Counters.InDoubt))

	skipping := tenants
	skipping.OnLoss = rules.LossSkip
	for tenant, next := range map[string]int64{"sound": 103, "foreign": 142, "doubted": 0, "later": 101} {
		for _, old := range []*config.System{from, system(t, oldServer, skipping)} {
			_, err := old.Allocator.Next(t.Context(), "r", id(tenant))
			assert.ErrorContains(t, err, "moved to another server", tenant)
		}
		assert.Equal(t, next, nextOf(t, to, tenant), tenant)
	}
	assert.Zero(t, newServer.Int("EXISTS", "visits", prefix+"junk"))

	_, err = from.Admin.MoveTo(t.Context(), to.Admin, false)
	assert.ErrorContains(t, err, "moved already")
	move(t, to, from)
	assert.Equal(t, []int64{104, 101}, []int64{nextOf(t, from, "sound"), nextOf(t, from, "back")})
}

func TestAMoveThatFailsIsRunAgain(t *testing.T) {
	newServer := redistest.Start(t)
	from, to := ready(t, redistest.Start(t), tenants), system(t, newServer, tenants)
	serial(t, from, "r", 10, id("a"))
	restore(t, to, backUp(t, from)) // a rehearsal
	_, err := from.Admin.Counters.MoveTo(t.Context(), to.Admin.Counters, counter.Move{Prepare: func(context.Context) error {
		newServer.Do("SAVE")
		newServer.Kill()
		return nil
	}})
	require.ErrorContains(t, err, "run it again")
	newServer.Restart()
	assert.False(t, move(t, from, to).NeedsRecovery)
	assert.EqualValues(t, 11, nextOf(t, to, "a"))
}

func TestAMoveCarriesAStopAndNamesWhatBothServersLeased(t *testing.T) {
	oldServer := redistest.Start(t)
	from, to := ready(t, oldServer, tenants), ready(t, redistest.Start(t), tenants)
	nextOf(t, from, "both")
	nextOf(t, to, "both")
	oldServer.Do("SAVE")
	nextOf(t, from, "lost")
	oldServer.Restart()
	done := move(t, from, to)
	assert.Contains(t, fmt.Sprint(done.Counters.Problems), "leased from on both servers")
	assert.True(t, done.NeedsRecovery)
	assert.Zero(t, nextOf(t, to, "lost"))
}

func TestARefusedMoveStopsNothing(t *testing.T) {
	oldServer, newServer := redistest.Start(t), redistest.Start(t)
	from := ready(t, oldServer, tenants)
	refused := func(to *redistest.Server, want string) {
		t.Helper()
		_, err := from.Admin.MoveTo(t.Context(), system(t, to, tenants).Admin, false)
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "stopped no counter")
		assert.Positive(t, nextOf(t, from, rand.Text()[:8]))
	}
	refused(oldServer, "same database")
	refused(redistest.Start(t, "replicaof 127.0.0.1 "+newServer.Port, "replica-read-only no"), "the new server cannot lease")
	oldServer.Do("HSET", "{newer}:guard", "version", "99")
	refused(newServer, `"newer"`)
	newServer.Kill()
	refused(newServer, "the new server cannot lease")
}

func TestAMoveIntoAndOutOfACluster(t *testing.T) {
	t.Parallel()
	clustered := tenants
	clustered.Redis.Cluster = true
	first, spread := ready(t, redistest.Start(t), tenants), system(t, redistest.StartCluster(t, redistest.Setup{}).Primaries[0].Server, clustered)
	last := system(t, redistest.Start(t), tenants)
	const keys = 30
	for step, hop := range [][2]*config.System{{nil, first}, {first, spread}, {spread, last}} {
		if from := hop[0]; from != nil {
			assert.Equal(t, keys, move(t, from, hop[1]).Counters.Raised)
			_, err := from.Allocator.Next(t.Context(), "r", id("late"))
			assert.ErrorIs(t, err, leaser.ErrBadCounter)
		}
		for i := range keys {
			assert.EqualValues(t, step+1, nextOf(t, hop[1], strconv.Itoa(i)))
		}
	}
}
