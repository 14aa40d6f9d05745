package rules

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxDigits   = 15 // Lua counts exactly only to 2^53
	maxSerial   = 999_999_999_999_999
	maxVars     = 8
	maxVarWidth = 64
)

type kind uint8

const (
	literal kind = iota
	variable
	serial
	random
	luhn
	mod97
	// The date fields follow.
	year
	fiscalStart
	fiscalEnd
	isoYear
	isoWeek
	month
	day
	hour
	minute
	second
)

func (k kind) isDate() bool  { return k >= year }
func (k kind) isYear() bool  { return k >= year && k <= isoYear }
func (k kind) isCheck() bool { return k == luhn || k == mod97 }

// A part is one run of a pattern: literal text or a single field.
type part struct {
	kind  kind
	text  string // a literal's text or a variable's name
	width int    // in characters; 0 for a free-width variable
}

func (p part) isFreeWidth() bool { return p.width == 0 }

type parts []part

func (ps parts) has(kinds ...kind) bool {
	return slices.ContainsFunc(ps, func(p part) bool { return slices.Contains(kinds, p.kind) })
}

// with appends p, joining literals so that equal layouts have equal parts.
func (ps parts) with(p part) parts {
	if last := len(ps) - 1; last >= 0 && p.kind == literal && ps[last].kind == literal {
		ps[last] = literalPart(ps[last].text + p.text)
		return ps
	}
	return append(ps, p)
}

func literalPart(text string) part {
	return part{kind: literal, text: text, width: utf8.RuneCountInString(text)}
}

var plainTokens = map[string]part{
	"isoyear":     {kind: isoYear, width: 4},
	"isoweek":     {kind: isoWeek, width: 2},
	"fy:yyyy":     {kind: fiscalStart, width: 4},
	"fy:yy":       {kind: fiscalStart, width: 2},
	"fyend:yyyy":  {kind: fiscalEnd, width: 4},
	"fyend:yy":    {kind: fiscalEnd, width: 2},
	"check:luhn":  {kind: luhn, width: 1},
	"check:mod97": {kind: mod97, width: 2},
}

// dateFields lists longer spellings first. Each is as wide as its spelling.
var dateFields = []struct {
	spelling string
	kind     kind
}{
	{"yyyy", year}, {"YYYY", year}, {"yy", year}, {"YY", year}, {"MM", month},
	{"dd", day}, {"DD", day}, {"HH", hour}, {"mm", minute}, {"ss", second},
}

func parsePattern(pattern string) (parts, error) {
	if strings.TrimSpace(pattern) == "" {
		return nil, errors.New(`pattern: it is missing; give one such as "SO{date:yyyyMMdd}{serial:6}"`)
	}
	if err := checkText("pattern", pattern, maxTextBytes); err != nil {
		return nil, err
	}
	var parsed parts
	for rest := pattern; rest != ""; {
		next, used, err := parsed.withNext(rest)
		if err != nil {
			position := utf8.RuneCountInString(pattern[:len(pattern)-len(rest)]) + 1
			return nil, fmt.Errorf("pattern: position %d: %w", position, err)
		}
		parsed, rest = next, rest[used:]
	}
	switch {
	case parsed.has(isoYear) != parsed.has(isoWeek):
		return nil, errors.New("pattern: {isoyear} and {isoweek} appear only together; add the other")
	case parsed.has(minute) && !parsed.has(hour):
		return nil, errors.New("pattern: mm is the minute, but no hour is shown; write MM for the month, or add HH")
	case parsed.has(second) && !parsed.has(minute):
		return nil, errors.New("pattern: ss is shown without the minute; write HHmmss")
	}
	return parsed, nil
}

// withNext appends the literal or token that starts rest, and returns the bytes it used.
func (ps parts) withNext(rest string) (parts, int, error) {
	switch brace := strings.IndexAny(rest, "{}｛｝"); {
	case brace < 0:
		return ps.with(literalPart(rest)), len(rest), nil
	case brace > 0:
		return ps.with(literalPart(rest[:brace])), brace, nil
	case rest[0] == '}':
		return nil, 0, errors.New("this } closes nothing; remove it or add its {")
	case rest[0] != '{':
		return nil, 0, errors.New("this brace is full-width; type { and } in ASCII")
	}
	token, _, closed := strings.Cut(rest[1:], "}")
	if !closed || strings.Contains(token, "{") {
		return nil, 0, errors.New("this { is not closed; add }")
	}
	ps, err := ps.withToken(token)
	if err != nil {
		return nil, 0, fmt.Errorf("{%s}: %w", token, err)
	}
	return ps, len(token) + len("{}"), nil
}

