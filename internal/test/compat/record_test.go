package compat_test

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

var (
	recorded = flag.String("record", "", "the folder of testdata to record")
	program  = flag.String("program", "", "the build of seqlease to record it with, or to upgrade from")
)

func TestRecord(t *testing.T) {
	if *recorded == "" {
		t.Skip("this makes fixtures, and runs only with -record; see the package's comment")
	}
	release := *recorded
	has := func(steps string) bool {
		_, err := os.Stat(fixture(release, steps+".steps"))
		return err == nil
	}
	old := func(server *redistest.Server) harness.Command {
		return harness.Other(t, *program, environment(release, server)...)
	}
	server := redistest.Start(t)
	writeJSONLines(t, fixture(release, "store.answers.json"), follow(t, old(server), server, release, "store"))
	dumpRedis(t, server, fixture(release, "redis.json"))
	if has("restore") {
		old(server).Run("backup " + fixture(release, "backup.json"))
		empty := redistest.Start(t)
		writeJSONLines(t, fixture(release, "restore.answers.json"), follow(t, old(empty), empty, release, "restore"))
	}
	for _, steps := range []string{"redis", "interface"} {
		if has(steps) {
			loaded := redistest.Start(t)
			loadRedis(t, loaded, fixture(release, "redis.json"))
			writeJSONLines(t, fixture(release, steps+".answers.json"), follow(t, old(loaded), loaded, release, steps))
		}
	}
	if has("interface") {
		require.NoError(t, os.WriteFile(fixture(release, "flags.txt"), []byte(strings.Join(flagsOf(old(server), ""), "\n")+"\n"), 0o600))
	}
	for name, start := range ledgers {
		if has("ledger") {
			folder, book, server := fixture(release, name), start(t), redistest.Start(t)
			require.NoError(t, os.MkdirAll(folder, 0o755))
			command := old(server).With(withLedger(t, release, book)...)
			command.Run("ledger init")
			follow(t, command, server, release, "store")
			dumpRedis(t, server, folder+"/redis.json")
			book.dump(folder)
			command.Run("ledger init") // as the upgrade will
			writeJSONLines(t, folder+"/answers.json", follow(t, command, server, release, "ledger"))
		}
	}
}
