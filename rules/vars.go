package rules

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Var gives a value to a {var:name} token.
type Var struct {
	Name  string
	Value string
}

func findVar(vars []Var, name string) int {
	return slices.IndexFunc(vars, func(v Var) bool { return v.Name == name })
}

// barredFromVars covers bytes that are not UTF-8, and the mark that a decoder leaves in their place.
func barredFromVars(c rune) bool {
	return c == '{' || c == '}' || c == '\uFEFF' || c == utf8.RuneError || unicode.IsSpace(c) || unicode.IsControl(c)
}

func (r *Rule) checkVars(vars []Var) error {
	refuse := func(name, why string) error {
		return fmt.Errorf("%w %.64q of rule %q: %s", ErrInvalidVariable, name, r.id, why)
	}
	for i, v := range vars {
		switch {
		case len(r.vars) == 0:
			return refuse(v.Name, "the rule has no variables; leave it out")
		case !slices.Contains(r.vars, v.Name):
			return refuse(v.Name, "the rule has no such variable; it takes "+strings.Join(r.vars, ", "))
		case findVar(vars, v.Name) != i:
			return refuse(v.Name, "it is given twice; give it once")
		}
	}
	for _, p := range r.parts {
		if p.kind != variable {
			continue
		}
		i := findVar(vars, p.text)
		if i < 0 {
			return refuse(p.text, "it has no value; give it one")
		}
		value := vars[i].Value
		shortest, longest := r.widthOf(p, r.minStretch), r.widthOf(p, r.maxStretch)
		if width := utf8.RuneCountInString(value); width < shortest || width > longest {
			return refuse(p.text, fmt.Sprintf("its value has %d characters; give it %s", width, span(shortest, longest)))
		}
		if strings.ContainsFunc(value, barredFromVars) {
			return refuse(p.text, "its value must be UTF-8 with no braces, spaces or control characters")
		}
	}
	return nil
}
