package compat_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// wording lists the JSON fields that are written for people or made up by the server. Only their types must stay.
// So it is with "used", which the first release wrongly counted from 1 and not from a rule's start.
var wording = []string{"detail", "error", "fix", "server", "revision", "used", "warnings"}

// lacks returns the path of everything in the release's JSON that today's has dropped or changed. Today's may add fields.
func lacks(path string, old, current any, sameValues bool) (missing []string) {
	if reflect.TypeOf(old) != reflect.TypeOf(current) {
		return []string{fmt.Sprintf("%s: was %v, is %v", path, old, current)}
	}
	switch old := old.(type) {
	case map[string]any:
		for name, value := range old {
			missing = append(missing, lacks(path+"."+name, value, current.(map[string]any)[name], sameValues && !slices.Contains(wording, name))...)
		}
	case []any:
		elements := current.([]any)
		if len(elements) == 0 && len(old) > 0 || sameValues && len(elements) != len(old) {
			return []string{fmt.Sprintf("%s: had %d elements, has %d", path, len(old), len(elements))}
		}
		for i, value := range old {
			fits := func(element any) bool { return lacks("", value, element, false) == nil }
			if sameValues || !slices.ContainsFunc(elements, fits) {
				missing = append(missing, lacks(fmt.Sprintf("%s[%d]", path, i), value, elements[min(i, len(elements)-1)], sameValues)...)
			}
		}
	default:
		if sameValues && old != current {
			missing = append(missing, fmt.Sprintf("%s: was %v, is %v", path, old, current))
		}
	}
	return missing
}

// assertAnswers holds today's answers to those that a release gave.
func assertAnswers(t *testing.T, path string, current []answer) {
	t.Helper()
	var old []answer
	readJSON(t, path, &old)
	require.Len(t, current, len(old))
	for i, want := range old {
		got := current[i]
		require.Equal(t, want.Step, got.Step)
		assert.Equal(t, want.Status, got.Status, want.Step)
		for name, value := range want.Headers {
			assert.Equal(t, value, got.Headers[name], "%s: %s", want.Step, name)
		}
		assert.Empty(t, lacks("", want.JSON, got.JSON, !strings.HasPrefix(want.Step, "fields ")), want.Step)
		if want.Step == "GET /metrics" {
			require.NotEmpty(t, want.Lines)
			assert.Subset(t, got.Lines, want.Lines)
		} else {
			assert.Equal(t, want.Lines, got.Lines, want.Step)
		}
	}
}

func TestComparisonAllowsOnlyAdditions(t *testing.T) {
	t.Parallel()
	const old = `{"a": [{"n": 1}], "detail": "x"}`
	for current, kept := range map[string]bool{
		`{"a": [{"n": 1, "m": 2}], "detail": "y", "b": 3}`: true,
		`{"a": [{"n": 2}], "detail": "x"}`:                 false,
		`{"a": [{"n": "1"}], "detail": "x"}`:               false,
		`{"a": [{"m": 1}], "detail": "x"}`:                 false,
		`{"a": [], "detail": "x"}`:                         false,
		`{"a": [{"n": 1}]}`:                                false,
	} {
		var oldValue, currentValue any
		require.NoError(t, json.Unmarshal([]byte(old), &oldValue))
		require.NoError(t, json.Unmarshal([]byte(current), &currentValue))
		assert.Equal(t, kept, lacks("", oldValue, currentValue, true) == nil, current)
	}
}
