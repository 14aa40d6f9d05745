package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Warnings lists what is legal in the rule but surely a mistake, each with the way to mend it.
func (r *Rule) Warnings() []string {
	warnings := r.flaws()
	ps := r.text.parts
	for i, p := range ps {
		switch p.kind {
		case literal:
			warnings = append(warnings, literalWarnings(p.text)...)
		case date:
			if ps.repeatsField(i) && ps.mistakenField(i) == "" {
				warnings = append(warnings, fmt.Sprintf("the %s is printed twice; remove one", p.field.unit.name))
			}
		}
	}
	for _, p := range r.vars {
		for _, value := range p.limit.listed {
			if why := disguise(value); why != "" {
				warnings = append(warnings, fmt.Sprintf("the listed value %+q of variable %q %s; type it again", value, p.name, why))
			}
		}
	}
	var distinct []string
	for _, warning := range warnings {
		if warning != "" && !slices.Contains(distinct, warning) && len(distinct) < maxWarnings {
			distinct = append(distinct, warning)
		}
	}
	return distinct
}

const maxWarnings = 20

// placeholders gives the token for each placeholder of strftime, Odoo and ERPNext, and for date formats left outside braces.
var placeholders = map[string]string{
	"%Y": "{date:yyyy}", "%y": "{date:yy}", "%m": "{date:MM}", "%b": "{date:MMM}", "%d": "{date:dd}", "%j": "{date:DDD}",
	"%H": "{date:HH}", "%M": "{date:mm}", "%S": "{date:ss}", "%G": "{isoyear}", "%V": "{isoweek}",
	"%(year)s": "{date:yyyy}", "%(y)s": "{date:yy}", "%(month)s": "{date:MM}", "%(day)s": "{date:dd}", "%(doy)s": "{date:DDD}",
	"%(woy)s": "{isoweek}", "%(h24)s": "{date:HH}", "%(min)s": "{date:mm}", "%(sec)s": "{date:ss}",
	".YYYY.": "{date:yyyy}", ".YY.": "{date:yy}", ".MM.": "{date:MM}", ".DD.": "{date:dd}", ".WW.": "{isoweek}", ".FY.": "{fy:yyyy}",
}

var placeholderForms = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`%\(\w+\)s|%0?\d+d|%[YymbdjHMSGV]|\.(?:YYYY|YY|MM|DD|WW|FY)\.|###+|(?:YYYY|yyyy)(?:MM(?:DD|dd)?)?|(?:YY|yy)MM(?:DD|dd)?`)
})

func literalWarnings(text string) (warnings []string) {
	for _, found := range placeholderForms().FindAllString(text, -1) {
		token := placeholders[strings.NewReplacer("range_", "", "current_", "").Replace(found)]
		switch {
		case token != "":
		case found[0] == '#':
			token = fmt.Sprintf("{serial:%d}", len(found))
		case found[0] != '%':
			token = "{date:" + found + "}"
		case found[1] != '(':
			token = "{serial:" + strings.TrimLeft(found[:len(found)-1], "%0") + "}"
		default:
			token = "{var:" + found[2:len(found)-2] + "}"
		}
		warnings = append(warnings, fmt.Sprintf("%s looks like another system's placeholder, and is printed as it stands; write %s", found, token))
	}
	for _, c := range text {
		if isInvisible(c) {
			warnings = append(warnings, fmt.Sprintf("the pattern holds %U, which cannot be seen; remove it", c))
		}
	}
	return warnings
}
