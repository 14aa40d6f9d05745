package compat_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// wording lists the JSON fields that are written for people or made up by the server. Only their types must stay.
// So it is with "used", which the release wrongly counted from 1 and not from a rule's start.
var wording = []string{"detail", "error", "fix", "server", "revision", "used"}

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

func assertKeepsJSON(t *testing.T, step, old, current string, sameValues bool) {
	t.Helper()
	var oldValue, currentValue any
	require.NoError(t, json.Unmarshal([]byte(old), &oldValue), step)
	require.NoError(t, json.Unmarshal([]byte(current), &currentValue), step)
	assert.Empty(t, lacks("", oldValue, currentValue, sameValues), step)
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
