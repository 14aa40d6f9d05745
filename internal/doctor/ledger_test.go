package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func ledgerSystem(t *testing.T, counters *redistest.Server, book config.Ledger) *config.System {
	sys, err := (&config.Config{Redis: config.Redis{URL: counters.URL()}, Ledger: book}).NewSystem()
	require.NoError(t, err)
	t.Cleanup(func() { _ = sys.Close(t.Context()) })
	return sys
}

func initLedger(t *testing.T, sys *config.System, rolling bool) {
	t.Helper()
	_, err := sys.Admin.Init(t.Context(), rolling)
	require.NoError(t, err)
}

// ledgerConcerns returns the verdict of each check of the ledger that is not ok.
func ledgerConcerns(t *testing.T, sys *config.System) map[string]Verdict {
	t.Helper()
	findings, err := Examine(t.Context(), sys, Options{})
	require.NoError(t, err)
	found := map[string]Verdict{}
	for _, f := range findings {
		if strings.HasPrefix(f.Check, "ledger") && f.Verdict != OK {
			found[f.Check] = f.Verdict
			assert.NotEmpty(t, f.Fix, f.Check)
		}
	}
	return found
}

func TestTheLedgersServerIsJudged(t *testing.T) {
	counters := redistest.Start(t)
	second := redistest.Start(t, "appendonly yes", "appendfsync always", "user quiet on >pw ~* +@all -@dangerous")
	sys := ledgerSystem(t, counters, config.Ledger{URL: second.URL()})
	assert.Equal(t, map[string]Verdict{"ledger": Risk}, ledgerConcerns(t, sys), "it is not initialised")
	initLedger(t, sys, true)
	assert.Equal(t, map[string]Verdict{"ledger in use": Note}, ledgerConcerns(t, sys))
	initLedger(t, sys, false)
	assert.Empty(t, ledgerConcerns(t, sys))
	quiet := ledgerSystem(t, counters, config.Ledger{URL: "redis://quiet:pw@" + second.Addr})
	assert.Equal(t, map[string]Verdict{"ledger crash": Unknown}, ledgerConcerns(t, quiet))

	second.Do("CONFIG", "SET", "appendfsync", "everysec")
	assert.Equal(t, map[string]Verdict{"ledger crash": Risk}, ledgerConcerns(t, sys))
	second.Kill()
	assert.Equal(t, map[string]Verdict{"ledger": Risk}, ledgerConcerns(t, sys))

	counters = redistest.Start(t)
	same := ledgerSystem(t, counters, config.Ledger{URL: "redis://localhost:" + counters.Port + "/1"})
	initLedger(t, same, false)
	assert.Equal(t, Risk, ledgerConcerns(t, same)["ledger server"], "another name and database is still the same server")
}

func TestOnlyASoundLedgerCoversAFlush(t *testing.T) {
	counters := redistest.Start(t)
	verdicts := func(sys *config.System) map[string]Verdict {
		findings, err := Examine(t.Context(), sys, Options{})
		require.NoError(t, err)
		byCheck := map[string]Verdict{}
		for _, f := range findings {
			byCheck[f.Check] = f.Verdict
		}
		return byCheck
	}
	apart := ledgerSystem(t, counters, config.Ledger{URL: redistest.Start(t).URL()})
	assert.Equal(t, Unknown, verdicts(apart)["flush"], "it is not initialised")
	initLedger(t, apart, false)
	assert.Equal(t, OK, verdicts(apart)["flush"])
	counters.Do("INCRBY", "seqlease:n:unclaimed", "10")
	assert.Equal(t, Risk, verdicts(apart)["flush"])

	counters = redistest.Start(t)
	same := ledgerSystem(t, counters, config.Ledger{URL: counters.URL() + "/1"})
	initLedger(t, same, false)
	found := verdicts(same)
	assert.Equal(t, []Verdict{Risk, Risk}, []Verdict{found["flush"], found["crash"]})
}

func TestEitherStoreBehindTheOtherIsSeenAndRefilled(t *testing.T) {
	const key = "seqlease:n:a"
	counters := redistest.Start(t, "appendonly yes", "appendfsync always")
	sys := ledgerSystem(t, counters, config.Ledger{URL: redistest.Start(t, "appendonly yes", "appendfsync always").URL()})
	initLedger(t, sys, false)
	_, err := sys.Leaser.Lease(t.Context(), leaser.Request{Key: key, Count: 10})
	require.NoError(t, err)
	assert.Empty(t, ledgerConcerns(t, sys))
	counters.Do("INCRBY", key, "10")
	assert.Equal(t, map[string]Verdict{"ledger claims": Note}, ledgerConcerns(t, sys))
	counters.Do("INCRBY", key, "20")
	assert.Equal(t, map[string]Verdict{"ledger claims": Risk}, ledgerConcerns(t, sys))
	initLedger(t, sys, false)
	assert.Empty(t, ledgerConcerns(t, sys))

	counters.Do("FLUSHDB")
	assert.Equal(t, map[string]Verdict{"ledger copy": Risk}, ledgerConcerns(t, sys))
	initLedger(t, sys, false)
	assert.Empty(t, ledgerConcerns(t, sys))
	assert.EqualValues(t, 40, counters.Int("GET", key))

	counters.Restart()
	assert.Empty(t, ledgerConcerns(t, sys), "the restart lost nothing")
	counters.Do("INCRBY", "seqlease:n:never claimed", "10")
	assert.Equal(t, map[string]Verdict{"ledger claims": Risk}, ledgerConcerns(t, sys))
}
