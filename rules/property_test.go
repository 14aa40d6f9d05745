package rules_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/seqlease/seqlease/internal/test/seeded"
	"github.com/seqlease/seqlease/rules"
)

var (
	anyZone  = rapid.SampledFrom([]string{"UTC", "Asia/Kathmandu", "America/Sao_Paulo", "Europe/Berlin", "Pacific/Kiritimati"})
	anyToken = rapid.SampledFrom([]string{
		"A", "1", "-", "-", "/", "单", "{date:yyyy}", "{date:yy}", "{date:MM}", "{date:dd}", "{date:yyyyMMdd}", "{date:yyMM}", "{date:HH}", "{date:HHmmss}",
		"{isoyear}{isoweek}", "{fy:yy}", "{fyend:yyyy}", "{var:a}", "{var:b:1}", "{var:c}", "{random:1}", "{check:luhn}", "{check:mod97}",
		"{date:M}", "{date:d}", "{date:yy/M/d}", "{date:MMM}", "{date:DDD}", "{date:yyDDD}", "{month:roman}", "{quarter}", "{fy:yy}{quarter}",
		"{isoyear:yy}{isoweek}", "{buddhist:yy}", "{buddhist:yyyy}", "{var:a}-{var:c}",
		"{check:gs1}", "{check:s10}", "{check:fi}", "{check:ch}", "{check:be}", "{check:rf}",
	})
)

func oneOf[T any](t *rapid.T, label string, values ...T) T {
	return rapid.SampledFrom(values).Draw(t, label)
}

// drawRule draws specs until one compiles.
func drawRule(t *rapid.T) *rules.Rule {
	for {
		serial := oneOf(t, "serial", "{serial:1}", "{serial:1}", "{serial:3}", "{serial:8}", "{serial:2:base32}", "{serial:1:base36}")
		tokens := append(rapid.SliceOfN(anyToken, 0, 5).Draw(t, "tokens"), serial)
		rule, err := rules.Compile("r", rules.Spec{
			Pattern:      strings.Join(rapid.Permutation(tokens).Draw(t, "order"), ""),
			Reset:        oneOf[rules.Reset](t, "reset", "", "", "hour", "day", "week", "month", "quarter", "year", "never"),
			Zone:         anyZone.Draw(t, "zone"),
			DayStart:     oneOf(t, "day start", "", "02:30", "23:59:59"),
			YearStart:    oneOf[rules.FiscalStart](t, "year start", 1, 4, 11),
			YearStartDay: oneOf(t, "its day", 0, 0, 6, 30),
			Key:          oneOf(t, "key", "", "k"),
			Overflow:     oneOf[rules.Overflow](t, "overflow", "", "", "widen"),
			Scramble:     oneOf(t, "scramble", false, false, true),
			End:          oneOf[int64](t, "end", 0, 0, 9),
			Scope:        oneOf[rules.Names](t, "scope", nil, nil, rules.Names{"s"}, rules.Names{"s", "t"}),
		}, utc)
		if err == nil {
			return rule
		}
	}
}

// drawMoment keeps to a few moments, near the ends of periods, so that texts often meet.
func drawMoment(t *rapid.T) time.Time {
	pick := func(values ...int) int { return oneOf(t, "field", values...) }
	return time.Date(pick(2017, 2018, 2020), time.Month(pick(1, 3, 4, 11)), pick(0, 1, 4, 11), pick(0, 2, 11, 23), pick(0, 30), 0, 0, time.UTC)
}

func drawVars(t *rapid.T, rule *rules.Rule) []rules.Var {
	for {
		var vars []rules.Var
		for _, name := range rule.Vars() {
			values := []string{"1", "A", "号", ":", "-", "11", "1A", "1:", "%3A"}
			if name == "b" {
				values = values[:5]
			}
			vars = append(vars, rules.Var{Name: name, Value: oneOf(t, name, values...)})
		}
		// A value may hold a separator.
		if _, err := rule.Stamp(time.Now(), vars...); err == nil {
			return vars
		}
	}
}

