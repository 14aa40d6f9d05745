package doctor

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

func ledgerSystem(t *testing.T, counters *redistest.Server, book config.Ledger) *config.System {
	sys, err := (&config.Config{Redis: config.Redis{URL: counters.URL()}, Ledger: book}).NewSystem()
	require.NoError(t, err)
	t.Cleanup(func() { _ = sys.Close(t.Context()) })
	return sys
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
	require.NoError(t, sys.Ledger.Init(t.Context()))
	assert.Empty(t, ledgerConcerns(t, sys))
	quiet := ledgerSystem(t, counters, config.Ledger{URL: "redis://quiet:pw@" + second.Addr})
	assert.Equal(t, map[string]Verdict{"ledger crash": Unknown}, ledgerConcerns(t, quiet))

	second.Do("CONFIG", "SET", "appendfsync", "everysec")
	assert.Equal(t, map[string]Verdict{"ledger crash": Risk}, ledgerConcerns(t, sys))
	second.Kill()
	assert.Equal(t, map[string]Verdict{"ledger": Risk}, ledgerConcerns(t, sys))

	same := ledgerSystem(t, counters, config.Ledger{URL: "redis://localhost:" + counters.Port + "/1"})
	require.NoError(t, same.Ledger.Init(t.Context()))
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
			if f.Check == "flush" {
				assert.Contains(t, f.Detail, "Stored rules are lost")
			}
		}
		return byCheck
	}
	apart := ledgerSystem(t, counters, config.Ledger{URL: redistest.Start(t).URL()})
	assert.Equal(t, Unknown, verdicts(apart)["flush"], "it is not initialised")
	require.NoError(t, apart.Ledger.Init(t.Context()))
	assert.Equal(t, OK, verdicts(apart)["flush"])
	_, err := apart.Redis.Lease(t.Context(), leaser.Request{Key: "unclaimed", Count: 10})
	require.NoError(t, err)
	assert.Equal(t, Risk, verdicts(apart)["flush"])

	same := ledgerSystem(t, counters, config.Ledger{URL: counters.URL() + "/1"})
	require.NoError(t, same.Ledger.Init(t.Context()))
	found := verdicts(same)
	assert.Equal(t, []Verdict{Risk, Risk}, []Verdict{found["flush"], found["crash"]})
}

func TestCountersAheadOfTheirClaims(t *testing.T) {
	sys := ledgerSystem(t, redistest.Start(t), config.Ledger{Own: &ledger.Memory{}})
	lease := func(from leaser.Leaser, key string) {
		_, err := from.Lease(t.Context(), leaser.Request{Key: key, Count: 10})
		require.NoError(t, err)
	}
	verdict := func() Verdict { return ledgerClaims(t.Context(), sys).Verdict }
	lease(sys.Leaser, "a")
	assert.Equal(t, OK, verdict())
	lease(sys.Redis, "a")
	assert.Equal(t, Note, verdict())
	lease(sys.Redis, "a")
	lease(sys.Redis, "a")
	assert.Equal(t, Risk, verdict())

	_, err := sys.Admin.Init(t.Context(), false)
	require.NoError(t, err)
	assert.Equal(t, OK, verdict())
	lease(sys.Redis, "never claimed")
	assert.Equal(t, Risk, verdict())
}
