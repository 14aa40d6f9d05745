package rules

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// readBudget bounds the fields tried for one text. Only loose reading of many variables comes near it.
const readBudget = 100_000

// A match is a text cut into one field for each part of a layout.
type match struct {
	text   string
	fields []string
	moment moment // the first that prints the date fields
}

// A reader tries each way to cut a text into fields.
type reader struct {
	layout *layout
	manner manner
	text   []rune
	breaks []int    // of the text as it was typed; none if it is read strictly
	ahead  [][2]int // the fewest and the most characters from each part on
	fields []string
	budget int

	matches  []match
	exact    bool  // the last match is the very text that the layout prints, so no other matters
	failure  error // of the try that got furthest
	furthest int
}

func (l *layout) read(text string, how manner) (match, error) {
	if least, most := l.widths(); how == strictly {
		if width := utf8.RuneCountInString(text); width < least || width > most {
			return match{}, fmt.Errorf("it has %d characters, not %s", width, span(least, most))
		}
	}
	if !utf8.ValidString(text) {
		return match{}, errors.New("it is not UTF-8")
	}
	r := reader{layout: l, manner: how, text: []rune(how.tidy(text)), fields: make([]string, len(l.parts)), budget: readBudget}
	if how != strictly {
		r.breaks = breaks(text)
	}
	r.ahead = make([][2]int, len(l.parts)+1)
	for i := len(l.parts) - 1; i >= 0; i-- {
		least, most := how.widths(&l.parts[i])
		r.ahead[i] = [2]int{r.ahead[i+1][0] + least, r.ahead[i+1][1] + most}
	}
	r.try(0, 0)
	switch {
	case r.exact || len(r.matches) == 1 && r.budget >= 0:
		return r.matches[len(r.matches)-1], nil
	case len(r.matches) > 1:
		return match{}, fmt.Errorf("%w, as %s or %s", errAmbiguous, r.matches[0].text, r.matches[1].text)
	case r.budget < 0:
		return match{}, errAmbiguous
	case r.failure == nil:
		return match{}, fmt.Errorf("it has %d characters, not %s", len(r.text), span(r.ahead[0][0], r.ahead[0][1]))
	}
	return match{}, r.failure
}

var errAmbiguous = errors.New("it can be read in more than one way")

// try reads the text from at on with the parts from i on.
func (r *reader) try(i, at int) {
	if i == len(r.fields) {
		r.finish()
		return
	}
	p, left := &r.layout.parts[i], len(r.text)-at
	least, most := r.manner.widths(p)
	for width := max(least, left-r.ahead[i+1][1]); width <= min(most, left-r.ahead[i+1][0]); width++ {
		if r.budget--; r.budget < 0 || r.exact {
			return
		}
		field := r.manner.mend(p, string(r.text[at:at+width]))
		if why := p.fault(field); why == "" {
			r.fields[i] = field
			r.try(i+1, at+width)
		} else if r.failure == nil || i > r.furthest {
			r.failure, r.furthest = fmt.Errorf("position %d: %s", at+1, why), i
		}
	}
}

func (r *reader) finish() {
	found, err := r.layout.join(r.fields)
	if err == nil && r.breaks != nil && movesBreaks(r.breaks, breaks(found.text)) {
		err = fmt.Errorf("it has the characters of %s, but is broken in other places", found.text)
	}
	if err != nil {
		r.failure, r.furthest = err, len(r.fields)
		return
	}
	r.exact = r.manner == strictly && found.text == string(r.text) && r.layout.reachesStart(r.fields)
	if r.exact || len(r.matches) == 0 || len(r.matches) == 1 && r.matches[0].text != found.text {
		r.matches = append(r.matches, found)
	}
}

// reachesStart reports whether the serial is at least the rule's start. A lower
// one is still read, since it may date from before start was raised.
func (l *layout) reachesStart(fields []string) bool {
	i := l.index(serial)
	if i < 0 {
		return true
	}
	value, _ := l.parts[i].alphabet.value(fields[i])
	return value >= l.parts[i].first
}

// fault says why p cannot have printed field, or is empty.
func (p *part) fault(field string) string {
	switch p.kind {
	case literal:
		if field != p.text {
			return fmt.Sprintf("found %q in place of %q", field, p.text)
		}
		return ""
	case variable, scoped:
		if why := p.refusal(field); why != "" {
			return fmt.Sprintf("variable %q: %s", p.name, why)
		}
		return ""
	case serial:
		return p.serialFault(field)
	}
	if _, ok := decimal.value(field); !ok && !p.printsLetters() {
		return fmt.Sprintf("found %q in place of digits", field)
	}
	if p.kind == date {
		if _, ok := p.field.read(field); !ok {
			return fmt.Sprintf("found %q in place of %s", field, p.token)
		}
	}
	return ""
}

func (p *part) serialFault(field string) string {
	switch value, ok := p.alphabet.value(field); {
	case !ok:
		return fmt.Sprintf("found %q in place of %s", field, strings.TrimSpace(p.alphabet.name+" digits"))
	case value == 0 || len(field) > p.width && field[0] == '0':
		return field + " is not a serial"
	case value > p.last:
		return fmt.Sprintf("%s is past the rule's end, %d", field, p.last)
	}
	return ""
}

// join judges together fields that are each well-formed.
func (l *layout) join(fields []string) (match, error) {
	free, position := 0, 1
	for i, field := range fields {
		p, width := &l.parts[i], utf8.RuneCountInString(field)
		if p.isFreeVariable() {
			free += width
		}
		if p.kind == check {
			from, to := l.covered(i)
			due := make([]byte, p.width)
			if p.scheme.tables().putFor(due, []byte(strings.Join(fields[from:to], ""))); string(due) != field {
				return match{}, fmt.Errorf("position %d: %w", position, ErrCheckDigits)
			}
		}
		position += width
	}
	if free < l.freeLeast || free > l.freeMost {
		return match{}, fmt.Errorf("its free-width variables have %d characters, not %s", free, span(l.freeLeast, l.freeMost))
	}
	m, ok := l.firstMoment(fields)
	if !ok {
		return match{}, errors.New("its date or time does not exist")
	}
	return match{text: strings.Join(fields, ""), fields: append([]string(nil), fields...), moment: m}, nil
}