func drawNumber(t *rapid.T, rule *rules.Rule, vars []rules.Var) (*rules.Stamp, int64) {
	s, err := rule.Stamp(drawMoment(t), vars...)
	require.NoError(t, err)
	return s, min(oneOf[int64](t, "serial", 1, 2, 11, 111, 12345678901), rule.MaxSerial())
}

func TestParsingUndoesPrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := drawRule(t)
		vars := drawVars(t, rule)
		s, serial := drawNumber(t, rule, vars)
		reading, err := rule.Read(s.Number(serial).String(), rules.ReadOptions{Scope: vars})
		require.NoError(t, err)
		require.Equal(t, serial, reading.Serial)
		require.Equal(t, s.Counter(), reading.Counter)
		for _, v := range vars[:len(vars)-len(rule.Spec().Scope)] {
			require.Equal(t, v.Value, reading.Vars[v.Name])
		}
		// The first moment with a clock reading may be one that daylight saving skipped.
		if reading.Date != "" && (rule.Spec().Zone == "UTC" || !strings.Contains(rule.Spec().Pattern, "HH")) {
			again, err := rule.Stamp(reading.Time, vars...)
			require.NoError(t, err)
			require.True(t, again.SameText(s), "%s came back as %s", s.Number(1), again.Number(1))
		}
		counter, known := rule.CounterOf(s.Counter().Key)
		require.True(t, known && strings.HasPrefix(counter.Key, rule.KeyStem()), s.Counter().Key)
		require.Equal(t, s.Counter(), counter)
	})
}

// A counter gives each serial once, so a number can repeat only if its text has
// two sources, or if its key has two periods and so expires too soon.
func TestNoRulePrintsANumberTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, sources, owners := drawRule(t).Spec(), map[string]string{}, map[string]string{}
		hosts := map[string]*rules.Rule{}
		for range 60 {
			if spec.Zone = anyZone.Draw(t, "host's zone"); hosts[spec.Zone] == nil {
				var err error
				hosts[spec.Zone], err = rules.Compile("r", spec, utc)
				require.NoError(t, err)
			}
			vars := drawVars(t, hosts[spec.Zone])
			s, serial := drawNumber(t, hosts[spec.Zone], vars)
			counter, scope := s.Counter(), fmt.Sprint(vars[len(vars)-len(spec.Scope):])
			text, source := s.Number(serial).String()+scope, fmt.Sprint(counter.Key, " ", counter.ExpireAt, " ", serial)
			if first, seen := sources[text]; seen {
				require.Equal(t, first, source, "%s prints %s twice", spec.Pattern, text)
			}
			owner := fmt.Sprint(counter.ExpireAt, scope)
			if first, seen := owners[counter.Key]; seen {
				require.Equal(t, first, owner, "%s has two periods or scopes", counter.Key)
			}
			sources[text], owners[counter.Key] = source, owner
		}
	})
}

func TestStampHoldsForJustItsSpan(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := drawRule(t)
		vars, at := drawVars(t, rule), drawMoment(t).Add(time.Duration(rapid.IntRange(0, 1e9).Draw(t, "jitter"))*time.Millisecond)
		// A rule of its own has seen no other moment.
		sameAt := func(s *rules.Stamp, at time.Time) bool {
			fresh, err := rules.Compile("r", rule.Spec(), utc)
			require.NoError(t, err)
			other, err := fresh.Stamp(at, vars...)
			return err == nil && other.SameText(s) && other.Counter() == s.Counter()
		}
		s, err := rule.Stamp(at, vars...)
		require.NoError(t, err)
		from, until := s.Span()
		require.True(t, covers(s, at) && covers(s, from) && !covers(s, until) && !covers(s, from.Add(-1)))
		require.True(t, sameAt(s, from) && sameAt(s, until.Add(-1)), "%s to %s", from, until)
		// With the clock shown, a span also ends at a change of offset or of the business day.
		if spec := rule.Spec(); spec.Zone == "UTC" && spec.DayStart == "" || !strings.Contains(spec.Pattern, "HH") {
			require.False(t, sameAt(s, from.Add(-1)) || sameAt(s, until), "%s to %s could be wider", from, until)
		}
		if next, err := rule.Stamp(until, vars...); err == nil {
			require.True(t, sameAt(next, until))
		}
	})
}
