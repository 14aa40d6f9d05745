package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// maxNamed bounds the rules that one kind of warning names.
const maxNamed = 3

// Warnings names rules in force that get in r's way, seemingly by accident, though
// they repeat no number: they count on one of its keys, or print one of its
// numbers in another letter case. Versions of r are passed over.
func (s *Set) Warnings(r *Rule) []string {
	if r.serial == noSerial {
		return nil
	}
	return append(r.warnOf(s.counting(r.key.outline()), r.sharedKeyWarning), r.warnOf(s.printing(r.text.outline()), r.caseWarning)...)
}

func (r *Rule) warnOf(entries []entry, warningOf func(other *Rule) string) (warnings []string) {
	for _, e := range entries {
		other, found := e.stranger(r.id)
		if !found || other.retired || other.serial == noSerial || r.sharesNoScope(other.Rule) {
			continue
		}
		if warning := warningOf(other.Rule); warning != "" {
			warnings = append(warnings, fmt.Sprintf("it and rule %q (%s) %s", other.id, other.spec.Pattern, warning))
		}
		if len(warnings) == maxNamed {
			break
		}
	}
	return warnings
}

func (r *Rule) sharedKeyWarning(other *Rule) string {
	if r.meansToShare(other) {
		return ""
	}
	found, _ := findCommon(context.Background(), &r.key, &other.key, anyText)
	if found.text == "" {
		return ""
	}
	return fmt.Sprintf("can both count on the key %q, where each uses up the other's serials; "+
		"change the fixed text or the key of one, or limit its variables with vars", found.text)
}

// meansToShare reports whether the rules name one key or have one pattern, neither
// is set to end before the other starts, and neither leaves gaps that the other must not have.
func (r *Rule) meansToShare(other *Rule) bool {
	rangesMeet := r.serial.first <= other.serial.last && other.serial.first <= r.serial.last
	deliberate := r.spec.Key != "" || other.spec.Key != "" || r.text.sameForms(other.text.parts)
	return r.key.sameForms(other.key.parts) && rangesMeet && deliberate && r.spec.Gapless == other.spec.Gapless
}

func (r *Rule) caseWarning(other *Rule) string {
	ours, theirs := r.text.inCapitals(), other.text.inCapitals()
	unchanged := ours.sameForms(r.text.parts) && theirs.sameForms(other.text.parts)
	if unchanged || r.text.sameForms(other.text.parts) || r.meansToShare(other) {
		return ""
	}
	found, _ := findCommon(context.Background(), ours, theirs, anyText)
	if found.text == "" {
		return ""
	}
	return fmt.Sprintf("can print numbers like %s that %s; change the fixed text of one", found.text, differInCase)
}

// inCapitals returns the layout with its fixed text in upper case.
func (l *layout) inCapitals() *layout {
	upper := &layout{parts: slices.Clone(l.parts), calendar: l.calendar, freeLeast: l.freeLeast, freeMost: l.freeMost}
	for i := range upper.parts {
		upper.parts[i].text = strings.ToUpper(upper.parts[i].text)
	}
	return upper
}
