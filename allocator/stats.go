package allocator

import (
	"context"
	"sync/atomic"
	"time"
)

// Stats is a snapshot of an allocator's work since it was made.
type Stats struct {
	// Usage covers all rules.
	Usage
	// Rules holds the usage of each rule, by id.
	Rules map[string]Usage
	// Keys is how many counters have a buffer.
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
	// Wasted counts serials dropped by an eviction, a batch, a rule edit, an abandoned ordered call or Close.
	Wasted int64
	// HandedBack counts serials that Close returned.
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

	// Losses counts the signs of loss that this process was first to meet, and Skipped the serials it jumped.
	Losses  int64
	Skipped int64
	// CapacityUsed is the share, from 0 to 1, of the fullest counter whose period has not ended, as of its last lease.
	CapacityUsed float64
}

var latencyBounds = [...]time.Duration{
	250 * time.Microsecond, time.Millisecond, 5 * time.Millisecond, 25 * time.Millisecond,
	100 * time.Millisecond, 500 * time.Millisecond, 2500 * time.Millisecond,
}

// A tally holds one rule's running totals. The lock-free path never touches it.
type tally struct {
	issued, leased, wasted, handedBack atomic.Int64
	leases, leaseTime, errors          atomic.Int64
	leasesWithin                       [len(latencyBounds)]atomic.Int64
	waits, waitTime, losses, skipped   atomic.Int64
	failureLoggedAt                    atomic.Int64
}

func (t *tally) countLease(serials int64, took time.Duration) {
	t.leased.Add(serials)
	t.leases.Add(1)
	t.leaseTime.Add(int64(took))
	// Written from the top and read from the bottom, the counts never fall as the bound rises.
	for i := len(latencyBounds) - 1; i >= 0 && took <= latencyBounds[i]; i-- {
		t.leasesWithin[i].Add(1)
	}
}

func (u *Usage) addTally(t *tally) {
	if u.LeasesWithin == nil {
		u.LeasesWithin = make(map[time.Duration]int64, len(latencyBounds))
	}
	for i, bound := range latencyBounds {
		u.LeasesWithin[bound] += t.leasesWithin[i].Load()
	}
	u.Issued += t.issued.Load()
	u.Leased += t.leased.Load()
	u.Wasted += t.wasted.Load()
	u.HandedBack += t.handedBack.Load()
	u.Leases += t.leases.Load()
	u.LeaseTime += time.Duration(t.leaseTime.Load())
	u.Errors += t.errors.Load()
	u.Waits += t.waits.Load()
	u.WaitTime += time.Duration(t.waitTime.Load())
	u.Losses += t.losses.Load()
	u.Skipped += t.skipped.Load()
}

func (u *Usage) addBufferLocked(b *buffer, now time.Time) {
	if b.endsWithin(0, now) {
		u.PastStock += b.stock.total
		return
	}
	u.Stock += b.stock.total
	u.CapacityUsed = max(u.CapacityUsed, b.terms.share(b.floor))
}

// Stats visits every key, so call it by the second, not by the number. It also works after Close.
func (a *Allocator) Stats() Stats {
	stats, now := Stats{Rules: map[string]Usage{}}, a.now()
	a.settle(func(b *buffer) {
		usage := stats.Rules[b.series.id]
		usage.addBufferLocked(b, now)
		stats.addBufferLocked(b, now)
		stats.Rules[b.series.id] = usage
		stats.Keys++
	})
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

// Ready returns nil if the allocator can serve: it holds stock of a current
// period, or else its leaser answers a Ping, if it has that method.
func (a *Allocator) Ready(ctx context.Context) error {
	if a.isClosed() {
		return ErrClosed
	}
	stocked, now := false, a.now()
	a.settle(func(b *buffer) {
		stocked = stocked || b.stock.total > 0 && !now.Before(b.counter.Start) && !b.endsWithin(0, now)
	})
	if pinger, ok := a.leaser.(interface{ Ping(context.Context) error }); ok && !stocked {
		return pinger.Ping(ctx)
	}
	return nil
}
