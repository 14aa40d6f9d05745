package rules

import (
	"fmt"
	"maps"
	"slices"
)

// OverlapError says that two rules, or two versions of one, can print the same
// number. It wraps [ErrInvalidRule].
type OverlapError struct {
	// Rule is the one refused, and Other the one it clashes with.
	Rule, Other *Rule
	// Example is a number that both print. It is empty if the search gave up
	// before it could find one or rule one out.
	Example string
}

func (e *OverlapError) Error() string {
	other := fmt.Sprintf("rule %q (%s)", e.Other.id, e.Other.spec.Pattern)
	if e.Other.id == e.Rule.id {
		other = fmt.Sprintf("another version of itself (%s)", e.Other.spec.Pattern)
	}
	clash, fix := "can both print "+e.Example, "change its fixed text or a width"
	if e.Example == "" {
		clash = "may print the same number"
	}
	switch {
	case e.Rule.sharesCounters(e.Other):
		fix = fmt.Sprintf("the longer retain would restart counters that have expired, so use retain: %s", e.Other.spec.Retain)
	case sameLayout(e.Rule.parts, e.Other.parts):
		fix = "keep the same reset, year_start and key, or " + fix
	}
	return fmt.Sprintf("%v %q: it and %s %s; %s, or set allow_overlap to accept the risk", ErrInvalidRule, e.Rule.id, other, clash, fix)
}

// Unwrap returns [ErrInvalidRule].
func (e *OverlapError) Unwrap() error { return ErrInvalidRule }

// CheckBeside returns an [*OverlapError] if r and other can print the same
// number. AllowOverlap on either waives the check. If other has r's id, it
// counts as a version that r replaces, and only r can waive the check.
func (r *Rule) CheckBeside(other *Rule) error {
	replaces := r.id == other.id
	switch {
	case r.spec.AllowOverlap, other.spec.AllowOverlap && !replaces:
		return nil
	case r.serialWidth == 0 || other.serialWidth == 0: // never issued from
		return nil
	case r.outline.differs(other.outline):
		return nil
	case r.sharesCounters(other) && (r.spec.Retain == other.spec.Retain || replaces && r.spec.Retain < other.spec.Retain):
		return nil
	}
	if example, clash := findClash(r, other); clash {
		return &OverlapError{Rule: r, Other: other, Example: example}
	}
	return nil
}

// sharesCounters reports whether equal texts of the two rules always come from one counter.
func (r *Rule) sharesCounters(other *Rule) bool {
	return r.spec.Reset == other.spec.Reset && sameLayout(r.parts, other.parts) && sameLayout(r.key, other.key) &&
		(r.spec.YearStart == other.spec.YearStart || r.spec.Reset == Never || !r.parts.has(fiscalStart, fiscalEnd))
}

func sameLayout(a, b parts) bool {
	return slices.EqualFunc(a, b, func(p, q part) bool {
		return p.kind == q.kind && p.width == q.width && (p.kind == variable || p.text == q.text)
	})
}

// Set holds rules that a newcomer must not overlap. The zero value is empty.
type Set struct {
	// Two rules can clash only if the opening literal of one starts that of the other.
	opensWith map[string][]*Rule // by opening literal
	extends   map[string][]*Rule // by each proper prefix of it
}

func (r *Rule) openingLiteral() string {
	if r.parts[0].kind == literal {
		return r.parts[0].text
	}
	return ""
}

// Add puts r in the set without checking it.
func (s *Set) Add(r *Rule) {
	if s.opensWith == nil {
		s.opensWith, s.extends = map[string][]*Rule{}, map[string][]*Rule{}
	}
	opening := r.openingLiteral()
	s.opensWith[opening] = append(s.opensWith[opening], r)
	for i := range opening {
		s.extends[opening[:i]] = append(s.extends[opening[:i]], r)
	}
}

// Check is [Rule.CheckBeside] for every rule in the set.
func (s *Set) Check(r *Rule) error {
	opening := r.openingLiteral()
	groups := [][]*Rule{s.opensWith[opening], s.extends[opening]}
	for i := range opening {
		groups = append(groups, s.opensWith[opening[:i]])
	}
	for _, group := range groups {
		for _, other := range group {
			if err := r.CheckBeside(other); err != nil {
				return err
			}
		}
	}
	return nil
}

// CompileAll compiles specs, keyed by id, and checks that no two overlap.
func CompileAll(specs map[string]Spec, defaults Defaults) (map[string]*Rule, error) {
	if err := defaults.Validate(); err != nil {
		return nil, err
	}
	compiled := make(map[string]*Rule, len(specs))
	var set Set
	for _, id := range slices.Sorted(maps.Keys(specs)) {
		r, err := Compile(id, specs[id], defaults)
		if err != nil {
			return nil, err
		}
		if err := set.Check(r); err != nil {
			return nil, err
		}
		set.Add(r)
		compiled[id] = r
	}
	return compiled, nil
}
