package rules

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Warning says why the value could be taken for another, or is empty. Such a
// value is legal, but it has a counter of its own, so two numbers can look the same.
func (v Var) Warning() string {
	why := disguise(v.Value)
	if why == "" {
		return ""
	}
	return fmt.Sprintf("the value %+.64q of variable %.64q %s, so its numbers can look like another value's; "+
		"clean the value, or limit the variable with vars", v.Value, v.Name, why)
}

// CheckClean refuses values that would give misleading numbers: one that looks
// just like another, since a character cannot be seen or an accent is apart from
// its letter, and one with a letter that the check digits pass over. Ask it
// before a counter is born; one that exists goes on. A value on the variable's
// list passes. Its errors wrap [ErrInvalidVariable].
func (r *Rule) CheckClean(vars ...Var) error {
	for _, v := range vars {
		p := r.variable(v.Name)
		if p == nil || p.limit.listed != nil {
			continue
		}
		if clean := cleanValue(v.Value); clean != v.Value {
			return r.refuseVar(v.Name, fmt.Sprintf("its value %+.64q looks just like %.64q, so their numbers would look the same; "+
				"give that, or list the value in vars", v.Value, clean))
		}
		if why := r.text.uncheckedValue(v); why != "" {
			return r.refuseVar(v.Name, "its value "+why)
		}
	}
	return nil
}

func cleanValue(value string) string {
	return norm.NFC.String(strings.Map(func(c rune) rune {
		if isInvisible(c) {
			return -1
		}
		return c
	}, value))
}

// latinTwins are the Cyrillic and Greek letters that most fonts draw as Latin ones.
const latinTwins = "АВЕКМНОРСТХУЅІЈаеорсухѕіјΑΒΕΖΗΙΚΜΝΟΡΤΥΧον"

// disguise says what in text looks like something that it is not, or is empty.
func disguise(text string) string {
	var latin, foreign bool
	var twin rune
	for _, c := range text {
		switch {
		case c < utf8.RuneSelf:
			latin = latin || unicode.IsLetter(c)
		case isInvisible(c):
			return fmt.Sprintf("holds %U, which cannot be seen", c)
		case c >= 0x300 && c <= 0x36f:
			return fmt.Sprintf("holds %U, an accent that is apart from its letter", c)
		case plainForm(c) != c && (!unicode.IsDigit(c) || isFullWidth(c)):
			return fmt.Sprintf("holds %U, which looks like %q", c, plainForm(c))
		case strings.ContainsRune(latinTwins, c):
			twin = c
		default:
			foreign = foreign || unicode.In(c, unicode.Cyrillic, unicode.Greek)
		}
	}
	if twin != 0 && (latin || !foreign) {
		return fmt.Sprintf("holds %U, which looks like a Latin letter", twin)
	}
	return ""
}

func isInvisible(c rune) bool {
	return c >= utf8.RuneSelf && unicode.In(c, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

func isFullWidth(c rune) bool { return c >= '！' && c <= '～' }

// plainForm returns the ASCII for a full-width character, a dash or another script's digit, or else c.
func plainForm(c rune) rune {
	switch {
	case c < utf8.RuneSelf:
	case isFullWidth(c):
		return c - '！' + '!'
	case c == '−' || unicode.Is(unicode.Pd, c):
		return '-'
	case unicode.IsDigit(c):
		// Unicode keeps every script's digits in runs of ten, from zero.
		zero := c
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (c-zero)%10
	}
	return c
}
