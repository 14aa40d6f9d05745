package rules_test

import (
	"encoding/json"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/rules"
)

// A releaseCase is a line that testdata/corpus wrote with a release.
type releaseCase struct {
	Spec        rules.Spec
	At          time.Time
	Vars        []rules.Var
	Serial, Max int64
	Fingerprint string
	Text, Key   string
	End, Expire int64  // Unix times, or 0
	Parsed      string // the time that parsing gave
}

func TestRulesPrintWhatEachReleasePrinted(t *testing.T) {
	for _, release := range []string{"7c5bb78", "d20dda7"} {
		t.Run(release, func(t *testing.T) { replay(t, "testdata/"+release+".jsonl") })
	}
}

func replay(t *testing.T, path string) {
	defaults := rules.Defaults{Zone: "UTC", ScrambleSecret: rules.NewSecret("the secret of the corpus")}
	file, err := os.Open(path)
	require.NoError(t, err)
	defer file.Close()
	unix := func(t time.Time) int64 { return max(t.Unix(), 0) }
	cases := 0
	for decoder := json.NewDecoder(file); decoder.More(); cases++ {
		var want releaseCase
		require.NoError(t, decoder.Decode(&want))
		rule, err := rules.Compile("r", want.Spec, defaults)
		require.NoError(t, err)
		s, err := rule.Stamp(want.At, want.Vars...)
		require.NoError(t, err, want.Spec.Pattern)
		parsed, err := rule.Read(want.Text, rules.ReadOptions{Scope: want.Vars})
		require.NoError(t, err)

		got := releaseCase{
			Spec: want.Spec, At: want.At, Vars: want.Vars, Serial: parsed.Serial, Max: rule.MaxSerial(), Fingerprint: rule.Fingerprint(),
			Text: s.Number(want.Serial).String(), Key: s.Counter().Key, End: unix(s.Counter().End), Expire: unix(s.Counter().ExpireAt),
		}
		if !parsed.Time.IsZero() {
			got.Parsed = parsed.Time.Format(time.RFC3339)
		}
		require.Equal(t, want, got)
		_, counts := rule.CounterOf(want.Key)
		require.True(t, counts, want.Key)
	}
	assert.GreaterOrEqual(t, cases, 600)
}
