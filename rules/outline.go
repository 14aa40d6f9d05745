package rules

import (
	"slices"
	"unicode"
	"unicode/utf8"
)

// An outline is a rough sketch of a layout's texts, which allows all of them, in
// any letter case, and more. It tells most layouts apart far more cheaply than a search.
type outline []stroke

// A stroke stands for one character, or for one or more if it repeats.
type stroke struct {
	class   class
	repeats bool
	char    rune // the only one, or for anyChar one that it cannot be
}

type class uint8

const (
	oneChar class = iota
	anyDigit
	anyDigitOrCapital
	anyChar
)

func (l *layout) outline() outline {
	least, _ := l.widths()
	o := make(outline, 0, least)
	for i := range l.parts {
		p, s := &l.parts[i], stroke{class: anyDigit}
		switch {
		case p.kind == literal:
			o = append(o, outlineOfText(p.text)...)
			continue
		case p.limit != nil:
			s.class = anyChar
			if c, size := utf8.DecodeLastRuneInString(p.limit.separators); size > 0 && unicode.SimpleFold(c) == c {
				s.char = c
			}
		case p.printsLetters():
			s.class = anyDigitOrCapital
		}
		for range p.least {
			o = append(o, s)
		}
		o[len(o)-1].repeats = p.most > p.least
	}
	return o
}

func outlineOfText(text string) outline {
	o := make(outline, 0, len(text))
	for _, c := range text {
		o = append(o, stroke{char: unicode.ToUpper(c)})
	}
	return o
}

func (o outline) reversed() outline {
	o = slices.Clone(o)
	slices.Reverse(o)
	return o
}

// meets reports whether some character fits both strokes.
func (s stroke) meets(other stroke) bool {
	if s.class != oneChar {
		s, other = other, s
	}
	switch {
	case s.class != oneChar:
		return true
	case other.class == oneChar:
		return s.char == other.char
	case other.class == anyChar:
		return s.char != other.char && s.char != ' '
	}
	return isDigit(s.char) || other.class == anyDigitOrCapital && isUpper(s.char)
}

// advance appends to dst the places in o that s leads to from any of places.
// A place is a count of strokes passed, and both lists rise.
func (o outline) advance(dst, places []int, s stroke) []int {
	last := -1
	for _, at := range places {
		if at > last && at > 0 && o[at-1].repeats && o[at-1].meets(s) {
			dst, last = append(dst, at), at
		}
		for more := true; more && at < len(o) && o[at].meets(s); more = s.repeats {
			if at++; at > last {
				dst, last = append(dst, at), at
			}
		}
	}
	return dst
}
