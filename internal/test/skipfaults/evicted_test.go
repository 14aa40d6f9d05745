//go:build faults

package skipfaults

import (
	"testing"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

// Every process lives on, but has evicted nine keys in ten.
func restartWithMoreKeysThanFit(t *testing.T, s setup) {
	for _, k := range s.without(func(k kind) bool { return k.name != defaults.name }).kinds {
		server := redistest.Start(t)
		c := startNarrowCrew(t, server, k, 16, func(s *settings) { s.tenants, s.maxKeys = 1000, 100 })
		once := func(*process) int64 { return 1 }
		for _, p := range c.processes {
			group{p}.draw(t, once)
		}
		server.Restart()
		for _, p := range c.processes {
			group{p}.draw(t, once)
		}
		assertUnique(t, c)
	}
}
