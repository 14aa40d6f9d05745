package doctor

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

func TestBrokenAndOverlappingRulesAreRisks(t *testing.T) {
	server := redistest.Start(t)
	server.Do("HSET", "seqlease:rules", "broken", "x", "a", "prefix:A,seq:a,seq_len:4", "a1", "prefix:A1,seq:b,seq_len:3", "fine", "prefix:F,seq:f,seq_len:3")
	sys, err := (&config.Config{Redis: config.Redis{URL: server.URL()}}).NewSystem()
	require.NoError(t, err)
	defer sys.Close(t.Context())
	_, findings := examineRules(t.Context(), sys)
	require.Len(t, findings, 2)
	for i, want := range []string{`"a1": it and rule "a" (A{serial:4}) can both print A1001`, `"broken"`} {
		assert.Equal(t, Risk, findings[i].Verdict)
		assert.Contains(t, findings[i].Detail, want)
	}
}

func TestAnUnreadableStoredRuleIsNotBlamedOnTheFile(t *testing.T) {
	for name, damage := range map[string][]string{
		"value":   {"seqlease:rules", "mangled", "{"},
		"newer":   {"seqlease:rules", "mangled", `{"version":99}`},
		"history": {"{seqlease:rules}:history", "mangled", "{"},
	} {
		t.Run(name, func(t *testing.T) {
			server := redistest.Start(t)
			server.Do("HSET", damage...)
			sys, err := (&config.Config{Redis: config.Redis{URL: server.URL()}, Rules: map[string]rules.Spec{"order": {Pattern: "SO{serial:6}"}}}).NewSystem()
			require.NoError(t, err)
			defer sys.Close(t.Context())
			_, findings := examineRules(t.Context(), sys)
			require.Len(t, findings, 1)
			assert.Equal(t, Risk, findings[0].Verdict)
			assert.Contains(t, findings[0].Detail, `"mangled"`)
			assert.NotContains(t, findings[0].Detail, `"order"`)
			assert.Contains(t, findings[0].Fix, "stored rule")
		})
	}
}

func TestWhatAStoreWroteIsCheckedAgain(t *testing.T) {
	server := redistest.Start(t)
	sys, err := (&config.Config{Redis: config.Redis{URL: server.URL()}}).NewSystem()
	require.NoError(t, err)
	defer sys.Close(t.Context())
	risk := func(want string) {
		t.Helper()
		_, findings := examineRules(t.Context(), sys)
		require.Len(t, findings, 1)
		assert.Equal(t, Risk, findings[0].Verdict)
		assert.Contains(t, findings[0].Detail, want)
	}
	const histories = "{seqlease:rules}:history"
	_, err = sys.Store.Put(t.Context(), "plain", rules.Spec{Pattern: "A0{serial:3}"})
	require.NoError(t, err)
	server.Do("HSET", "seqlease:rules", "code", `{"version":2,"pattern":"A{serial:4:base32}"}`)
	risk("can both print")
	server.Do("HSET", histories, "code", `{"version":1,"versions":[{"pattern":"A{serial:4:base32}"}]}`)
	risk("has had that pattern")

	server.Do("HDEL", "seqlease:rules", "plain")
	server.Do("HDEL", "seqlease:rules", "code")
	server.Do("HSET", histories, "code", "{cut")
	risk("cannot be read")
}

func TestRulesThatAreLegalButDoubtful(t *testing.T) {
	sys, err := (&config.Config{Redis: config.Redis{URL: redistest.Start(t).URL()}, Rules: map[string]rules.Spec{
		"foreign": {Pattern: "%Y-{serial:4}"},
		"open":    {Pattern: "W{var:site}-{serial:4}"},
		"shared":  {Pattern: "WX-{serial:6}", AllowOverlap: true},
		"listed":  {Pattern: "L{var:site}-{serial:4}", Vars: map[string]rules.VarLimit{"site": {Values: []string{"SH"}}}},
	}}).NewSystem()
	require.NoError(t, err)
	defer sys.Close(t.Context())
	_, findings := examineRules(t.Context(), sys)
	require.Len(t, findings, 4, "%v", findings)
	for i, want := range []string{"none is broken", `rule "foreign"`, `rule "shared"`, `rule "open" takes any value of site`} {
		assert.Contains(t, findings[i].Detail, want)
	}
}
