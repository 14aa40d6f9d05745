package rules

import "slices"

// searchBudget bounds the characters tried for one pair of rules.
const searchBudget = 100_000

// findClash looks for a text that both rules print. If the budget runs out it
// reports a clash with no example, since a doubt must not pass as safe.
func findClash(a, b *Rule) (example string, clash bool) {
	s := search{budget: searchBudget, varChars: []rune("A")}
	if a.parts.has(luhn, mod97) || b.parts.has(luhn, mod97) {
		s.varChars = []rune("ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-") // every value a check gives a character
	}
	shortest := max(a.fixedWidth+a.minStretch, b.fixedWidth+b.minStretch)
	longest := min(a.fixedWidth+a.maxStretch, b.fixedWidth+b.maxStretch)
	for length := shortest; length <= longest; length++ {
		if s.begin([2]*Rule{a, b}, length) && s.complete(place{}) {
			return string(s.text), true
		}
	}
	return "", s.budget < 0
}

// A search builds a common text of one length, a character at a time.
type search struct {
	rules    [2]*Rule
	cells    [2][]cell
	text     []rune
	varChars []rune // tried where both rules have a variable
	viable   map[place]bool
	budget   int
}

// A place is a position in the text and each rule's bound there.
type place struct {
	at     int
	bounds [2]bound
}

func (s *search) begin(rules [2]*Rule, length int) bool {
	s.rules, s.text, s.viable = rules, make([]rune, length), map[place]bool{}
	for i, r := range rules {
		var ok bool
		if s.cells[i], ok = r.cells(length - r.fixedWidth); !ok {
			return false
		}
	}
	return true
}

// candidates returns the characters worth trying at a position.
func (s *search) candidates(at int) []rune {
	x, y := s.cells[0][at], s.cells[1][at]
	if x.free || !y.free && y.opens && y.low == y.high {
		x = y
	}
	switch {
	case x.free:
		return s.varChars
	case x.opens && x.low == x.high:
		return []rune{x.low}
	}
	first := x.typical - '0'
	return []rune("01234567890123456789"[first : first+10])
}

func (s *search) step(from place, c rune) (place, bool) {
	a, okA := s.cells[0][from.at].admit(c, from.bounds[0])
	b, okB := s.cells[1][from.at].admit(c, from.bounds[1])
	return place{at: from.at + 1, bounds: [2]bound{a, b}}, okA && okB
}

// canFinish reports whether the cells alone allow a text to go on from p to
// its end. It is memoised, so the search never walks into a dead end of cells.
func (s *search) canFinish(p place) bool {
	if p.at == len(s.text) {
		return true
	}
	viable, known := s.viable[p]
	if !known {
		viable = slices.ContainsFunc(s.candidates(p.at), func(c rune) bool {
			next, ok := s.step(p, c)
			return ok && s.canFinish(next)
		})
		s.viable[p] = viable
	}
	return viable
}

// complete fills the text from p on with characters that both rules can print.
func (s *search) complete(p place) bool {
	if p.at == len(s.text) {
		return true
	}
	for _, c := range s.candidates(p.at) {
		next, ok := s.step(p, c)
		if !ok || !s.canFinish(next) {
			continue
		}
		if s.budget--; s.budget < 0 {
			return false
		}
		s.text[p.at] = c
		if s.parsesThrough(p.at) && s.complete(next) {
			return true
		}
	}
	return false
}

func (s *search) parsesThrough(at int) bool {
	for i, r := range s.rules {
		if s.cells[i][at].verify {
			if _, err := r.read(s.text[:at+1], len(s.text)-r.fixedWidth); err != nil {
				return false
			}
		}
	}
	return true
}
