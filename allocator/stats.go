package allocator

import "time"

// Stats is a snapshot of an allocator's work since it was made.
type Stats struct {
	// Usage covers all rules.
	Usage
	// Rules holds the usage of each rule, by id.
	Rules map[string]Usage
	// Keys is how many counters may hold stock: at most [Options.MaxKeys].
	Keys int
}

// Usage is the work done for one rule or for all. When no call is running,
//
//	Leased = Issued + Stock + PastStock + Wasted + HandedBack
type Usage struct {
	// Issued counts numbers given to callers.
	Issued int64
	// Leased counts the serials in all ranges received. A range whose reply was lost is not known.
	Leased int64
	// Stock is the serials in memory for periods that have not ended.
	Stock int64
	// PastStock is the serials in memory for ended periods, which only back-dated calls use.
	PastStock int64
	// Wasted counts serials dropped for any [DropReason].
	Wasted int64
	// HandedBack counts serials that went back to their counter.
	HandedBack int64

	// Leases counts ranges received, and LeaseTime the time they took.
	Leases    int64
	LeaseTime time.Duration
	// LeasesWithin counts, for each of several bounds, the leases that took no longer.
	LeasesWithin map[time.Duration]int64
	// Errors counts leases that failed.
	Errors int64
	// Waits counts calls that had to wait for a lease, and WaitTime how long they waited.
	Waits    int64
	WaitTime time.Duration
	// Windows counts the runs lent to the lock-free path. While it stands still, every call reads the clock.
	Windows int64

	// Stopped is how many counters met [ErrCounterLost] at their last lease, though their stock may still
	// last. One that is not tried again stops counting when another's lease succeeds a minute later.
	Stopped int
	// Losses counts the signs of loss that this process was first to meet, and Skipped the serials it jumped.
	Losses  int64
	Skipped int64
	// Passed counts the serials of every [EventSkipped], whether a loss or a rule's start was the cause.
	Passed int64
	// CapacityUsed is the share, from 0 to 1, of the fullest counter whose period has not ended, as of its last lease.
	CapacityUsed float64
}

// A holding is what one buffer adds to a [Usage].
type holding struct {
	serials int64
	share   float64
	past    bool
	stopped bool
}

func (u *Usage) addHolding(h holding) {
	if h.stopped {
		u.Stopped++
	}
	if h.past {
		u.PastStock += h.serials
		return
	}
	u.Stock += h.serials
	u.CapacityUsed = max(u.CapacityUsed, h.share)
}

// Stats visits every key, so call it by the second, not by the number. It also works after Close.
func (a *Allocator) Stats() Stats {
	buffers, seated := a.keys.all()
	stats, now := Stats{Rules: map[string]Usage{}, Keys: seated}, a.now()
	for _, b := range buffers {
		b.mu.Lock()
		held := holding{serials: b.auditLocked(), share: b.terms.share(b.floor), past: b.endsWithin(0, now)}
		held.stopped = !b.refill.stoppedAt.IsZero() && b.refill.stoppedAt.Add(time.Minute).UnixNano() > a.leasedAt.Load()
		b.unlock()
		usage := stats.Rules[b.series.id]
		usage.addHolding(held)
		stats.addHolding(held)
		stats.Rules[b.series.id] = usage
	}
	add := func(s *series) {
		usage := stats.Rules[s.id]
		usage.addTally(&s.tally)
		stats.addTally(&s.tally)
		stats.Rules[s.id] = usage
	}
	for _, s := range a.fixed {
		add(s)
	}
	for _, s := range a.sourced.Range {
		add(s.(*series))
	}
	return stats
}
