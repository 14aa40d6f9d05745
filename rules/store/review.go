package store

import (
	"errors"
	"fmt"

	"github.com/seqlease/seqlease/rules"
)

// review decodes every stored value, and sets Err on those that are unsafe to
// issue from. A watcher also passes the entries it has in use, which stand, and
// every version that it has had in use, of which Redis may have no record.
//
// A value that a Store wrote was checked against the record then. Any other is
// checked now: first against the record, then against the other values. Two that
// clash are both refused, since processes could not agree on which to keep.
func (s *Store) review(snap snapshot, inUse map[string]Entry, used []usedVersion) map[string]Entry {
	entries := make(map[string]Entry, len(snap.values))
	var past, present rules.Set
	for _, version := range used {
		past.AddRetired(version.rule)
	}
	s.addFixed(&present)

	var handWritten []string
	for id, value := range snap.values {
		if old := inUse[id]; old.Revision == revisionOf(value) {
			entries[id] = old
			continue
		}
		entry := s.entryOf(id, value)
		if entry.Revision != snap.histories[id].Revision {
			handWritten = append(handWritten, id)
		} else {
			entry = entry.checkedAgainst(&past, false).checkedAgainst(&present, true)
		}
		entries[id] = entry
	}
	if len(handWritten) == 0 {
		return entries
	}

	s.addHistories(&past, snap)
	for _, id := range handWritten {
		entries[id] = entries[id].checkedAgainst(&past, false)
	}
	for _, entry := range entries {
		if entry.Rule != nil {
			present.Add(entry.Rule)
		}
	}
	for _, id := range handWritten {
		entries[id] = entries[id].checkedAgainst(&present, true)
	}
	return entries
}

// checkedAgainst refuses the entry if it clashes with set. If the set is of
// present rules, the entry may have come first and issued numbers.
func (e Entry) checkedAgainst(set *rules.Set, present bool) Entry {
	if e.Rule == nil {
		return e
	}
	if e.Err = set.Check(e.Rule); e.Err != nil {
		if e.Rule = nil; !present {
			e.Err, e.mayHaveIssued = aboutThePast(e.Err), nil
		}
	}
	return e
}

// aboutThePast explains a clash with a version that is no longer in force.
func aboutThePast(err error) error {
	if overlap, ok := errors.AsType[*rules.OverlapError](err); ok && overlap.Other.ID() != overlap.Rule.ID() {
		return fmt.Errorf("%w. Rule %q has had that pattern, so its numbers may be in use; if they are not, delete it with forget", err, overlap.Other.ID())
	}
	return err
}

func (s *Store) addFixed(set *rules.Set) {
	for _, rule := range s.fixed {
		set.Add(rule)
	}
}

func (s *Store) addHistories(set *rules.Set, snap snapshot) {
	for id, h := range snap.histories {
		for _, spec := range h.Versions {
			s.addVersion(set, id, spec)
		}
	}
}

func (s *Store) addVersion(set *rules.Set, id string, spec rules.Spec) {
	if rule, err := rules.Compile(id, spec, s.defaults); err == nil {
		set.AddRetired(rule)
	}
}
