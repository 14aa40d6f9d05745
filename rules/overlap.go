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
		fix = fmt.Sprintf("on one counter, the longer retain would restart periods that the shorter let expire, so use retain: %s", e.Other.spec.Retain)
	case sameLayout(e.Rule.parts, e.Other.parts):
		fix = "keep the same reset, year_start and key, or " + fix
	}
	return fmt.Sprintf("%v %q: it and %s %s; %s, or set allow_overlap to accept the risk", ErrInvalidRule, e.Rule.id, other, clash, fix)
}

// Unwrap returns [ErrInvalidRule].
func (e *OverlapError) Unwrap() error { return ErrInvalidRule }

// checkBeside returns an *OverlapError if r can print a number that other can, or once could.
func (r *Rule) checkBeside(other member) error {
	replaces := r.id == other.id
	switch {
	case r.spec.AllowOverlap, other.spec.AllowOverlap && !replaces:
		return nil
	case r.serialWidth == 0 || other.serialWidth == 0: // never issued from
		return nil
	case r.outline.differs(other.outline):
		return nil
	case r.sharesCounters(other.Rule) && (r.spec.Retain == other.spec.Retain || r.spec.Retain < other.spec.Retain && (replaces || other.retired)):
		return nil
	}
	if example, clash := findClash(r, other.Rule); clash {
		return &OverlapError{Rule: r, Other: other.Rule, Example: example}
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
	opensWith map[string][]member // by opening literal
	extends   map[string][]member // by each proper prefix of it
}

type member struct {
	*Rule
	retired bool
}

func (r *Rule) openingLiteral() string {
	if r.parts[0].kind == literal {
		return r.parts[0].text
	}
	return ""
}

// Add puts r in the set without checking it.
func (s *Set) Add(r *Rule) { s.add(member{Rule: r}) }

// AddRetired is Add for a rule that issues no more. A newcomer may take over its counters with a shorter retain.
func (s *Set) AddRetired(r *Rule) { s.add(member{Rule: r, retired: true}) }

func (s *Set) add(r member) {
	if s.opensWith == nil {
		s.opensWith, s.extends = map[string][]member{}, map[string][]member{}
	}
	opening := r.openingLiteral()
	s.opensWith[opening] = append(s.opensWith[opening], r)
	for i := range opening {
		s.extends[opening[:i]] = append(s.extends[opening[:i]], r)
	}
}

// Check returns an [*OverlapError] if r and a rule in the set can print the
// same number. AllowOverlap on either waives the pair. A rule with r's own id
// counts as a version that r replaces, which only r can waive.
func (s *Set) Check(r *Rule) error {
	opening := r.openingLiteral()
	groups := [][]member{s.opensWith[opening], s.extends[opening]}
	for i := range opening {
		groups = append(groups, s.opensWith[opening[:i]])
	}
	for _, group := range groups {
		for _, other := range group {
			if err := r.checkBeside(other); err != nil {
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
