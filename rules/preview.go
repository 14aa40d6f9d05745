package rules

import (
	"context"
	"time"
)

// Preview shows what a rule does at one moment.
type Preview struct {
	// Sample is the period's first number.
	Sample string `json:"sample"`
	// Key is the counter's key, or empty if the pattern has no serial.
	Key string `json:"key,omitempty"`
	// Capacity is how many numbers the period holds.
	Capacity int64 `json:"capacity"`
	Reset    Reset `json:"reset"`
	// NextReset is zero if the rule never resets.
	NextReset time.Time `json:"next_reset,omitzero"`
	// Warnings are those of the rule, and then those of the variables' values.
	Warnings []string `json:"warnings,omitempty"`
}

// Preview uses no number. Its errors are those of [Rule.Stamp].
func (r *Rule) Preview(at time.Time, vars ...Var) (Preview, error) {
	s, err := r.Stamp(at, vars...)
	if err != nil {
		return Preview{}, err
	}
	p := Preview{Sample: s.Number(r.spec.Start).String(), Reset: Never, Warnings: r.Warnings()}
	if r.serial != noSerial {
		p.Key, p.Capacity, p.Reset, p.NextReset = s.key, r.MaxSerial()-r.spec.Start+1, r.spec.Reset, s.Counter().End
	}
	for _, v := range vars {
		if err := r.CheckClean(v); err != nil {
			p.Warnings = append(p.Warnings, "unless its counter exists, a draw is refused: "+err.Error())
		} else if warning := v.Warning(); warning != "" {
			p.Warnings = append(p.Warnings, warning)
		}
	}
	return p, nil
}

// ExampleVars returns a value that the rule accepts for each of its variables,
// for a preview when the real ones are not known.
func (r *Rule) ExampleVars() []Var {
	values := exampleFields(&layout{parts: r.vars[:r.printed], freeLeast: r.text.freeLeast, freeMost: r.text.freeMost})
	for _, p := range r.scope() {
		values = append(values, exampleFields(p.alone())...)
	}
	var vars []Var
	for i, p := range r.vars {
		vars = append(vars, Var{Name: p.name, Value: values[i]})
	}
	return vars
}

// exampleFields returns the fields of one of l's texts. They are empty if it finds none.
func exampleFields(l *layout) []string {
	if found, _ := findCommon(context.Background(), l, l, anyText); found.text != "" {
		return found.fields[0]
	}
	return make([]string, len(l.parts))
}

// alone returns the layout of a variable with nothing around it.
func (p *part) alone() *layout {
	if p.isFreeVariable() {
		return &layout{parts: parts{*p}, freeLeast: p.least, freeMost: p.most}
	}
	return &layout{parts: parts{*p}}
}

func (p *part) canBeFilled() bool {
	l := p.alone()
	_, possible := findCommon(context.Background(), l, l, anyText)
	return possible
}
