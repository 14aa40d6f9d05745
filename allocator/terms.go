package allocator

import "github.com/seqlease/seqlease/rules"

// terms are what stock depends on besides its key. Stock leased under other terms is dropped.
type terms struct {
	start, limit  int64
	ordered       bool
	width, radix  int // the width is that of a serial that widens; else 0
	fingerprint   string
	end, expireAt int64 // of the period, in Unix seconds
}

func termsOf(rule *rules.Rule, counter rules.Counter) terms {
	spec := rule.Effective()
	t := terms{
		start: spec.Start, limit: rule.MaxSerial(), ordered: spec.Ordered, radix: rule.Radix(),
		fingerprint: rule.Fingerprint(), end: counter.End.Unix(), expireAt: counter.ExpireAt.Unix(),
	}
	if spec.Overflow == rules.OverflowWiden {
		t.width = rule.SerialWidth()
	}
	return t
}

// left returns how many serials follow taken, within the current width.
func (t *terms) left(taken int64) int64 {
	taken = max(taken, t.start-1)
	if t.width == 0 {
		return t.limit - taken
	}
	ceiling := int64(0)
	for digits := 0; digits < t.width || ceiling <= taken; digits++ {
		ceiling = (ceiling+1)*int64(t.radix) - 1
	}
	return min(ceiling, t.limit) - taken
}

// share returns the part of the counter's capacity that lies at or below taken.
func (t *terms) share(taken int64) float64 {
	return min(float64(max(taken-t.start+1, 0))/float64(t.limit-t.start+1), 1)
}
