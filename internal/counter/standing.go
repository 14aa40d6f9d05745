package counter

import "time"

// Standing is what a ledger knows of one key prefix, beside its counters.
type Standing struct {
	// InUse says that every counter was handed over to it, so it has every lease.
	InUse bool
	// Floors are those of the register that it took over from.
	Floors

	edition int64
}

// A ledger keeps its standing as the closed marks of keys that no counter can have.
const (
	markInUse = iota
	markDated
	markLasting
	markTerms
)

// Such marks only rise, and the terms must be able to shrink. So their mark is
// an edition, then whether the lasting floor holds, then the dated one's end in seconds.
const editionStep, lastingStep = 100_000_000_000, 50_000_000_000

// StandingKeys returns the keys that hold a ledger's standing. The first says that it is in use.
func (s *Store) StandingKeys() []string {
	keys := []string{markInUse: "in use", markDated: "floor", markLasting: "lasting floor", markTerms: "floor terms"}
	for i, name := range keys {
		keys[i] = "{" + name + "}" + s.KeyPrefix
	}
	return keys
}

// StandingOf reads the marks of [Store.StandingKeys].
func StandingOf(marks []int64) Standing {
	terms := marks[markTerms]
	standing := Standing{InUse: marks[markInUse] > 0, edition: terms / editionStep}
	if marks[markDated] > 0 {
		standing.Floors = Floors{{Recovery: "dated", Skip: marks[markDated], Until: time.Unix(terms%lastingStep, 0).UTC()}}
	}
	if terms%editionStep >= lastingStep {
		standing.Floors = append(standing.Floors, Floor{Recovery: "lasting", Skip: marks[markLasting], Lasting: true})
	}
	return standing
}

// MarksWith returns the marks of the ledger once it is in use, with these floors in place of its own.
func (s Standing) MarksWith(floors Floors) []int64 {
	marks := []int64{markInUse: 1, markLasting: floors.BirthFloor(time.Time{}), markTerms: 0}
	marks[markDated] = floors.sum(func(f Floor) bool { return !f.Until.IsZero() })
	if len(floors) == 0 {
		return marks
	}
	for _, f := range floors {
		marks[markTerms] = max(marks[markTerms], f.Until.Unix())
	}
	if marks[markLasting] > 0 {
		marks[markTerms] += lastingStep
	}
	marks[markTerms] += (s.edition + 1) * editionStep
	return marks
}
