package rules_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/rules"
)

func FuzzPattern(f *testing.F) {
	for _, seed := range []string{"YF{date:yyyyMMdd}{serial:7}{random:3}", "{fy:yy}{isoyear}{isoweek}{serial:1}{check:mod97}", "{", "销{var:a:2}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		rule, err := rules.Compile("r", rules.Spec{Pattern: pattern, YearStart: 4}, utc)
		if err != nil {
			require.ErrorIs(t, err, rules.ErrInvalidRule)
			return
		}
		s, err := rule.Stamp(moment(t, someDay))
		if err != nil {
			require.ErrorIs(t, err, rules.ErrInvalidVariable)
			return
		}
		_, err = rule.Parse(s.Number(1).String())
		require.NoError(t, err)
	})
}

func FuzzNumber(f *testing.F) {
	rule := compile(f, rules.Spec{Pattern: "S{var:site:2}{date:yyMMddHH}-{serial:2}", Overflow: rules.OverflowWiden})
	for _, seed := range []string{"SAB26122510-01", "S上海24022923-12345", "SAB26132510-001"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, number string) {
		parsed, err := rule.Parse(number)
		if err != nil {
			require.ErrorIs(t, err, rules.ErrInvalidNumber)
			return
		}
		s, err := rule.Stamp(parsed.Time, rules.Var{Name: "site", Value: parsed.Vars["site"]})
		require.NoError(t, err)
		require.Equal(t, number, s.Number(parsed.Serial).String())
	})
}
