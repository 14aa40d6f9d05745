package admin

import (
	"regexp"
	"slices"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

// fewRules is the most rules that are tried on a key one by one.
const fewRules = 8

// A crowd is many rules whose keys start alike, as those that open with a variable or
// a date do. It files each by a mark: some later fixed text that all its keys hold.
type crowd struct {
	byMark  map[string][]*rules.Rule
	lengths map[int]bool
}

func crowdsOf(byStem map[string][]*rules.Rule) map[string]crowd {
	crowds := map[string]crowd{}
	for stem, members := range byStem {
		if len(members) > fewRules {
			crowds[stem] = newCrowd(members)
		}
	}
	return crowds
}

// newCrowd gives each rule the mark that fewest others have.
func newCrowd(members []*rules.Rule) crowd {
	choices, uses := make([][]string, len(members)), map[string]int{}
	for i, rule := range members {
		choices[i] = marksOf(rule.Spec())
		for _, mark := range choices[i] {
			uses[mark]++
		}
	}
	c := crowd{byMark: map[string][]*rules.Rule{}, lengths: map[int]bool{}}
	for i, rule := range members {
		mark := slices.MinFunc(choices[i], func(a, b string) int { return uses[a] - uses[b] })
		c.byMark[mark], c.lengths[len(mark)] = append(c.byMark[mark], rule), true
	}
	return c
}

var token = regexp.MustCompile(`\{[^}]*\}`)

// marksOf returns the runs of fixed text in a rule's keys, some of which may be empty.
func marksOf(spec rules.Spec) []string {
	if spec.Key != "" {
		return []string{spec.Key}
	}
	return token.Split(spec.Pattern, -1)
}

// markedIn returns the rules whose mark the key holds, in order of id.
func (c crowd) markedIn(key string) (found []*rules.Rule) {
	found = slices.Clone(c.byMark[""])
	for length := range c.lengths {
		for at := 0; length > 0 && at+length <= len(key); at++ {
			found = append(found, c.byMark[key[at:at+length]]...)
		}
	}
	slices.SortFunc(found, func(a, b *rules.Rule) int { return strings.Compare(a.ID(), b.ID()) })
	return slices.Compact(found)
}
