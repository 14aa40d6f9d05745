package explain

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/seqlease/seqlease/rules"
)

// A candidate is one way to read the text that was given.
type candidate struct {
	rules.Reading
	// guessed says that the letter case of a variable was not typed with care, and no list gives it.
	guessed bool
	// recased says that the case is not the one typed.
	recased bool
}

// A finder reads a text in the ways that its typist may have meant.
type finder struct {
	set *rules.Set
	Options
}

// find returns the likeliest readings first.
func (f finder) find(text string) ([]candidate, error) {
	readings, err := f.read(text)
	// A full stop or quotes may have come along from a sentence, and a variable would take them in.
	if bare := strings.TrimFunc(text, isFiller); bare != text && (err != nil || hasOpenVariable(readings[0])) {
		more, bareErr := f.read(bare)
		readings, err = append(readings, more...), moreTelling(err, bareErr)
	}
	if len(readings) == 0 {
		spaced := strings.Join(strings.FieldsFunc(text, isFiller), " ")
		more, spacedErr := f.read(spaced)
		readings, err = more, moreTelling(err, spacedErr)
	}
	if len(readings) == 0 {
		return nil, err
	}
	var asTyped, recased []candidate
	for _, reading := range readings {
		others := f.inOtherCases(reading)
		asTyped = append(asTyped, candidate{Reading: reading, guessed: others != nil && reading.Number != strings.TrimSpace(text)})
		recased = append(recased, others...)
	}
	return append(asTyped, recased...), nil
}

func isFiller(c rune) bool { return unicode.IsSpace(c) || unicode.IsPunct(c) }

// moreTelling keeps the first error, unless the second names a rule that nearly fits.
func moreTelling(first, second error) error {
	nearly := errors.Is(second, rules.ErrCheckDigits) || second != nil && !errors.Is(second, rules.ErrInvalidNumber)
	if nearly && !errors.Is(first, rules.ErrCheckDigits) {
		return second
	}
	return first
}

// read reads text as it is written or, failing that, as people type it.
func (f finder) read(text string) (readings []rules.Reading, err error) {
	for _, loose := range []bool{false, true} {
		how := rules.ReadOptions{Scope: f.Scope, Loose: loose}
		if f.Rule == "" {
			readings, err = f.set.Read(text, how)
		} else {
			readings, err = f.set.ReadBy(f.Rule, text, how)
		}
		if !errors.Is(err, rules.ErrInvalidNumber) {
			break
		}
	}
	return readings, err
}

// openValues returns the values of the variables that have no list.
func openValues(reading rules.Reading) (values []string) {
	limits := reading.Rule.Effective().Vars
	for _, name := range slices.Sorted(maps.Keys(reading.Vars)) {
		if limits[name].Values == nil {
			values = append(values, reading.Vars[name])
		}
	}
	return values
}

func hasOpenVariable(reading rules.Reading) bool { return openValues(reading) != nil }

// inOtherCases returns the reading with its variables in capitals, in small letters, and with a capital first.
func (f finder) inOtherCases(reading rules.Reading) (others []candidate) {
	seen := []string{reading.Number}
	for _, recase := range []func(string) string{strings.ToUpper, strings.ToLower, capitalized} {
		var pairs []string
		for _, value := range openValues(reading) {
			pairs = append(pairs, value, recase(value))
		}
		text := strings.NewReplacer(pairs...).Replace(reading.Number)
		other, err := reading.Rule.Read(text, rules.ReadOptions{Scope: f.Scope, Loose: true})
		if err != nil || slices.Contains(seen, other.Number) {
			continue
		}
		other.Earlier, seen = reading.Earlier, append(seen, other.Number)
		others = append(others, candidate{Reading: other, guessed: true, recased: true})
	}
	return others
}

func capitalized(value string) string {
	letters := []rune(strings.ToLower(value))
	letters[0] = unicode.ToUpper(letters[0])
	return string(letters)
}
