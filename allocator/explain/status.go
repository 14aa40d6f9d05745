package explain

import (
	"fmt"
	"strings"
	"time"

	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
)

// Status says what became of a number's serial.
type Status string

// The statuses.
const (
	// Issued means that a gapless number was drawn, and its transaction committed.
	Issued Status = "issued"
	// Voided means that the number was cancelled.
	Voided Status = "void"
	// Leased means that the ledger has a claim on the serial.
	Leased Status = "leased"
	// OtherRule means that the serial went to another number that shares its counter.
	OtherRule Status = "other_rule"
	// Dropped means that the serial was leased, and its holder will never issue it.
	Dropped Status = "dropped"
	// HandedBack means that the serial was leased and returned unused.
	HandedBack Status = "handed_back"
	// NeverLeased means that nothing has reached the serial.
	NeverLeased Status = "never_leased"
	// Passed means that the serial was leased or skipped, and no holder is on record.
	Passed Status = "passed"
	// Unknown means that the records are gone, away or in doubt, or that the number names no counter.
	Unknown Status = "unknown"
)

// verdict calls no number false on a guess of its letter case.
func (e evidence) verdict(now time.Time) (Status, string) {
	status, detail := e.verdictAsRead(now)
	if e.guessed && status == NeverLeased {
		return Unknown, fmt.Sprintf("It was not leased as %s, but the letter case is a guess; type it exactly as it is printed.", e.Number)
	}
	return status, detail
}

func (e evidence) verdictAsRead(now time.Time) (Status, string) {
	misread := e.counter != nil && e.counter.Fingerprint != "" && e.counter.Fingerprint != e.Rule.Fingerprint()
	switch {
	case e.Key == "":
		return Unknown, whyNoCounter(e.Rule)
	case e.void != nil && e.void.Number == e.Number:
		return Voided, fmt.Sprintf("It was voided by %s at %s.", e.void.Who, stamp(e.void.Time))
	case misread:
		return Unknown, "Its counter prints with another alphabet, scramble or secret, so this serial is misread; use the rule and secret that the services have."
	case e.ledgerAway:
		return Unknown, "The ledger cannot be reached, so what became of it is not known; try again later."
	case e.wentTo != "":
		return OtherRule, fmt.Sprintf("It was not issued: serial %d of its counter went to %s.", e.Serial, e.wentTo)
	case e.issue != nil:
		return Issued, fmt.Sprintf("It was issued at %s, for a document dated %s.", stamp(e.issue.Time), e.issue.Date)
	}
	if status, detail := e.verdictOfTheClaims(); status != "" {
		return status, detail
	}
	return e.verdictOfTheCounter(now)
}

func whyNoCounter(rule *rules.Rule) string {
	if rule.SerialWidth() == 0 {
		return "The rule has no serial, so it has no counter."
	}
	return fmt.Sprintf("The number does not show its scope; give a value for %s.", strings.Join(rule.Effective().Scope, ", "))
}

// verdictOfTheClaims gives no status where the counter may know more.
func (e evidence) verdictOfTheClaims() (Status, string) {
	switch s := e.span; {
	case s == nil:
	case s.State == ledger.Claimed && s.Open:
		return Leased, fmt.Sprintf("Serials %d to %d were leased by %s at %s, which has not closed, so they may not all be used.",
			s.First, s.Last, s.Holder, stamp(s.Time))
	case s.State == ledger.Claimed:
		return Leased, fmt.Sprintf("Serials %d to %d were leased by %s at %s.", s.First, s.Last, s.Holder, stamp(s.Time))
	case s.State == ledger.Dropped:
		return Dropped, fmt.Sprintf("It was leased by %s at %s, which gave it up unused.", s.Holder, stamp(s.Time))
	case s.State == ledger.HandedBack && !e.counterIsPast():
		return HandedBack, fmt.Sprintf("It was leased by %s at %s, and handed back unused.", s.Holder, stamp(s.Time))
	case s.State == ledger.Closed:
		return Passed, "The ledger is closed past it, with no claim on record: it is older than the ledger or its oldest claim, or was advanced past."
	case e.Rule.Effective().Gapless && !e.counterIsPast():
		return NeverLeased, "It was never issued: the ledger has no record of it."
	}
	return "", ""
}

func (e evidence) verdictOfTheCounter(now time.Time) (Status, string) {
	expireAt := e.Counter.ExpireAt
	switch c := e.counter; {
	case e.redisAway:
		return Unknown, "Redis cannot be reached, so what became of it is not known; try again later."
	case e.counterIsPast() && e.span != nil:
		return Passed, fmt.Sprintf("The counter is at %d, but nobody holds a claim on it: it was skipped, or taken by a writer with no ledger.", c.Value)
	case e.counterIsPast():
		return Passed, fmt.Sprintf("The counter is at %d, so it was leased or skipped. Only a ledger records by whom.", c.Value)
	case c == nil && !expireAt.IsZero() && now.After(expireAt):
		return Unknown, fmt.Sprintf("The records of its period were kept until %s.", stamp(expireAt))
	case e.span != nil:
		return NeverLeased, "It was never leased: the ledger has no claim on it."
	}
	return e.verdictAboveTheCounter()
}

func (e evidence) counterIsPast() bool { return e.counter != nil && e.Serial <= e.counter.Value }

// verdictAboveTheCounter judges, with no ledger, a serial that the counter does not now cover.
func (e evidence) verdictAboveTheCounter() (Status, string) {
	switch c := e.counter; {
	case !e.askedRedis:
		return Unknown, "Neither a counter nor a ledger was asked."
	case e.counterLost:
		return Unknown, "It has no counter, but Redis may have lost one."
	case c == nil:
		return NeverLeased, "It was never leased: it has no counter."
	case c.Sign != "" || c.Refused != "":
		return Unknown, fmt.Sprintf("The counter is at %d, but Redis may have lost leases above that.", c.Value)
	case e.Serial <= c.Top:
		return HandedBack, fmt.Sprintf("It was leased and handed back unused: the counter reached %d, and is at %d.", c.Top, c.Value)
	default:
		return NeverLeased, fmt.Sprintf("It was never leased: the counter is at %d.", c.Value)
	}
}

func stamp(t time.Time) string { return t.UTC().Format(time.RFC3339) }