func (ps parts) withToken(token string) (parts, error) {
	name, arg, _ := strings.Cut(token, ":")
	switch name {
	case "date":
		return ps.withDate(arg)
	case "var":
		return ps.withVariable(arg)
	case "serial":
		if ps.has(serial) {
			return nil, errors.New("a pattern has at most one serial; remove one")
		}
		width, err := parseWidth(arg, maxDigits, "{serial:6}")
		return ps.with(part{kind: serial, width: width}), err
	case "random":
		width, err := parseWidth(arg, maxDigits, "{random:3}")
		return ps.with(part{kind: random, width: width}), err
	}
	p, known := plainTokens[name+strings.ToLower(token[len(name):])]
	switch {
	case !known:
		return nil, errors.New("unknown token; use {serial:N}, {date:F}, {var:name}, {random:N}, " +
			"{isoyear}, {isoweek}, {fy:yyyy}, {fy:yy}, {fyend:yyyy}, {fyend:yy}, {check:luhn} or {check:mod97}")
	case p.kind.isCheck() && len(ps) == 0:
		return nil, errors.New("nothing stands before it to check; move it to the end")
	}
	return ps.with(p), nil
}

func (ps parts) withDate(format string) (parts, error) {
	const fix = "use yyyy, yy, MM, dd, HH, mm, ss and punctuation, as in {date:yyyyMMdd}"
	if !strings.ContainsFunc(format, unicode.IsLetter) {
		return nil, errors.New("it has no date field; " + fix)
	}
fields:
	for format != "" {
		for _, field := range dateFields {
			if rest, ok := strings.CutPrefix(format, field.spelling); ok {
				ps, format = ps.with(part{kind: field.kind, width: len(field.spelling)}), rest
				continue fields
			}
		}
		c, size := utf8.DecodeRuneInString(format)
		if c < utf8.RuneSelf && (unicode.IsLetter(c) || unicode.IsDigit(c)) {
			return nil, fmt.Errorf("%q does not start a date field; %s", format, fix)
		}
		ps, format = ps.with(literalPart(format[:size])), format[size:]
	}
	return ps, nil
}

func (ps parts) withVariable(arg string) (parts, error) {
	name, widthText, fixed := strings.Cut(arg, ":")
	foreign := func(c rune) bool { return !unicode.In(c, unicode.L, unicode.M, unicode.N) && c != '_' && c != '-' }
	if name == "" || strings.ContainsFunc(name, foreign) {
		return nil, errors.New("a variable needs a name of letters, digits, _ or -, as in {var:site}")
	}
	names := ps.variables()
	switch {
	case slices.Contains(names, name):
		return nil, errors.New("the variable appears twice; rename or remove one")
	case len(names) == maxVars:
		return nil, fmt.Errorf("a pattern has at most %d variables; join some", maxVars)
	case fixed:
		width, err := parseWidth(widthText, maxVarWidth, "{var:"+name+":3}")
		return ps.with(part{kind: variable, text: name, width: width}), err
	case slices.ContainsFunc(ps, part.isFreeWidth):
		return nil, fmt.Errorf("with two free-width variables, A+BC and AB+C print alike; give a width, as in {var:%s:3}", name)
	}
	return ps.with(part{kind: variable, text: name}), nil
}

func (ps parts) variables() []string {
	var names []string
	for _, p := range ps {
		if p.kind == variable {
			names = append(names, p.text)
		}
	}
	return names
}

func parseWidth(text string, most int, example string) (int, error) {
	width, err := strconv.Atoi(text)
	if err != nil || width < 1 || width > most {
		return 0, fmt.Errorf("the width must be 1 to %d, as in %s", most, example)
	}
	return width, nil
}
