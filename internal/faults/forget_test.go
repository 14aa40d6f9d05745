package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
)

var waysToForget = map[string]func(*redistest.Server, *fleet){
	"restart empty": func(server *redistest.Server, _ *fleet) { server.Restart() },
	"FLUSHALL":      func(server *redistest.Server, _ *fleet) { server.Do("FLUSHALL") },
	"DEL":           deleteCounters,
	"eviction":      evictCounters,
}

func deleteCounters(server *redistest.Server, f *fleet) {
	require.EqualValues(f.t, 2, server.Int("DEL", f.key, f.plain.key))
}

func evictCounters(server *redistest.Server, f *fleet) {
	server.Do("CONFIG", "SET", "maxmemory-policy", "volatile-lru", "maxmemory", "1")
	redistest.Await(f.t, "both counters and the guard are evicted", func() bool { return server.Int("DBSIZE") == 0 })
	server.Do("CONFIG", "SET", "maxmemory", "0")
}

func TestForgottenCounterWhenASurvivorLeasesFirst(t *testing.T) {
	t.Parallel()
	for name, forget := range waysToForget {
		t.Run(name, func(t *testing.T) {
			server, f := startStandalone(t, setup{})
			f.hold()
			forget(server, f)

			survivor := f.processes[0]
			survivor.release()
			awaitFreshNumbers(t, survivor)
			f.restart(1)

			assert.Len(t, f.finish(controlRepeats), 1)
		})
	}
}

func TestForgottenCounterWhenOnlyNewProcessesWithHighWaterLease(t *testing.T) {
	t.Parallel()
	for name, forget := range waysToForget {
		t.Run(name, func(t *testing.T) {
			server, f := startStandalone(t, setup{highWater: true})
			f.hold()
			forget(server, f)

			for i := range f.processes {
				f.restart(i)
			}

			assert.Len(t, f.finish(controlRepeats), 1)
		})
	}
}

// With no floor and the same replication id, only the guard tells.
func TestDeletedCounterWhenANewProcessLeasesFirst(t *testing.T) {
	t.Parallel()
	server, f := startStandalone(t, setup{})
	f.hold()
	deleteCounters(server, f)
	awaitFreshNumbers(t, f.restart(0))

	assert.Len(t, f.finish(controlRepeats), 1)
}
