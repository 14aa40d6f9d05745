package rules_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seqlease/seqlease/rules"
)

// smallSpec draws a rule with few enough numbers to list them all.
func smallSpec(t *rapid.T) rules.Spec {
	tokens := rapid.SliceOfN(rapid.SampledFrom([]string{
		"A", "B", "I", "0", "1", "3", "{date:MM}", "{date:dd}", "{date:HH}", "{date:M}", "{date:d}", "{month:roman}", "{quarter}", "{var:v:1}", "{var:w}",
		"{check:luhn}", "{check:mod97}", "{check:gs1}", "{check:fi}", "{check:ch}", "{check:be}", "{check:rf}",
	}), 1, 2).Draw(t, "tokens")
	tokens = append(tokens, oneOf(t, "serial", "{serial:1}", "{serial:1}", "{serial:2}", "{serial:1:base32}", "{serial:1:base36}"))
	spec := rules.Spec{Pattern: strings.Join(rapid.Permutation(tokens).Draw(t, "order"), ""), Reset: rules.Never}
	spec.Start, spec.End = oneOf[int64](t, "start", 1, 1, 4, 35), oneOf[int64](t, "end", 0, 0, 3, 20)
	switch oneOf(t, "mode", "", "", "widen", "scramble") {
	case "widen":
		spec.Overflow, spec.End = rules.OverflowWiden, 120
	case "scramble":
		spec.Scramble = true
	}
	return spec
}

// smallRule compiles spec, with a few values for its free-width variable, or returns nil.
func smallRule(t *rapid.T, id string, spec rules.Spec) *rules.Rule {
	if strings.Contains(spec.Pattern, "{var:w}") {
		spec.Vars = limit("w", oneOf(t, "limit",
			rules.VarLimit{Values: []string{"A", "1"}}, rules.VarLimit{Values: []string{"A1", "11", "1"}}, rules.VarLimit{Form: "A1?|11"}))
	}
	rule, _ := rules.Compile(id, spec, utc)
	return rule
}

// everyText maps each of the rule's numbers to its counter and serial.
func everyText(t *rapid.T, rule *rules.Rule) map[string]string {
	varSets := [][]rules.Var{nil}
	for _, name := range rule.Vars() {
		values := []string{"A", "1", "A1", "11"}
		if name == "v" {
			values = strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789!", "")
		}
		var wider [][]rules.Var
		for _, value := range values {
			for _, vars := range varSets {
				wider = append(wider, append(slices.Clone(vars), rules.Var{Name: name, Value: value}))
			}
		}
		varSets = wider
	}
	texts, start := map[string]string{}, rule.Effective().Start
	for _, vars := range varSets {
		seen := map[string]bool{}
		for at := moment2020; at.Year() == 2020; {
			s, err := rule.Stamp(at, vars...)
			if errors.Is(err, rules.ErrInvalidVariable) {
				break
			}
			require.NoError(t, err)
			_, at = s.Span()
			if first := s.Number(start).String(); !seen[first] {
				seen[first] = true
				for n := range s.Batch(start, int(rule.MaxSerial()-start+1)).All() {
					text, source := n.String(), fmt.Sprint(n.Key(), " ", n.Serial())
					if other := texts[text]; other != "" && other != source {
						t.Fatalf("%s prints %s as %s and as %s", rule.Spec().Pattern, text, other, source)
					}
					texts[text] = source
				}
			}
			if len(seen) >= 24 && strings.Count(rule.Spec().Pattern, "{") == 2 && strings.Contains(rule.Spec().Pattern, "HH") {
				break
			}
		}
	}
	return texts
}

var moment2020 = time.Date(2020, 1, 1, 0, 0, 0, 0, time.UTC)

// listable leaves out the few rules that would take long to list.
func listable(spec rules.Spec) bool {
	return !strings.Contains(spec.Pattern, "HH") || strings.Count(spec.Pattern, "{") == 2
}

