package faults

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func startStandalone(t *testing.T, s setup, config ...string) (*redistest.Server, *fleet) {
	t.Helper()
	server := redistest.Start(t, config...)
	return server, startFleet(t, leaser.Connection{URL: server.URL()}, s)
}

func TestRestartFromAStaleSnapshot(t *testing.T) {
	t.Parallel()
	server, f := startStandalone(t, setup{})
	server.Do("SAVE")
	f.awaitProgress()

	f.hold()
	server.Restart()
	// A new process has no floor and the guard is as stale as the counter, so only the replication id tells.
	awaitFreshNumbers(t, f.restart(0))

	assert.Len(t, f.finish(controlRepeats), 1)
}

func TestCrashWithAppendFsyncAlways(t *testing.T) {
	t.Parallel()
	// A skip of 1 hides nothing, so the log alone must keep the numbers unique.
	server, f := startStandalone(t, setup{lossSkip: 1}, "appendonly yes", "appendfsync always")
	for i := range 3 {
		server.Kill()
		f.restart(i)
		server.Restart()
		f.awaitProgress()
	}
	assert.NotEmpty(t, f.finish(controlStaysUnique))
}
