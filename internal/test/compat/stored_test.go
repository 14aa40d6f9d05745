package compat_test

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// releases lists the folders of testdata, oldest first.
var releases = []string{"7c5bb78", "d20dda7"}

const adminToken = "admin-token-of-the-tests"

func TestMain(m *testing.M) { harness.Main(m) }

func environment(release string, server *redistest.Server) []string {
	return []string{
		"SEQLEASE_CONFIG=" + fixture(release, "seqlease.yaml"), "SEQLEASE_REDIS_URL=" + server.URL(),
		"SEQLEASE_ADMIN_TOKEN=" + adminToken, "SEQLEASE_SCRAMBLE_SECRET=a secret for fixtures only", "USER=ann",
	}
}

// withLedger adds the ledger to a release's config, and keeps its claims from ever being pruned.
func withLedger(t *testing.T, release string, book ledgerStore) []string {
	text, err := os.ReadFile(fixture(release, "seqlease.yaml"))
	require.NoError(t, err)
	return []string{"SEQLEASE_CONFIG=" + harness.File(t, "ledger: {keep: 7300d}\n"+string(text)), "SEQLEASE_LEDGER_URL=" + book.url}
}

// stored returns today's command on a Redis that holds what the release stored with no ledger.
func stored(t *testing.T, release string) (harness.Command, *redistest.Server) {
	server := redistest.Start(t)
	loadRedis(t, server, fixture(release, "redis.json"))
	return harness.Seqlease(t, environment(release, server)...), server
}

// initBesideAStop runs init on a fixture with no ledger. It must adopt the rest, and name the counter that the release had stopped.
func initBesideAStop(t *testing.T, today harness.Command) {
	t.Helper()
	result := today.Try("init")
	require.Equal(t, 1, result.Status)
	require.Contains(t, result.Stderr, `: 1, such as "shop:n:ST"`)
}

func TestWhatAReleaseStoredInRedisOpensWhole(t *testing.T) {
	t.Parallel()
	for _, release := range releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			today, server := stored(t, release)
			initBesideAStop(t, today)
			assertAnswers(t, fixture(release, "redis.answers.json"), follow(t, today, server, release, "redis"))
		})
	}
}

// The dump keeps the first server's identity through the restart, as a snapshot that may be stale does.
func TestInitDoesNotVouchForWhatAReleaseStoredBeforeARestart(t *testing.T) {
	t.Parallel()
	for _, release := range releases {
		today, server := stored(t, release)
		server.Do("SAVE")
		server.Restart()
		today.Try("init")
		result := today.Try("next order")
		assert.Empty(t, result.Stdout, release)
		assert.Contains(t, result.Stderr, "seqlease recover", release)
	}
}

func TestBackupOfAReleaseIsRestoredWhole(t *testing.T) {
	t.Parallel()
	for _, release := range releases[1:] {
		server := redistest.Start(t)
		today := harness.Seqlease(t, environment(release, server)...)
		today.Run("init")
		assertAnswers(t, fixture(release, "restore.answers.json"), follow(t, today, server, release, "restore"))
	}
}

func TestLedgerOfAReleaseOpensWhole(t *testing.T) {
	t.Parallel()
	for _, release := range releases[1:] {
		for name, start := range ledgers {
			t.Run(release+"/"+name, func(t *testing.T) {
				t.Parallel()
				folder, book, server := fixture(release, name), start(t), redistest.Start(t)
				book.load(folder)
				loadRedis(t, server, folder+"/redis.json")
				today := harness.Seqlease(t, environment(release, server)...).With(withLedger(t, release, book)...)
				today.Run("init")
				assertAnswers(t, folder+"/answers.json", follow(t, today, server, release, "ledger"))
			})
		}
	}
}
