package tune

import (
	"fmt"
	"math"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/rules"
)

// safeStock is the share of capacity that all processes together may hold.
const safeStock = 0.1

func adaptiveLine(most int64, horizon time.Duration) string {
	return fmt.Sprintf("lease: {min: %d, max: %d, horizon: %s}", sizing.DefaultMin, most, rules.Duration(horizon))
}

// advice returns the config line to use, and why.
func (t *Tuning) advice() (line, why string) {
	w := t.workload
	defaultLine := adaptiveLine(sizing.DefaultMax, sizing.DefaultHorizon)
	needed := float64(w.sizeNeeded())
	// The adaptive lease is at its smallest late in the period, when least is left.
	left := w.capacity() - min(w.demand(), sizing.FullShare*w.capacity())
	if w.Rule.Effective().Overflow == rules.OverflowWiden {
		left = 0 // it is measured within the current width, so it runs out at each new digit
	}
	allStock := sizing.MostStock * needed * float64(w.Processes)
	switch {
	case needed <= max(sizing.DefaultMin, sizing.Share*left) && w.secondsCovered(t.adaptive.size) >= w.toCover().Seconds():
		return defaultLine, fmt.Sprintf(
			"This is the default. It covers %s of outage where %s is needed, and it shrinks by itself when the rate falls.",
			seconds(w.secondsCovered(t.adaptive.size)), w.toCover())
	case needed <= sizing.Share*left:
		horizon := max(time.Duration(math.Ceil(needed/w.ratePerProcess()/sizing.Horizons))*time.Second, w.toCover(), sizing.DefaultHorizon)
		size := min(sizing.Horizons*w.ratePerProcess()*horizon.Seconds(), sizing.Share*left, sizing.MaxSize)
		return adaptiveLine(int64(max(sizing.DefaultMax, math.Round(size))), horizon), fmt.Sprintf(
			"The default falls short of %s of outage. This covers %s (computed), and still shrinks when the rate falls.",
			w.toCover(), seconds(w.secondsCovered(size)))
	case allStock <= safeStock*w.capacity():
		return fmt.Sprintf("lease: {size: %.0f}", needed), fmt.Sprintf(
			"An adaptive lease stops at a thousandth of what the counter has left, too little for %s of outage. "+
				"This size covers %s, and one crash loses at most %s of the capacity.",
			w.toCover(), seconds(w.secondsCovered(needed)), percent(sizing.MostStock*needed/w.capacity()))
	}
	return defaultLine, fmt.Sprintf(
		"To cover %s, the processes would hold %s of the capacity. The default keeps waste low but will not cover the outage; "+
			"widen the serial to at least %d digits and tune again.",
		w.toCover(), percent(allStock/w.capacity()), digitsFor(max(allStock/safeStock, w.demand()/sizing.FullShare)))
}

func (t *Tuning) warnings() (lines []string) {
	w := t.workload
	if w.demand() > sizing.FullShare*w.capacity() {
		fix := fmt.Sprintf("use {serial:%d}", digitsFor(w.demand()/sizing.FullShare))
		if digitsFor(w.demand()/sizing.FullShare) > 15 {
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
