package rules_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	_ "github.com/seqlease/seqlease/internal/seeded"
	"github.com/seqlease/seqlease/rules"
)

var (
	anyZone  = rapid.SampledFrom([]string{"UTC", "Asia/Kathmandu", "America/Sao_Paulo", "Europe/Berlin", "Pacific/Kiritimati"})
	anyToken = rapid.SampledFrom([]string{
		"A", "1", "-", "单", "{date:yyyy}", "{date:yy}", "{date:MM}", "{date:dd}", "{date:yyyyMMdd}", "{date:yyMM}", "{date:HH}", "{date:HHmmss}",
		"{isoyear}{isoweek}", "{fy:yy}", "{fyend:yyyy}", "{var:a}", "{var:b:1}", "{var:c}", "{random:1}", "{check:luhn}", "{check:mod97}",
	})
)

// drawRule draws specs until one compiles.
func drawRule(t *rapid.T) *rules.Rule {
	return rapid.Custom(func(t *rapid.T) *rules.Rule {
		tokens := append(rapid.SliceOfN(anyToken, 0, 5).Draw(t, "tokens"), "{serial:1}")
		rule, err := rules.Compile("r", rules.Spec{
			Pattern:   strings.Join(rapid.Permutation(tokens).Draw(t, "order"), ""),
			Reset:     rapid.SampledFrom([]rules.Reset{"", "", "hour", "day", "week", "month", "year", "never"}).Draw(t, "reset"),
			Zone:      anyZone.Draw(t, "zone"),
			DayStart:  rapid.SampledFrom([]string{"", "02:30", "23:59:59"}).Draw(t, "day start"),
			YearStart: rapid.SampledFrom([]int{1, 4}).Draw(t, "year start"),
			Key:       rapid.SampledFrom([]string{"", "k"}).Draw(t, "key"),
			Overflow:  rapid.SampledFrom([]rules.Overflow{"", "", "widen"}).Draw(t, "overflow"),
		}, utc)
		if err != nil {
			return nil
		}
		return rule
	}).Filter(func(r *rules.Rule) bool { return r != nil }).Draw(t, "rule")
}

// drawNumber keeps to a few dates, values and serials, so that texts often meet.
func drawNumber(t *rapid.T, rule *rules.Rule) (*rules.Stamp, int64) {
	pick := func(values ...int) int { return rapid.SampledFrom(values).Draw(t, "field") }
	at := time.Date(pick(2017, 2018, 2020), time.Month(pick(1, 3, 4, 11)), pick(0, 1, 4, 11), pick(0, 2, 11, 23), pick(0, 30), 0, 0, time.UTC)
	var vars []rules.Var
	for _, name := range rule.Vars() {
		values := []string{"1", "A", "号", "11", "1A"}
		if name == "b" {
			values = values[:3]
		}
		vars = append(vars, rules.Var{Name: name, Value: rapid.SampledFrom(values).Draw(t, name)})
	}
	s, err := rule.Stamp(at, vars...)
	require.NoError(t, err)
	return s, min(int64(pick(1, 2, 11, 111)), rule.MaxSerial())
}

func TestParsingUndoesPrinting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rule := drawRule(t)
		s, serial := drawNumber(t, rule)
		parsed, err := rule.Parse(s.Number(serial).String())
		require.NoError(t, err)
		require.Equal(t, serial, parsed.Serial)
		var vars []rules.Var
		for name, value := range parsed.Vars {
			vars = append(vars, rules.Var{Name: name, Value: value})
		}
		// The first moment with a clock reading may be one that daylight saving skipped.
		if parsed.Date != "" && (rule.Spec().Zone == "UTC" || !strings.Contains(rule.Spec().Pattern, "HH")) {
			again, err := rule.Stamp(parsed.Time, vars...)
			require.NoError(t, err)
			require.True(t, again.SameText(s), "%s came back as %s", s.Number(1), again.Number(1))
		}
	})
}

// A counter gives each serial once, so a number can repeat only if its text has two sources.
func TestNoRulePrintsANumberTwice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		spec, sources := drawRule(t).Spec(), map[string]string{}
		for range 60 {
			spec.Zone = anyZone.Draw(t, "host's zone")
			rule, err := rules.Compile("r", spec, utc)
			require.NoError(t, err)
			s, serial := drawNumber(t, rule)
			text, source := s.Number(serial).String(), fmt.Sprint(s.Counter().Key, " ", s.Counter().ExpireAt, " ", serial)
			if first, seen := sources[text]; seen {
				require.Equal(t, first, source, "%s prints %s twice", spec.Pattern, text)
			}
			sources[text] = source
		}
	})
}

// smallRule draws a rule of at most four characters, with its own key.
func smallRule(t *rapid.T, id string) *rules.Rule {
	tokens := rapid.SliceOfN(rapid.SampledFrom([]string{"A", "B", "0", "1", "3", "{date:MM}", "{date:dd}", "{date:HH}", "{var:v:1}", "{check:luhn}"}), 1, 2).Draw(t, "tokens")
	tokens = append(tokens, rapid.SampledFrom([]string{"{serial:1}", "{serial:2}"}).Draw(t, "serial"))
	rule, err := rules.Compile(id, rules.Spec{
		Pattern: strings.Join(rapid.Permutation(tokens).Draw(t, "order"), ""), Key: id, Reset: rules.Never, MaxLength: 4,
		Start:    rapid.SampledFrom([]int64{1, 1, 4, 35}).Draw(t, "start"),
		Overflow: rapid.SampledFrom([]rules.Overflow{"", "widen"}).Draw(t, "overflow"),
	}, utc)
	if err != nil {
		return smallRule(t, id)
	}
	return rule
}

func everyText(t *rapid.T, rule *rules.Rule) map[string]bool {
	varSets := [][]rules.Var{nil}
	if len(rule.Vars()) > 0 {
		varSets = nil
		for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-" {
			varSets = append(varSets, []rules.Var{{Name: "v", Value: string(c)}})
		}
	}
	// Four characters leave room for one date field at most.
	texts, start := map[string]bool{}, rule.Effective().Start
	for i := range 31 + 12 {
		at := time.Date(2020, 1, 1+i, i%24, 0, 0, 0, time.UTC)
		if i >= 31 {
			at = time.Date(2020, time.Month(i-30), 1, 0, 0, 0, 0, time.UTC)
		}
		for _, vars := range varSets {
			s, err := rule.Stamp(at, vars...)
			require.NoError(t, err)
			for n := range s.Batch(start, int(rule.MaxSerial()-start+1)).All() {
				texts[n.String()] = true
			}
		}
		if !strings.Contains(rule.Spec().Pattern, "date") {
			break
		}
	}
	return texts
}

func TestOverlapCheckAgreesWithBruteForce(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		a, b := smallRule(t, "a"), smallRule(t, "b")
		textsA, textsB := everyText(t, a), everyText(t, b)
		var set rules.Set
		set.Add(a)
		overlap, clash := errors.AsType[*rules.OverlapError](set.Check(b))
		verdicts[clash]++
		if clash {
			require.True(t, textsA[overlap.Example] && textsB[overlap.Example], overlap)
			return
		}
		for text := range textsA {
			if textsB[text] {
				t.Fatalf("%s and %s both print %s", a.Spec().Pattern, b.Spec().Pattern, text)
			}
		}
	})
	require.Len(t, verdicts, 2, "the rules drawn must give both verdicts")
}
