package rules

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"
)

// Parsed is what a number's text says. A two-digit year is read as 20yy.
type Parsed struct {
	// Date is the first business date that prints the text, as "2006-01-02".
	// It is empty if the pattern shows no year.
	Date string `json:"date,omitempty"`
	// Time is the first moment of that date that prints the text, in the rule's zone.
	Time time.Time `json:"time,omitzero"`
	// Vars holds the variables' values by name.
	Vars map[string]string `json:"vars,omitempty"`
	// Serial is 0 if the pattern has no serial.
	Serial int64 `json:"serial,omitempty"`
	// Random holds the random digits.
	Random string `json:"random,omitempty"`
}

// Parse reads a number back and verifies its check digits. It cannot tell
// whether the number was ever issued. Its errors wrap [ErrInvalidNumber].
func (r *Rule) Parse(number string) (Parsed, error) {
	stretch := utf8.RuneCountInString(number) - r.fixedWidth
	var parsed Parsed
	var err error
	switch {
	case stretch < r.minStretch || stretch > r.maxStretch:
		err = fmt.Errorf("it has %d characters, not %s", r.fixedWidth+stretch, span(r.fixedWidth+r.minStretch, r.fixedWidth+r.maxStretch))
	case !utf8.ValidString(number):
		err = errors.New("it is not UTF-8")
	default:
		parsed, err = r.read([]rune(number), stretch)
	}
	if err != nil {
		return Parsed{}, fmt.Errorf("%w %.80q for rule %q: %w; check it against %s", ErrInvalidNumber, number, r.id, err, r.spec.Pattern)
	}
	return parsed, nil
}

// A shownField is a date field and the value that a text gives it.
type shownField struct {
	part
	value int
}

// read parses the parts that text holds in full, so it also judges the start of a number.
func (r *Rule) read(text []rune, stretch int) (Parsed, error) {
	var parsed Parsed
	var shown []shownField
	at := 0
	for _, p := range r.parts {
		end := at + r.widthOf(p, stretch)
		if end > len(text) {
			break
		}
		value, err := readPart(p, text[:at], text[at:end])
		if err != nil {
			return Parsed{}, fmt.Errorf("position %d: %w", at+1, err)
		}
		switch {
		case p.kind == variable:
			if parsed.Vars == nil {
				parsed.Vars = map[string]string{}
			}
			parsed.Vars[p.text] = string(text[at:end])
		case p.kind == serial:
			parsed.Serial = value
		case p.kind == random:
			parsed.Random += string(text[at:end])
		case p.kind.isDate():
			shown = append(shown, shownField{p, int(value)})
		}
		at = end
	}
	m, ok := r.firstMoment(shown)
	if !ok {
		return Parsed{}, errors.New("its date or time does not exist")
	}
	if slices.ContainsFunc(shown, func(f shownField) bool { return f.kind.isYear() }) {
		parsed.Date, parsed.Time = m.date.Format(time.DateOnly), r.calendar.reaches(m.wall)
	}
	return parsed, nil
}

func readPart(p part, before, field []rune) (int64, error) {
	text := string(field)
	switch {
	case p.kind == literal && text != p.text:
		return 0, fmt.Errorf("found %q in place of %q", text, p.text)
	case p.kind == variable && slices.ContainsFunc(field, barredFromVars):
		return 0, fmt.Errorf("variable %q holds a brace, space or control character", p.text)
	case p.kind == literal || p.kind == variable:
		return 0, nil
	}
	value, err := strconv.ParseUint(text, 10, 63)
	switch {
	case err != nil:
		return 0, fmt.Errorf("found %q in place of digits", text)
	case p.kind == serial && (value == 0 || len(field) > p.width && field[0] == '0'):
		return 0, fmt.Errorf("%s is not a serial", text)
	case p.kind.isCheck() && value != checkDigits(p.kind, []byte(string(before))):
		return 0, errors.New("the check digits do not match, so a character is wrong")
	}
	return int64(value), nil
}

// firstMoment finds the earliest moment that gives every field its shown value.
// Trying dates settles how fiscal years, ISO weeks and months bear on each other.
func (r *Rule) firstMoment(shown []shownField) (moment, bool) {
	low, high := 2000, 2000 // a leap year, for a text that shows none
	months, days := [2]int{1, 12}, [2]int{1, 1}
	var clock [3]int
	widest := 0
	for _, f := range shown {
		switch {
		case f.kind.isYear() && f.width > widest:
			y := f.value
			if widest = f.width; widest == 2 {
				y += 2000
			}
			low, high = max(y-1, firstYear), min(y+1, lastYear)
		case f.kind == month:
			months = [2]int{f.value, f.value}
		case f.kind == day:
			days = [2]int{f.value, f.value}
		case f.kind == isoWeek:
			days[1] = 31
		case f.kind >= hour:
			clock[f.kind-hour] = f.value
		}
	}
	for y := low; y <= high; y++ {
		for mo := months[0]; mo <= months[1]; mo++ {
			for d := days[0]; d <= days[1]; d++ {
				m := r.momentOn(time.Date(y, time.Month(mo), d, 0, 0, 0, 0, time.UTC), clock)
				if !slices.ContainsFunc(shown, func(f shownField) bool { return r.dateValue(f.part, m) != f.value }) {
					return m, true
				}
			}
		}
	}
	return moment{}, false
}

// momentOn places an hour, minute and second within a business date.
func (r *Rule) momentOn(date time.Time, clock [3]int) moment {
	opening := date.Add(r.calendar.dayStart)
	wall := date.Add(time.Duration((clock[0]*60+clock[1])*60+clock[2]) * time.Second)
	if wall.Before(opening) {
		if opening.Sub(wall) < r.finestClockUnit() {
			wall = opening
		} else {
			wall = wall.Add(oneDay)
		}
	}
	return moment{date: date, wall: wall}
}
