package admin

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A ruleIndex finds the rule that counts on a key, by the fixed text that starts the rule's keys.
type ruleIndex struct {
	byID        map[string]*rules.Rule
	byStem      map[string][]*rules.Rule
	stemLengths []int            // rising
	crowds      map[string]crowd // the stems that many rules share
}

func (a *Admin) readRules(ctx context.Context) (ruleIndex, error) {
	if a.store == nil {
		return ruleIndex{}, nil
	}
	all, err := a.store.Rules(ctx)
	// Rules that cannot be read must not keep an operator from the counters, which their guards still describe.
	if errors.Is(err, leaser.ErrUnavailable) || ctx.Err() != nil {
		return ruleIndex{}, cmp.Or(err, ctx.Err())
	}
	index, lengths := ruleIndex{byID: map[string]*rules.Rule{}, byStem: map[string][]*rules.Rule{}}, map[int]bool{}
	for _, rule := range all {
		if stem := rule.KeyStem(); rule.SerialWidth() > 0 {
			index.byID[rule.ID()], index.byStem[stem], lengths[len(stem)] = rule, append(index.byStem[stem], rule), true
		}
	}
	index.stemLengths = slices.Sorted(maps.Keys(lengths))
	index.crowds = crowdsOf(index.byStem)
	return index, nil
}

// candidates returns the rules with the stem that may count on the key, in order of id.
func (x ruleIndex) candidates(stem, key string) []*rules.Rule {
	if c, crowded := x.crowds[stem]; crowded {
		return c.markedIn(key)
	}
	return x.byStem[stem]
}

// countingOn yields the rules that count on the key, with its period. Those that spell out most of the key come first.
func (x ruleIndex) countingOn(key string) iter.Seq2[*rules.Rule, rules.Counter] {
	return func(yield func(*rules.Rule, rules.Counter) bool) {
		for _, length := range slices.Backward(x.stemLengths) {
			if length > len(key) {
				continue
			}
			for _, rule := range x.candidates(key[:length], key) {
				if period, counts := rule.CounterOf(key); counts && !yield(rule, period) {
					return
				}
			}
		}
	}
}

// find returns nil if no rule counts on the key. Of several it prefers the one
// that leased last, which left its id in the guard or, in an older release, its limit.
func (x ruleIndex) find(c leaser.Counter) (found *rules.Rule, itsPeriod rules.Counter) {
	if rule := x.byID[c.Rule]; rule != nil {
		if period, counts := rule.CounterOf(c.Key); counts {
			return rule, period
		}
	}
	for rule, period := range x.countingOn(c.Key) {
		if c.Limit == 0 || c.Limit == rule.MaxSerial() {
			return rule, period
		}
		if found == nil {
			found, itsPeriod = rule, period
		}
	}
	return found, itsPeriod
}

// lowestLimit returns the serial that spends the key for the first of its rules, or 0 if it has none.
func (x ruleIndex) lowestLimit(key string) (lowest int64) {
	var stem string
	for rule := range x.countingOn(key) {
		if lowest != 0 && rule.KeyStem() != stem {
			break // only a variable could make this one's key the same
		}
		stem, lowest = rule.KeyStem(), min(cmp.Or(lowest, maxSerial), rule.MaxSerial())
	}
	return lowest
}

// ownKeys returns a test for the keys that rules name outright, which lie
// outside the prefix. It is nil if there are none.
func (x ruleIndex) ownKeys(keyPrefix string) func(key string) bool {
	for stem := range x.byStem {
		if !strings.HasPrefix(stem, keyPrefix) {
			return func(key string) bool { return x.lowestLimit(key) > 0 }
		}
	}
	return nil
}
