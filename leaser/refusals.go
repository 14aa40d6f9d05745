package leaser

import (
	"fmt"
	"time"
)

func (r Request) expired() error {
	return fmt.Errorf("%w: %q was kept until %s; use a later date, or check the clocks", ErrPeriodExpired, r.Key, r.ExpireAt.Format(time.RFC3339))
}

func (r Request) stopped(cause string, evidence int64) error {
	return fmt.Errorf("%w: %q is stopped, because %s; serials up to at least %d were leased; run seqlease recover", ErrCounterLost, r.Key, cause, evidence)
}

func (r Request) floorNeeded() error {
	return fmt.Errorf("%w: %q is new or shows a sign of loss", ErrFloorNeeded, r.Key)
}

func (r Request) exhausted() error {
	advice := "widen the serial or raise its end"
	if !r.ExpireAt.IsZero() {
		advice += ", or wait for the next period"
	}
	if r.AtLeast > 1 {
		return fmt.Errorf("%w: %q has too few serials left below its limit of %d; ask for fewer, %s", ErrExhausted, r.Key, r.Limit, advice)
	}
	return fmt.Errorf("%w: %q has reached its limit of %d; %s", ErrExhausted, r.Key, r.Limit, advice)
}

// wrongFingerprint takes the counter's own, and whether nothing says how it was printed.
func (r Request) wrongFingerprint(found string, printUnknown bool) error {
	advice := "it has issued serials with another alphabet, scramble secret or range, so numbers could repeat; put that back, or"
	switch {
	case printUnknown:
		advice = "it has issued serials and nothing says how they were printed; if it was with this alphabet and scramble, " +
			"run seqlease counters advance on it, and otherwise"
	case found == "":
		advice = "it has issued plain serials, which an alphabet or a scramble could print again; turn that off, or"
	case r.Fingerprint == "":
		advice = "it has issued serials with an alphabet or a scramble, which plain ones could repeat; turn that back on, or"
	}
	return fmt.Errorf("%w %q: %s start a new series, with a pattern whose fixed text differs and a key of its own", ErrWrongFingerprint, r.Key, advice)
}
