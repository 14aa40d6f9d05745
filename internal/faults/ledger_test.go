package faults

import "sync"

// A ledger is the application's record of the serials it was given.
type ledger struct {
	mu   sync.Mutex // guards the fields below
	seen map[int64]bool
	sum  totals
}

type totals struct{ issued, duplicates, highest int64 }

func (l *ledger) record(serial int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.seen == nil {
		l.seen = map[int64]bool{}
	}
	if l.seen[serial] {
		l.sum.duplicates++
	}
	l.seen[serial] = true
	l.sum.issued++
	l.sum.highest = max(l.sum.highest, serial)
}

func (l *ledger) totals() totals {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.sum
}
