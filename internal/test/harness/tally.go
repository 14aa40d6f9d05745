package harness

import (
	"maps"
	"strings"
	"sync"
)

// A Tally sees every number that is issued, by any process. The zero value is empty.
type Tally struct {
	mu     sync.Mutex // guards series
	series map[string]*series
}

// A series is what one counter has issued.
type series struct {
	Totals
	serials map[int64]bool
	highest int64
}

// Totals sums up a [Tally].
type Totals struct{ Issued, Duplicates, OutOfOrder int }

// Add notes a serial of a counter. It is out of order unless it is above mustPass.
func (y *Tally) Add(key string, serial, mustPass int64) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.series == nil {
		y.series = map[string]*series{}
	}
	s := y.series[key]
	if s == nil {
		s = &series{serials: map[int64]bool{}}
		y.series[key] = s
	}
	s.Issued++
	if s.serials[serial] {
		s.Duplicates++
	} else if serial <= mustPass {
		s.OutOfOrder++
	}
	s.serials[serial], s.highest = true, max(s.highest, serial)
}

// AddText notes a printed number, which stands in place of a key.
func (y *Tally) AddText(number string) { y.Add(number, 1, 0) }

// Highest returns a counter's highest serial, or 0. An ordered call that begins now must get a higher one.
func (y *Tally) Highest(key string) int64 {
	y.mu.Lock()
	defer y.mu.Unlock()
	if s := y.series[key]; s != nil {
		return s.highest
	}
	return 0
}

// Totals sums up all counters.
func (y *Tally) Totals() Totals { return y.TotalsOf("") }

// TotalsOf sums up the counters, or the printed numbers, that start with prefix.
func (y *Tally) TotalsOf(prefix string) (sum Totals) {
	y.mu.Lock()
	defer y.mu.Unlock()
	for key, s := range y.series {
		if strings.HasPrefix(key, prefix) {
			sum.Issued += s.Issued
			sum.Duplicates += s.Duplicates
			sum.OutOfOrder += s.OutOfOrder
		}
	}
	return sum
}

// Serials returns a copy of the serials that were issued, by key.
func (y *Tally) Serials() map[string]map[int64]bool {
	y.mu.Lock()
	defer y.mu.Unlock()
	all := map[string]map[int64]bool{}
	for key, s := range y.series {
		all[key] = maps.Clone(s.serials)
	}
	return all
}
