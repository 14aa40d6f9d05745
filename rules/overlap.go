package rules

import (
	"context"
	"fmt"
	"maps"
	"slices"
)

// OverlapError says that two rules, or two versions of one, can print the same
// number, or would print one counter's serials in two ways. It wraps [ErrInvalidRule].
type OverlapError struct {
	// Rule is the one refused, and Other the one it clashes with.
	Rule, Other *Rule
	// Example is a number that both print. It is empty if the search gave up
	// before it could find one or rule one out, or if only their counters clash.
	Example string
}

func (e *OverlapError) Error() string {
	other := fmt.Sprintf("rule %q (%s)", e.Other.id, e.Other.spec.Pattern)
	if e.Other.id == e.Rule.id {
		other = fmt.Sprintf("another version of itself (%s)", e.Other.spec.Pattern)
	}
	clash, fix, waiver := "can both print "+e.Example, "change its fixed text or a width", "to accept the risk"
	if e.Example == "" {
		clash = "may print the same number"
	}
	switch {
	case e.Rule.recodes(e.Other):
		if e.Example == "" {
			clash = "count on the same key"
		}
		fix = "a counter keeps its alphabet and its scramble, and a scrambled one its start and end, so start a new series with other fixed text"
		if e.Rule.spec.Key != "" {
			fix += " and another key"
		}
		waiver = "if the counter has issued nothing"
	case e.Rule.sharesCounters(e.Other) && e.Rule.spec.Retain != e.Other.spec.Retain:
		fix = fmt.Sprintf("on one counter, the longer retain would restart periods that the shorter let expire, so use retain: %s", e.Other.spec.Retain)
	case e.Rule.sharesCounters(e.Other):
	case e.Rule.text.sameForms(e.Other.text.parts) && !slices.Equal(e.Rule.spec.Scope, e.Other.spec.Scope):
		fix = "keep the same scope, or " + fix
	case e.Rule.text.sameForms(e.Other.text.parts):
		fix = "keep the same reset, year_start and key, or " + fix
	}
	return fmt.Sprintf("%v %q: it and %s %s; %s, or set allow_overlap %s", ErrInvalidRule, e.Rule.id, other, clash, fix, waiver)
}

// Unwrap returns [ErrInvalidRule].
func (e *OverlapError) Unwrap() error { return ErrInvalidRule }

// checkBeside returns an *OverlapError if r can print a number that other can, or once could.
func (r *Rule) checkBeside(ctx context.Context, other member) error {
	example, clash := r.clashWith(ctx, other)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case clash || r.recodes(other.Rule):
		return &OverlapError{Rule: r, Other: other.Rule, Example: example}
	}
	return nil
}

// clashWith looks for a text that the two rules can take from different counters, or as different serials.
func (r *Rule) clashWith(ctx context.Context, other member) (example string, clash bool) {
	g := anyText
	if r.text.sameForms(other.text.parts) {
		// With the same fields, a text that both cut alike has one serial and one period.
		disjoint := r.serial.last < other.serial.first || other.serial.last < r.serial.first
		succeeds := r.id == other.id || other.retired
		retains := r.spec.Retain == other.spec.Retain || r.spec.Retain < other.spec.Retain && succeeds
		if disjoint || retains && r.sharesCounters(other.Rule) {
			if r.text.delimited() && other.text.delimited() {
				return "", false
			}
			g = cutDifferently
		}
	}
	if r.sharesNoScope(other.Rule) {
		return "", false
	}
	found, clash := findCommon(ctx, &r.text, &other.text, g)
	return found.text, clash
}

// sharesCounters reports whether equal fields of the two rules always come from one counter and one serial.
func (r *Rule) sharesCounters(other *Rule) bool {
	reset := r.spec.Reset
	fiscal := reset == Yearly || reset == Quarterly || reset != Never && r.text.showsCycle(Yearly, Quarterly)
	return reset == other.spec.Reset && slices.Equal(r.spec.Scope, other.spec.Scope) && r.coding() == other.coding() &&
		r.text.sameForms(other.text.parts) && r.key.sameForms(other.key.parts) &&
		(!fiscal || r.calendar.yearStart == other.calendar.yearStart)
}

// recodes reports whether the rules have the same keys but print serials
// differently. A store would refuse one of them at its first lease.
func (r *Rule) recodes(other *Rule) bool {
	return r.coding() != other.coding() && r.key.sameForms(other.key.parts) && !r.sharesNoScope(other)
}

// sharesNoScope reports whether both rules have a variable in their scopes, and no value of it in common.
func (r *Rule) sharesNoScope(other *Rule) bool {
	for _, p := range r.scope() {
		for _, q := range other.scope() {
			if p.name == q.name && !p.sharesValue(&q) {
				return true
			}
		}
	}
	return false
}

func (p *part) sharesValue(q *part) bool {
	switch {
	case p.limit.listed != nil:
		return slices.ContainsFunc(p.limit.listed, func(value string) bool { return q.refusal(value) == "" })
	case q.limit.listed != nil:
		return q.sharesValue(p)
	case p.limit.form == q.limit.form:
		return true
	}
	_, shared := findCommon(context.Background(), p.alone(), q.alone(), anyText)
	return shared
}

// numberAlike reports whether the overlap check can tell two members apart only by their ids.
func numberAlike(a, b member) bool {
	x, y := &a.spec, &b.spec
	return x.Start == y.Start && x.End == y.End && a.retired == b.retired && x.Retain == y.Retain && sameLimits(a.Rule, b.Rule) &&
		x.Length == y.Length && x.MaxLength == y.MaxLength && x.Overflow == y.Overflow &&
		a.calendar.yearStart == b.calendar.yearStart && a.sharesCounters(b.Rule) && slices.Equal(a.Vars(), b.Vars())
}

func sameLimits(a, b *Rule) bool { return maps.EqualFunc(a.spec.Vars, b.spec.Vars, VarLimit.equal) }
