package rules

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

const (
	maxListed    = 10_000
	maxFormSteps = 512 // instructions of the compiled form, which the overlap check walks
)

// Var gives a value to a {var:name} token or to a variable of the scope.
type Var struct {
	Name  string
	Value string
}

func findVar(vars []Var, name string) int {
	for i := range vars {
		if vars[i].Name == name {
			return i
		}
	}
	return -1
}

// barredFromVars covers bytes that are not UTF-8, and the mark that a decoder leaves in their place.
func barredFromVars(c rune) bool {
	if c < utf8.RuneSelf {
		return c <= ' ' || c == '{' || c == '}' || c == 0x7f
	}
	return c == '\uFEFF' || c == utf8.RuneError || unicode.IsSpace(c) || unicode.IsControl(c)
}

// A valueRule is what a variable may hold, its width aside.
type valueRule struct {
	separators string   // they mark its ends, so it may not hold them
	listed     []string // as written; nil allows any
	sorted     []string
	byBareForm func() map[string][]string // the listed values; only loose reading builds it
	form       string
	matcher    *regexp.Regexp
	program    *syntax.Prog
}

// refusal says why the variable p cannot hold value, or is empty.
func (p *part) refusal(value string) string {
	limit := p.limit
	if _, listed := slices.BinarySearch(limit.sorted, value); !listed && limit.sorted != nil {
		return "its value is not on the rule's list; use one of " + abridge(limit.listed)
	}
	if width := utf8.RuneCountInString(value); width < p.least || width > p.most {
		return fmt.Sprintf("its value has %d characters; give it %s", width, span(p.least, p.most))
	}
	if strings.ContainsFunc(value, barredFromVars) {
		return "its value must be UTF-8 with no braces, spaces or control characters"
	}
	if i := strings.IndexAny(value, limit.separators); i >= 0 {
		c, _ := utf8.DecodeRuneInString(value[i:])
		return fmt.Sprintf("its value holds %q, which parts it from another variable; use another character", c)
	}
	if limit.matcher != nil && !limit.matcher.MatchString(value) {
		return "its value must have the form " + limit.form
	}
	return ""
}

func abridge(values []string) string {
	const shown = 8
	if len(values) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(values[:shown], ", "), len(values)-shown)
	}
	return strings.Join(values, ", ")
}

func (r *Rule) refuseVar(name, why string) error {
	return fmt.Errorf("%w %.64q of rule %q: %s", ErrInvalidVariable, name, r.id, why)
}

func (r *Rule) checkVars(vars []Var) error {
	for i, v := range vars {
		switch {
		case len(r.vars) == 0:
			return r.refuseVar(v.Name, "the rule has no variables; leave it out")
		case r.variable(v.Name) == nil:
			return r.refuseVar(v.Name, "the rule has no such variable; it takes "+strings.Join(r.Vars(), ", "))
		case findVar(vars, v.Name) != i:
			return r.refuseVar(v.Name, "it is given twice; give it once")
		}
	}
	free, lastFree := 0, ""
	for i := range r.vars {
		p := &r.vars[i]
		given := findVar(vars, p.name)
		if given < 0 {
			return r.refuseVar(p.name, "it has no value; give it one")
		}
		if why := p.refusal(vars[given].Value); why != "" {
			return r.refuseVar(p.name, why)
		}
		if p.isFreeVariable() && i < r.printed {
			free, lastFree = free+utf8.RuneCountInString(vars[given].Value), p.name
		}
	}
	if l := &r.text; free < l.freeLeast || free > l.freeMost {
		return r.refuseVar(lastFree, fmt.Sprintf("the free-width variables have %d characters in all; give them %s", free, span(l.freeLeast, l.freeMost)))
	}
	return nil
}

func (r *Rule) variable(name string) *part {
	for i := range r.vars {
		if r.vars[i].name == name {
			return &r.vars[i]
		}
	}
	return nil
}