func drawSmallRule(t *rapid.T, id string, draw func() rules.Spec) *rules.Rule {
	for {
		if spec := draw(); listable(spec) {
			if rule := smallRule(t, id, spec); rule != nil {
				return rule
			}
		}
	}
}

func TestOverlapCheckAgreesWithBruteForce(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		withKey := func(key string) func() rules.Spec {
			return func() rules.Spec {
				spec := smallSpec(t)
				spec.Key = key
				return spec
			}
		}
		a := drawSmallRule(t, "a", withKey("a"))
		textsA := everyText(t, a)
		var set rules.Set
		set.Add(a)
		for range 3 {
			b := drawSmallRule(t, "b", withKey("b"))
			textsB := everyText(t, b)
			overlap, clash := errors.AsType[*rules.OverlapError](set.Overlap(t.Context(), b))
			if verdicts[clash]++; clash {
				// Where both have a variable, any character stands for all.
				example := strings.Map(func(c rune) rune { return map[bool]rune{true: '!', false: c}[c < '0'] }, overlap.Example)
				require.True(t, textsA[example] != "" && textsB[example] != "", overlap)
				continue
			}
			for text := range textsA {
				if textsB[text] != "" {
					t.Fatalf("%s and %s both print %s", a.Spec().Pattern, b.Spec().Pattern, text)
				}
			}
		}
	})
	require.Len(t, verdicts, 2, "the rules drawn must give both verdicts")
}

// Two versions with one pattern may print a text only as one serial of one counter.
func TestAcceptedEditRepeatsNothing(t *testing.T) {
	verdicts := map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		old := drawSmallRule(t, "r", func() rules.Spec { return smallSpec(t) })
		edited := drawSmallRule(t, "r", func() rules.Spec {
			spec := smallSpec(t)
			spec.Pattern = old.Spec().Pattern
			return spec
		})
		var set rules.Set
		set.Add(old)
		accepted := set.Overlap(t.Context(), edited) == nil
		if verdicts[accepted]++; !accepted {
			return
		}
		before := everyText(t, old)
		for text, source := range everyText(t, edited) {
			if before[text] != "" && before[text] != source {
				t.Fatalf("%s was %s and is now %s", text, before[text], source)
			}
		}
	})
	require.Len(t, verdicts, 2, "the edits drawn must give both verdicts")
}

// A large set files its rules in an index, which must lose none of them.
func TestLargeSetFindsWhatPairsFind(t *testing.T) {
	verdicts := map[bool]int{}
	var members []*rules.Rule
	var set rules.Set
	rapid.Check(t, func(t *rapid.T) {
		tokens := rapid.SliceOfN(rapid.SampledFrom([]string{"A", "B", "1", "2", "-", "X", "{date:M}", "{month:roman}", "{var:a}", "{var:b}", "{var:c:1}"}), 3, 7).Draw(t, "tokens")
		tokens = append(tokens, oneOf(t, "serial", "{serial:1}", "{serial:2}", "{serial:1:base32}"))
		id := fmt.Sprint(len(members))
		rule, err := rules.Compile(id, rules.Spec{
			Pattern: strings.Join(rapid.Permutation(tokens).Draw(t, "order"), ""), Reset: rules.Never, Key: id,
			Overflow: oneOf[rules.Overflow](t, "overflow", "", "widen"),
		}, utc)
		if err != nil || len(members) >= 120 {
			return
		}
		first := slices.IndexFunc(members, func(other *rules.Rule) bool {
			var pair rules.Set
			pair.Add(other)
			return pair.Overlap(t.Context(), rule) != nil
		})
		overlap, clash := errors.AsType[*rules.OverlapError](set.Overlap(t.Context(), rule))
		verdicts[clash]++
		require.Equal(t, first >= 0, clash)
		if clash {
			require.Same(t, members[first], overlap.Other)
		}
		set.Add(rule)
		members = append(members, rule)
	})
	require.Len(t, verdicts, 2, "the rules drawn must give both verdicts")
	require.Greater(t, len(members), 30)
}
