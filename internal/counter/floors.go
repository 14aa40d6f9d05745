package counter

import (
	"fmt"
	"strings"
	"time"

	"github.com/seqlease/seqlease/internal/redisconn"
)

const (
	// clockLead covers a lease that is made just before its period, by a host whose clock is ahead.
	clockLead = 10 * time.Minute
	// zoneLead is how much sooner a period can begin on a host in another zone.
	zoneLead = 27 * time.Hour
	// dateLead is how far ahead a caller can date a number.
	dateLead = 367*24*time.Hour + zoneLead
)

// Floor is a recovery's skip. It also covers the counters that were lost with
// their names, so one that is born later passes over as many serials.
type Floor struct {
	Recovery string `json:"recovery"`
	Skip     int64  `json:"skip"`
	// Until is the start of the last period that can have been leased from.
	Until time.Time `json:"until"`
	// Lasting says that it holds for counters that never reset.
	Lasting bool `json:"lasting"`
}

// Floors add up, since each skip counts from where the one before had left a counter.
type Floors []Floor

// BirthFloor returns the serials that a new counter passes over. Its period begins at begins, which is zero if it never resets.
func (floors Floors) BirthFloor(begins time.Time) int64 {
	return floors.sum(func(f Floor) bool {
		if begins.IsZero() {
			return f.Lasting
		}
		return !begins.After(f.Until)
	})
}

// Highest returns the birth floor of a counter whose period is not known.
func (floors Floors) Highest() int64 { return floors.sum(func(Floor) bool { return true }) }

// sum counts a recovery that was run twice at once by its larger skip.
func (floors Floors) sum(holds func(Floor) bool) (total int64) {
	counted := map[string]int64{}
	for _, f := range floors {
		if holds(f) && f.Skip > counted[f.Recovery] {
			total, counted[f.Recovery] = min(total+f.Skip-counted[f.Recovery], MaxSerial), f.Skip
		}
	}
	return total
}

// fields returns the arguments that put the floors in a register.
func (floors Floors) fields() (args redisconn.Args) {
	for _, f := range floors {
		args = args.Text(fmt.Sprintf("!floor %s %d", f.Recovery, f.Skip), fmt.Sprintf("%d %t", f.Until.Unix(), f.Lasting))
	}
	return args
}

func floorsOf(reply Reply) (floors Floors) {
	for i := 0; i+1 < len(reply.pairs); i += 2 {
		if name, isFloor := strings.CutPrefix(reply.pairs[i], "floor "); isFloor {
			var f Floor
			var until int64
			_, _ = fmt.Sscan(name+" "+reply.pairs[i+1], &f.Recovery, &f.Skip, &until, &f.Lasting)
			f.Until = time.Unix(until, 0).UTC()
			floors = append(floors, f)
		}
	}
	return floors
}
