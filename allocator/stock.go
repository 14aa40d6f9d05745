package allocator

import (
	"slices"

	"github.com/seqlease/seqlease/leaser"
)

// stock is the leased serials not yet issued: the active range, then the standby. They rise.
type stock struct {
	ranges []leaser.Range
	total  int64
}

func (s *stock) add(r leaser.Range) {
	s.total += r.Len()
	if n := len(s.ranges); n > 0 && s.ranges[n-1].Last+1 == r.First {
		s.ranges[n-1].Last = r.Last
		return
	}
	s.ranges = append(s.ranges, r)
}

func (s *stock) frontLen() int64 {
	if len(s.ranges) == 0 {
		return 0
	}
	return s.ranges[0].Len()
}

// tail returns the highest range, which is empty if the stock is.
func (s *stock) tail() leaser.Range {
	if len(s.ranges) == 0 {
		return leaser.Range{First: 1}
	}
	return s.ranges[len(s.ranges)-1]
}

// below returns how many serials stand before the first run of count. It fails if there is no such run.
func (s *stock) below(count int64) (passed int64, ok bool) {
	for _, r := range s.ranges {
		if r.Len() >= count {
			return passed, true
		}
		passed += r.Len()
	}
	return 0, false
}

// remove takes out the lowest count serials, which must be there.
func (s *stock) remove(count int64) {
	s.total -= count
	for count > 0 {
		front := &s.ranges[0]
		if count < front.Len() {
			front.First += count
			return
		}
		count -= front.Len()
		s.ranges = slices.Delete(s.ranges, 0, 1)
	}
}
