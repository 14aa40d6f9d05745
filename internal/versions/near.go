package versions

import (
	"slices"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

// Near returns a test that passes every spec that may clash with one of some
// rules. Two can only if the fixed text that opens one starts that of the other,
// or if they name one key. So a check need not compile all that is stored.
func Near(some []*rules.Rule) func(rules.Spec) bool {
	var openings []string
	keys := map[string]bool{}
	for _, rule := range some {
		openings = append(openings, opening(rule.Spec().Pattern))
		keys[rule.Spec().Key] = true
	}
	slices.Sort(openings)
	return func(spec rules.Spec) bool {
		text := opening(spec.Pattern)
		next, _ := slices.BinarySearch(openings, text)
		if next < len(openings) && strings.HasPrefix(openings[next], text) {
			return true
		}
		for end := range len(text) {
			if _, found := slices.BinarySearch(openings[:next], text[:end]); found {
				return true
			}
		}
		return spec.Key != "" && keys[spec.Key]
	}
}

// opening ignores letter case, so that rules that differ only in that can be warned of.
func opening(pattern string) string {
	text, _, _ := strings.Cut(pattern, "{")
	return strings.ToUpper(text)
}
