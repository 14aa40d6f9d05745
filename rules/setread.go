package rules

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Read returns a reading for each rule and counter that can have printed a
// number, those in force first. Each rule takes from o.Scope only its own
// variables. If no rule fits, the error wraps [ErrInvalidNumber], and also
// [ErrCheckDigits] if one fits but for those. If the only rules that fit lack a
// value or the secret, it is the error of [Rule.Read].
func (s *Set) Read(number string, o ReadOptions) ([]Reading, error) {
	if len(number) > maxTypedBytes {
		return nil, fmt.Errorf("%w: it is %d bytes long; give one number", ErrInvalidNumber, len(number))
	}
	var candidates []member
	if o.Loose {
		candidates = s.typedAs(number)
	} else {
		candidates = s.printedAs(number)
	}
	readings, failures := readByEach(candidates, number, o)
	if len(readings) > 0 {
		return readings, nil
	}
	for _, near := range []error{ErrInvalidVariable, ErrNoSecret, ErrCheckDigits, errAmbiguous} {
		if i := slices.IndexFunc(failures, func(err error) bool { return errors.Is(err, near) }); i >= 0 {
			return nil, failures[i]
		}
	}
	return nil, fmt.Errorf("%w %.80q: %w", ErrInvalidNumber, number, errNoRule)
}

var errNoRule = errors.New("no rule prints it; check it for a slip, or name its rule to see where they differ")

// ReadBy is [Set.Read] for the versions of one rule. If none fits, the error says why the newest does not.
func (s *Set) ReadBy(id, number string, o ReadOptions) ([]Reading, error) {
	versions := s.versionsOf(id)
	if len(versions) == 0 {
		return nil, fmt.Errorf("%w %.128q; check its spelling", ErrUnknownRule, id)
	}
	slices.Reverse(versions)
	readings, failures := readByEach(versions, number, o)
	if len(readings) == 0 {
		return nil, failures[0]
	}
	return readings, nil
}

func (s *Set) printedAs(number string) (candidates []member) {
	for _, e := range s.printing(outlineOfText(number)) {
		candidates = append(candidates, e.members...)
	}
	return candidates
}

// typedAs returns the members whose fixed text a typed number holds. An outline
// is of no use here, since any character may have been left out or changed.
func (s *Set) typedAs(number string) (candidates []member) {
	typed := skeleton(number)
	lacks := func(p part) bool { return p.kind == literal && !strings.Contains(typed, skeleton(p.text)) }
	for _, m := range s.all() {
		if !slices.ContainsFunc(m.text.parts, lacks) {
			candidates = append(candidates, m)
		}
	}
	return candidates
}

// skeleton keeps only what no slip in typing changes.
func skeleton(text string) string { return decimal.mend(bareForm(text)) }

func readByEach(members []member, number string, o ReadOptions) (readings []Reading, failures []error) {
	slices.SortStableFunc(members, retiredLast)
	for _, m := range members {
		reading, err := m.Read(number, o)
		if err != nil {
			failures = append(failures, err)
			continue
		}
		reading.Earlier = m.retired
		readings = append(readings, reading)
	}
	if len(readings) > 1 {
		readings = oneForEachCounter(likeliest(readings, number))
	}
	return readings, failures
}

// likeliest keeps the readings that change the number least. Of those it keeps
// the ones whose serial is not below the rule's start, if any: a rule reads a
// lower serial only because its start may have been raised.
func likeliest(readings []Reading, number string) []Reading {
	for _, unlikely := range []func(Reading) bool{
		func(r Reading) bool { return r.Number != number },
		func(r Reading) bool { return !strings.EqualFold(r.Number, loosely.tidy(number)) },
		func(r Reading) bool { return r.Serial < r.Rule.serial.first },
	} {
		if rest := slices.DeleteFunc(slices.Clone(readings), unlikely); len(rest) > 0 {
			readings = rest
		}
	}
	return readings
}

// oneForEachCounter drops the versions of a rule that add nothing to its first.
func oneForEachCounter(readings []Reading) []Reading {
	seen := map[[2]string]bool{}
	return slices.DeleteFunc(readings, func(r Reading) bool {
		place := [2]string{r.Rule.id, cmp.Or(r.Key, r.Number)}
		again := seen[place]
		seen[place] = true
		return again
	})
}
