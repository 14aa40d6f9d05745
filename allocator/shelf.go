package allocator

import (
	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// maxPass keeps the pace from going unchecked for more than a fraction of fastPace.
const maxPass = 64

// A shelf is a stock, the loans from it, and the books of both.
//
// Invariant: a serial leaves only issued, dropped or drained, and is counted as
// it does. Whatever changes the stock first recalls the shared window.
type shelf struct {
	pass    pass
	stock   stock
	issued  int64 // since the last audit; a shared total would cost each call an atomic add
	meter   sizing.Meter
	loans   loans
	dropped []drop // since the last collect
}

// A pass says that, within one second, so many single calls under one rule need
// nothing but a serial. It is never held beside a loan, and any recall voids it.
type pass struct {
	rule   *rules.Rule
	second int64
	left   int64
}

type drop struct {
	leaser.Range
	why DropReason
}

func everyWindow(*window) bool { return true }
func onlyShared(*window) bool  { return false }

// recall closes the shared window and the others that which picks.
func (s *shelf) recall(which func(*window) bool) {
	s.pass = pass{}
	if s.loans.any() {
		drawn, stranded := s.loans.recall(&s.stock, which)
		s.count(drawn)
		s.drop(DropLocal, stranded...)
	}
}

func (s *shelf) add(r leaser.Range) {
	s.recall(onlyShared)
	s.stock.add(r)
}

// issue takes count consecutive serials. Since serials only rise, it drops the stock below them.
func (s *shelf) issue(count int64) (first int64, ok bool) {
	s.recall(onlyShared)
	if !s.stock.holdsRun(count) {
		return 0, false
	}
	for s.stock.front() < count {
		s.drop(DropBatch, s.stock.take(s.stock.front()))
	}
	s.count(count)
	return s.stock.take(count).First, true
}

func (s *shelf) dropUpTo(serial int64) {
	s.recall(onlyShared)
	for s.stock.len() > 0 && s.stock.ranges[0].First <= serial {
		s.drop(DropAdvanced, s.stock.take(min(s.stock.front(), serial-s.stock.ranges[0].First+1)))
	}
}

// grantPass covers at most so many calls.
func (s *shelf) grantPass(rule *rules.Rule, second, calls int64) {
	if !s.loans.any() {
		s.pass = pass{rule: rule, second: second, left: min(calls, s.stock.front(), maxPass)}
	}
}

func (s *shelf) issueOnPass(rule *rules.Rule, second int64) (serial int64, ok bool) {
	if s.pass.left <= 0 || s.pass.second != second || s.pass.rule != rule {
		return 0, false
	}
	s.pass.left--
	s.count(1)
	return s.stock.take(1).First, true
}

// lend opens a window of at most size serials. It returns nil if the lowest range has fewer than least.
func (s *shelf) lend(size, least int64, stamp *rules.Stamp, to loan) *window {
	s.recall(onlyShared)
	if size = min(size, s.stock.front()); size < least {
		return nil
	}
	return s.loans.lend(&s.stock, size, stamp, to)
}

// share takes count serials from the shared window, if that prints the same text as stamp. If not, the window is nil.
func (s *shelf) share(stamp *rules.Stamp, count int64) (_ *window, first int64) {
	if w := s.loans.shared(); w != nil && sameText(w.stamp, stamp) {
		if first, ok := w.takeRun(count); ok {
			return w, first
		}
	}
	return nil, 0
}

// drain empties the shelf. It also returns the highest serial that left before.
func (s *shelf) drain() (ranges []leaser.Range, taken int64) {
	s.recall(everyWindow)
	return s.stock.drain()
}

// len returns the serials in stock, and back those in its highest range. Both leave out what is lent.
func (s *shelf) len() int64  { return s.stock.len() }
func (s *shelf) back() int64 { return s.stock.back() }

func (s *shelf) lending() bool { return s.loans.any() }

// audit returns the serials issued since the last audit, and those in stock or on loan. It closes no window.
func (s *shelf) audit() (issued, held int64) {
	drawn, lent := s.loans.audit()
	s.count(drawn)
	issued, s.issued = s.issued, 0
	return issued, s.stock.len() + lent
}

// collect returns what was dropped since the last collect.
func (s *shelf) collect() (dropped []drop) {
	dropped, s.dropped = s.dropped, nil
	return dropped
}

func (s *shelf) drop(why DropReason, ranges ...leaser.Range) {
	for _, r := range ranges {
		s.dropped = append(s.dropped, drop{r, why})
	}
}

func (s *shelf) count(issued int64) {
	s.issued += issued
	s.meter.Add(issued)
}

// use is the meter of what was issued lately.
func (s *shelf) use() *sizing.Meter { return &s.meter }
