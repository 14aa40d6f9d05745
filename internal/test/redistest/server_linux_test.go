package redistest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A fork that outlived its server would write into a folder that is being removed, or that a restarted server reads.
func TestKillLeavesNoSnapshotBeingWritten(t *testing.T) {
	server := Start(t, "rdb-key-save-delay 900000")
	server.Do("MSET", "a", "1", "b", "2")
	server.Do("BGSAVE")
	var snapshots []string
	Await(t, "the fork writes", func() bool {
		snapshots, _ = filepath.Glob(filepath.Join(server.dir, "temp-*.rdb"))
		return len(snapshots) > 0
	})
	name := filepath.Base(snapshots[0])
	openFiles := "/proc/" + name[len("temp-"):len(name)-len(".rdb")] + "/fd"
	before, err := os.ReadDir(openFiles)
	require.NoError(t, err)
	require.NotEmpty(t, before)

	server.Kill()
	after, _ := os.ReadDir(openFiles)
	assert.Empty(t, after)
}
