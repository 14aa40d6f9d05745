package rules_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/rules"
)

func limit(name string, l rules.VarLimit) map[string]rules.VarLimit {
	return map[string]rules.VarLimit{name: l}
}

// bind gives the rule's variables values, in order.
func bind(rule *rules.Rule, values ...string) (*rules.Stamp, error) {
	var vars []rules.Var
	for i, name := range rule.Vars() {
		vars = append(vars, rules.Var{Name: name, Value: values[i]})
	}
	return rule.Stamp(time.Now(), vars...)
}

func TestNoTwoScopesShareAKey(t *testing.T) {
	rule := compile(t, rules.Spec{Pattern: "INV-{serial:4}", Scope: []string{"tenant", "site"}})
	assert.Equal(t, []string{"tenant", "site"}, rule.Vars())
	for key, values := range map[string][]string{
		"seqlease:n:INV-:a:b":       {"a", "b"},
		"seqlease:n:INV-:a%3Ab:c":   {"a:b", "c"},
		"seqlease:n:INV-:a:b%3Ac":   {"a", "b:c"},
		"seqlease:n:INV-:a%253Ab:c": {"a%3Ab", "c"},
	} {
		s, err := bind(rule, values...)
		require.NoError(t, err)
		assert.Equal(t, []string{key, "INV-0001"}, []string{s.Counter().Key, s.Number(1).String()})
	}
	_, err := rule.Stamp(time.Now())
	assert.ErrorContains(t, err, `"tenant" of rule "r": it has no value`)

	reading, err := rule.Read("INV-0007", rules.ReadOptions{Scope: []rules.Var{{Name: "tenant", Value: "a"}}})
	require.NoError(t, err)
	assert.EqualValues(t, 7, reading.Serial)
	assert.Empty(t, reading.Key, "the site is not known")
}

func TestSeparatorIsBarredOnlyBetweenTwoVariables(t *testing.T) {
	two := compile(t, rules.Spec{Pattern: "{var:org}-{var:site}-{serial:3}", MaxLength: 12})
	for want, values := range map[string][]string{
		`"org" of rule "r": its value holds '-'`:   {"a-b", "c"},
		`"site" of rule "r": its value holds '-'`:  {"a", "b-c"},
		"have 8 characters in all; give them 2 to": {"abcd", "efgh"},
	} {
		_, err := bind(two, values...)
		assert.ErrorIs(t, err, rules.ErrInvalidVariable)
		assert.ErrorContains(t, err, want)
	}
	parsed, err := two.Parse("abc-d/e-007")
	require.NoError(t, err)
	assert.Equal(t, rules.Parsed{Vars: map[string]string{"org": "abc", "site": "d/e"}, Serial: 7}, parsed)

	_, err = bind(compile(t, rules.Spec{Pattern: "{var:site}-{serial:3}"}), "a-b")
	assert.NoError(t, err)
}

func TestVariableLimits(t *testing.T) {
	rule := compile(t, rules.Spec{Pattern: "{var:site}-{serial:3}", Scope: []string{"tenant"}, Vars: map[string]rules.VarLimit{
		"site": {Values: []string{"SH", "BJ"}}, "tenant": {Form: "[a-z]{2}|[0-9]"},
	}})
	assert.Equal(t, []rules.Var{{Name: "site", Value: "SH"}, {Name: "tenant", Value: "aa"}}, rule.ExampleVars())
	_, err := bind(rule, "BJ", "ab")
	assert.NoError(t, err)
	for want, values := range map[string][]string{
		"use one of SH, BJ":       {"SH\u200b", "ab"},
		"must have the form [a-z": {"SH", "ab1"},
	} {
		_, err := bind(rule, values...)
		assert.ErrorIs(t, err, rules.ErrInvalidVariable)
		assert.ErrorContains(t, err, want)
	}
	_, err = rule.Parse("GZ-001")
	assert.ErrorIs(t, err, rules.ErrInvalidNumber)

	for want, limits := range map[string]map[string]rules.VarLimit{
		`"sight" is not in the pattern`:     limit("sight", rules.VarLimit{Form: "a"}),
		"give either values":                limit("site", rules.VarLimit{}),
		`"ABC": its value has 3 characters`: limit("site", rules.VarLimit{Values: []string{"ABC"}}),
		"write a regular expression":        limit("site", rules.VarLimit{Form: "a)|(b"}),
		"it repeats too much":               limit("site", rules.VarLimit{Form: "a{1,999}"}),
		"no value of 2 characters":          limit("site", rules.VarLimit{Form: "[A-Z]{3}|a "}),
	} {
		_, err := rules.Compile("r", rules.Spec{Pattern: "{var:site:2}{serial:3}", Vars: limits}, utc)
		assert.ErrorIs(t, err, rules.ErrInvalidRule)
		assert.ErrorContains(t, err, want)
	}
}

func TestValuesThatLookLikeOthers(t *testing.T) {
	for value, want := range map[string]string{
		"S\u200bH": "U+200B", "\u202eHS": "U+202E", "ＳＨ": "looks like 'S'", "a‐b": "looks like '-'",
		"e\u0301": "an accent", "P\u0410Y": "a Latin letter", "\u0421\u0410": "a Latin letter",
	} {
		warning := rules.Var{Name: "v", Value: value}.Warning()
		assert.Contains(t, warning, want)
		assert.NotContains(t, warning, value, "it must be escaped")
	}
	for _, value := range []string{"SH", "上海", "Zürich", "Москва", "Αθήνα", "กรุงเทพ", "فرع٣"} {
		assert.Empty(t, rules.Var{Name: "v", Value: value}.Warning())
	}
}
