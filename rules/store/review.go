package store

import (
	"slices"

	"github.com/seqlease/seqlease/rules"
)

// review decodes every stored value, and sets Err on those that are unsafe to
// issue from. inUse holds the last good version of each rule, if any is known.
//
// A value that a Store wrote was checked then. Any other is checked now, and
// yields to the rules in use and on record. Two such values that clash are both
// refused, since processes could not agree on which to keep.
func (s *Store) review(snap snapshot, inUse map[string]Entry) map[string]Entry {
	entries := make(map[string]Entry, len(snap.values))
	var unchecked []Entry
	fixed := s.fixedSet()
	for id, value := range snap.values {
		old := inUse[id]
		if old.Revision == revisionOf(value) {
			entries[id] = old
			continue
		}
		entry := s.entryOf(id, value)
		if entry.Err == nil {
			recorded := slices.Contains(snap.histories[id].Versions, numbering(entry.Rule.Spec()))
			// A count that did not rise means a hand edit, or a store that has lost its records.
			if !recorded || old.Rule != nil && entry.editNumber <= old.editNumber {
				unchecked = append(unchecked, entry)
			} else if s.fixed[id] == nil {
				entry = entry.checkedAgainst(fixed)
			}
		}
		entries[id] = entry
	}
	if len(unchecked) == 0 {
		return entries
	}
	others := s.fixedSet()
	s.addHistories(others, snap, entries)
	for id, entry := range entries {
		if entry.Rule != nil && s.fixed[id] == nil {
			others.Add(entry.Rule)
		}
	}
	for id, old := range inUse {
		if entries[id].Rule != old.Rule {
			others.Add(old.Rule)
		}
	}
	for _, entry := range unchecked {
		entries[entry.ID] = entry.checkedAgainst(others)
	}
	return entries
}

func (e Entry) checkedAgainst(set *rules.Set) Entry {
	if e.Err = set.Check(e.Rule); e.Err != nil {
		e.Rule = nil
	}
	return e
}
