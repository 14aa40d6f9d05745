package bench

import (
	"fmt"
	"math"
	"time"

	"github.com/seqlease/seqlease/rules"
)

const (
	// safeUse is the share of capacity that a period should stay within, as the library's own warning has it.
	safeUse = 0.8
	// An adaptive lease is this many horizons of use, but at most this share of what is left.
	adaptiveHorizons, adaptiveShare = 1.5, 0.001
	defaultMax                      = 1 << 24
	defaultLine                     = "lease: {min: 10, max: 16777216, horizon: 30s}"
	// safeStock is the share of capacity that all processes together may hold.
	safeStock = 0.1
)

// advice returns the config line to use, and why.
func (t *Tuning) advice() (line, why string) {
	w := t.workload
	needed := float64(w.sizeNeeded())
	// The adaptive lease is at its smallest late in the period, when least is left.
	left := w.capacity() - min(w.demand(), safeUse*w.capacity())
	if w.Rule.Effective().Overflow == rules.OverflowWiden {
		left = 0 // it is measured within the current width, so it runs out at each new digit
	}
	allStock := mostStock * needed * float64(w.Processes)
	switch {
	case needed <= max(10, adaptiveShare*left) && w.secondsCovered(t.adaptive.size) >= w.toCover().Seconds():
		return defaultLine, fmt.Sprintf(
			"This is the default. It covers %s of outage where %s is needed, and it shrinks by itself when the rate falls.",
			seconds(w.secondsCovered(t.adaptive.size)), w.toCover())
	case needed <= adaptiveShare*left:
		horizon := max(time.Duration(math.Ceil(needed/w.ratePerProcess()/adaptiveHorizons))*time.Second, w.toCover(), defaultHorizon)
		size := min(adaptiveHorizons*w.ratePerProcess()*horizon.Seconds(), adaptiveShare*left, maxSize)
		return fmt.Sprintf("lease: {min: 10, max: %.0f, horizon: %s}", max(defaultMax, size), rules.Duration(horizon)), fmt.Sprintf(
			"The default falls short of %s of outage. This covers %s (computed), and still shrinks when the rate falls.",
			w.toCover(), seconds(w.secondsCovered(size)))
	case allStock <= safeStock*w.capacity():
		return fmt.Sprintf("lease: {size: %.0f}", needed), fmt.Sprintf(
			"An adaptive lease stops at a thousandth of what the counter has left, too little for %s of outage. "+
				"This size covers %s, and one crash loses at most %s of the capacity.",
			w.toCover(), seconds(w.secondsCovered(needed)), percent(mostStock*needed/w.capacity()))
	}
	return defaultLine, fmt.Sprintf(
		"To cover %s, the processes would hold %s of the capacity. The default keeps waste low but will not cover the outage; "+
			"widen the serial to at least %d digits and tune again.",
		w.toCover(), percent(allStock/w.capacity()), digitsFor(max(allStock/safeStock, w.demand()/safeUse)))
}

func (t *Tuning) warnings() (lines []string) {
	w := t.workload
	if w.demand() > safeUse*w.capacity() {
		fix := fmt.Sprintf("use {serial:%d}", digitsFor(w.demand()/safeUse))
		if digitsFor(w.demand()/safeUse) > 15 {
			fix = "reset it more often"
		}
		lines = append(lines, fmt.Sprintf("the serial is too narrow for this rate: its %.0f numbers last %s (computed). If the rate is sustained, %s.",
			w.capacity(), seconds(w.capacity()/float64(w.Rate)), fix))
	}
	if t.adaptive.width > digitsFor(float64(w.Rule.MaxSerial())) {
		lines = append(lines, fmt.Sprintf("the rule would not last a trial, so the adaptive row used %d digits; its real leases would be smaller.", t.adaptive.width))
	}
	if w.Rule.Effective().Overflow == rules.OverflowWiden {
		lines = append(lines, "the serial widens, so adaptive leases are smaller than shown until it is at its widest.")
	}
	return lines
}

func digitsFor(count float64) int { return len(fmt.Sprintf("%.0f", count)) }
