package allocator

import (
	"time"

	"github.com/seqlease/seqlease/rules"
)

// terms are the parts of a rule that stock depends on. Stock leased under other terms is dropped.
type terms struct {
	start, limit int64
	ordered      bool
	width        int // of a serial that widens; else 0
}

func termsOf(rule *rules.Rule) terms {
	spec := rule.Effective()
	t := terms{start: spec.Start, limit: rule.MaxSerial(), ordered: spec.Ordered}
	if spec.Overflow == rules.OverflowWiden {
		t.width = rule.SerialWidth()
	}
	return t
}

// left returns how many serials follow taken, within the current width.
func (t terms) left(taken int64) int64 {
	taken = max(taken, t.start-1)
	if t.width == 0 {
		return t.limit - taken
	}
	ceiling := int64(0)
	for digits := 0; digits < t.width || ceiling <= taken; digits++ {
		ceiling = ceiling*10 + 9
	}
	return min(ceiling, t.limit) - taken
}

// share returns the part of the counter's capacity that lies at or below taken.
func (t terms) share(taken int64) float64 {
	return float64(max(taken-t.start+1, 0)) / float64(t.limit-t.start+1)
}

// leaseSize returns the size of a lease that nobody is waiting for, given what
// was issued in the last horizon and what the counter has left.
//
// A lease is due when stock falls below nine tenths of this. Stock therefore
// covers more than one horizon of an outage, and a crash loses less than four.
func leaseSize(lease rules.Lease, issued, left int64) int64 {
	if lease.Size != 0 {
		return lease.Size
	}
	size := max(lease.Min, min(issued+issued/2, lease.Max, left/1000))
	return max(1, min(size, left/16))
}

// meter counts what was issued in the last horizon. It looks back at most a quarter further.
type meter struct {
	quarters [5]int64 // newest first
	since    time.Time
}

func (m *meter) add(count int64, now time.Time, horizon time.Duration) {
	m.age(now, horizon)
	m.quarters[0] += count
}

func (m *meter) recent(now time.Time, horizon time.Duration) (issued int64) {
	m.age(now, horizon)
	for _, count := range m.quarters {
		issued += count
	}
	return issued
}

func (m *meter) age(now time.Time, horizon time.Duration) {
	quarter := horizon / 4
	switch elapsed := now.Sub(m.since); {
	case elapsed < quarter:
	case elapsed >= time.Duration(len(m.quarters))*quarter:
		*m = meter{since: now}
	default:
		steps := elapsed / quarter
		copy(m.quarters[steps:], m.quarters[:])
		clear(m.quarters[:steps])
		m.since = m.since.Add(steps * quarter)
	}
}