// scope returns the variables that choose the counter and are not printed.
func (r *Rule) scope() parts { return r.vars[r.printed:] }

func (r *Rule) compileVars() error {
	r.text.markSeparators()
	for _, p := range r.text.parts {
		if p.kind == variable {
			r.vars = append(r.vars, p)
		}
	}
	r.printed = len(r.vars)
	if err := r.compileScope(); err != nil {
		return fmt.Errorf("scope: %w", err)
	}
	limits := r.spec.Vars
	for _, name := range slices.Sorted(maps.Keys(limits)) {
		p := r.variable(name)
		if p == nil {
			return fmt.Errorf("vars: %.64q is not in the pattern or the scope; check its spelling", name)
		}
		if err := p.narrow(limits[name]); err != nil {
			return fmt.Errorf("vars: %s: %w", name, err)
		}
	}
	return nil
}

// markSeparators bars the first punctuation between two free-width variables from both.
func (ps parts) markSeparators() {
	var previous *valueRule
	between := ""
	for i := range ps {
		if between += ps[i].text; !ps[i].isFreeVariable() {
			continue
		}
		if at := strings.IndexFunc(between, func(c rune) bool { return !isAlphanumeric(c) }); at >= 0 && previous != nil {
			c, _ := utf8.DecodeRuneInString(between[at:])
			previous.separators, ps[i].limit.separators = previous.separators+string(c), string(c)
		}
		previous, between = ps[i].limit, ""
	}
}

func (r *Rule) compileScope() error {
	names := r.spec.Scope
	if len(r.vars)+len(names) > maxVars {
		return fmt.Errorf("a rule has at most %d variables; join some", maxVars)
	}
	for _, name := range names {
		switch {
		case !isVarName(name) || len(name) > maxIDBytes:
			return fmt.Errorf("%.64q is not a name; use up to %d bytes of letters, digits, _ or -", name, maxIDBytes)
		case r.variable(name) != nil:
			return fmt.Errorf("%q is in the pattern or the scope already; remove it", name)
		}
		r.vars = append(r.vars, part{form: form{kind: variable}, name: name, least: 1, most: maxVarWidth, limit: &valueRule{}})
	}
	return nil
}

func (p *part) narrow(limit VarLimit) error {
	switch {
	case (len(limit.Values) == 0) == (limit.Form == ""):
		return errors.New(`give either values, such as [SH, BJ], or a form, such as "[A-Z]{2}"`)
	case len(limit.Values) > maxListed:
		return fmt.Errorf("%d values are too many; list at most %d, or give a form", len(limit.Values), maxListed)
	case limit.Form != "":
		return p.narrowToForm(limit.Form)
	}
	for _, value := range limit.Values {
		if why := p.refusal(value); why != "" {
			return fmt.Errorf("%.64q: %s", value, why)
		}
	}
	p.limit.listed, p.limit.sorted = limit.Values, slices.Compact(slices.Sorted(slices.Values(limit.Values)))
	p.limit.byBareForm = sync.OnceValue(func() map[string][]string { return groupByBareForm(p.limit.sorted) })
	return nil
}

func (p *part) narrowToForm(form string) error {
	if err := checkText("form", form, maxTextBytes); err != nil {
		return err
	}
	parsed, err := syntax.Parse(form, syntax.Perl)
	if err == nil {
		p.limit.program, err = syntax.Compile(parsed.Simplify())
	}
	if err == nil && len(p.limit.program.Inst) > maxFormSteps {
		return fmt.Errorf("form: it repeats too much; a value has at most %d characters", maxVarWidth)
	}
	if err == nil {
		p.limit.matcher, err = regexp.Compile(`^(?:` + form + `)$`)
	}
	if err != nil {
		return fmt.Errorf(`form: %w; write a regular expression, such as "[A-Z]{2}"`, err)
	}
	p.limit.form = form
	if !p.canBeFilled() {
		return fmt.Errorf("form: no value of %s characters that the variable may hold has it; change it", span(p.least, p.most))
	}
	return nil
}
