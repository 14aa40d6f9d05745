package rules

import "slices"

// A cell says what one character of a number can be. The cells of a numeric
// field hold the digits of its lowest and highest values.
type cell struct {
	low, high rune
	typical   rune // tried first, so that examples look like real numbers
	opens     bool // the first cell of its field
	free      bool // any character of a variable
	verify    bool // ends a date field or check digits, which cells alone cannot judge
}

// A bound says whether a field's digits so far equal those of its lowest and highest values.
type bound struct{ atLow, atHigh bool }

// admit reports whether c can stand in the cell, and the bound after it.
func (x cell) admit(c rune, b bound) (bound, bool) {
	if x.free {
		return bound{}, !barredFromVars(c)
	}
	b.atLow, b.atHigh = b.atLow || x.opens, b.atHigh || x.opens
	low, high := '0', '9'
	if b.atLow {
		low = x.low
	}
	if b.atHigh {
		high = x.high
	}
	return bound{b.atLow && c == low, b.atHigh && c == high}, low <= c && c <= high
}

// cells lays out the rule's numbers of one stretch. It fails if there are none.
func (r *Rule) cells(stretch int) ([]cell, bool) {
	cells := make([]cell, 0, r.fixedWidth+stretch)
	for _, p := range r.parts {
		switch width := r.widthOf(p, stretch); p.kind {
		case literal:
			for _, c := range p.text {
				cells = append(cells, cell{low: c, high: c, typical: c, opens: true})
			}
		case variable:
			cells = append(cells, slices.Repeat([]cell{{free: true}}, width)...)
		default:
			low, high, typical := r.valueRange(p, width)
			if low > high {
				return nil, false
			}
			for i := range width {
				digit := func(n int64) rune { return '0' + rune(n/pow10[width-1-i]%10) }
				cells = append(cells, cell{low: digit(low), high: digit(high), typical: digit(typical), opens: i == 0})
			}
			cells[len(cells)-1].verify = p.kind.isDate() || p.kind.isCheck()
		}
	}
	return cells, true
}

func (r *Rule) valueRange(p part, width int) (low, high, typical int64) {
	const typicalYear = 2030
	high = pow10[width] - 1
	switch {
	case p.kind.isYear() && width == 4:
		return firstYear - 1, lastYear + 1, typicalYear
	case p.kind.isYear():
		return 0, high, typicalYear
	case p.kind == serial && width > p.width:
		low = max(r.spec.Start, pow10[width-1])
	case p.kind == serial:
		low = r.spec.Start
	case p.kind == isoWeek:
		low, high = 1, 53
	case p.kind == month:
		low, high = 1, 12
	case p.kind == day:
		low, high = 1, 31
	case p.kind == hour:
		high = 23
	case p.kind == minute || p.kind == second:
		high = 59
	}
	return low, high, low
}

// An outline is what the characters at each end of a rule's numbers can be,
// from that end up to the part that stretches. It tells most rules apart in a few compares.
type outline struct{ head, tail []rune }

const anyDigit, anyVarChar = -1, -2

func (r *Rule) traceOutline() outline {
	var o outline
	stretches := false
	for _, p := range r.parts {
		chars := slices.Repeat([]rune{anyDigit}, p.width)
		switch p.kind {
		case literal:
			chars = []rune(p.text)
		case variable:
			chars = slices.Repeat([]rune{anyVarChar}, p.width)
		}
		if !stretches {
			o.head = append(o.head, chars...)
		}
		if r.widthOf(p, 1) > p.width {
			stretches, o.tail = true, nil
		}
		o.tail = append(o.tail, chars...)
	}
	slices.Reverse(o.tail)
	return o
}

func (o outline) differs(other outline) bool {
	return endsDiffer(o.head, other.head) || endsDiffer(o.tail, other.tail)
}

func endsDiffer(a, b []rune) bool {
	for i := range min(len(a), len(b)) {
		low, high := min(a[i], b[i]), max(a[i], b[i])
		if low != high && low != anyVarChar && (low != anyDigit || high < '0' || high > '9') {
			return true
		}
	}
	return false
}
