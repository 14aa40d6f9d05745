package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/seqlease/seqlease/rules"
)

// maxRules bounds the hash, which every watcher reads whole.
const maxRules = 100_000

var errTooMany = fmt.Errorf("%w: a store holds at most %d rules; use a variable in place of many alike", rules.ErrInvalidRule, maxRules)

// checkIncoming holds rules against every rule that is fixed, stored or on record.
func (s *Store) checkIncoming(snap snapshot, current map[string]Entry, incoming map[string]*rules.Rule) error {
	var past, present rules.Set
	s.addHistories(&past, snap)
	s.addFixed(&present)
	for id, entry := range current {
		switch {
		case entry.mayHaveIssued == nil:
		case incoming[id] != nil:
			past.AddRetired(entry.mayHaveIssued)
		default:
			present.Add(entry.mayHaveIssued)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(incoming)) {
		if err := present.Check(incoming[id]); err != nil {
			return err
		}
		if err := past.Check(incoming[id]); err != nil {
			return aboutThePast(err)
		}
	}
	return nil
}

func (s *Store) planPut(snap snapshot, incoming map[string]*rules.Rule) ([]change, error) {
	current, total := s.review(snap, nil, nil), len(snap.values)
	if err := s.checkIncoming(snap, current, incoming); err != nil {
		return nil, err
	}
	var changes []change
	for _, id := range slices.Sorted(maps.Keys(incoming)) {
		rule, h := incoming[id], snap.histories[id]
		old, stored := current[id]
		h.Versions, h.Deleted = record(h.Versions, old.mayHaveIssued), 0
		switch {
		case !stored:
			total++
		case errors.Is(old.Err, errNewerFormat):
			return nil, old.Err
		case len(h.Versions) == 0 && !errors.As(old.Err, new(*rules.OverlapError)) && !rule.Spec().AllowOverlap:
			return nil, fmt.Errorf("%w %q: its stored value is broken and there is no record of how it numbered, so this edit cannot be checked; "+
				"make sure that the new rule keeps the old key and reset, then delete the broken one and try again", rules.ErrInvalidRule, id)
		}
		value, err := encode(rule, snap.edits+1)
		if err != nil {
			return nil, err
		}
		if rule.Spec().AllowOverlap {
			h.Versions, h.Forgot = s.withoutWaived(h.Versions, rule), snap.edits+1
		}
		h.Versions, h.Revision = record(h.Versions, rule), revisionOf(value)
		changes = append(changes, change{id: id, value: value, history: h})
	}
	if total > maxRules {
		return nil, errTooMany
	}
	return withRivals(changes, snap, current), nil
}

// withRivals adds to changes, if they put one side of a clash on record, the
// other sides too. Otherwise those would pass for values that never issued.
func withRivals(changes []change, snap snapshot, current map[string]Entry) []change {
	contested := map[string]Entry{}
	for id, entry := range current {
		if entry.Rule == nil && entry.mayHaveIssued != nil {
			contested[id] = entry
		}
	}
	all := len(contested)
	for _, c := range changes {
		delete(contested, c.id)
	}
	if len(contested) == all {
		return changes
	}
	for id, entry := range contested {
		h := snap.histories[id]
		h.Versions = record(h.Versions, entry.mayHaveIssued)
		changes = append(changes, change{id: id, value: snap.values[id], history: h})
	}
	return changes
}

// record adds rule, which may be nil, to versions.
func record(versions []rules.Spec, rule *rules.Rule) []rules.Spec {
	if rule == nil || slices.Contains(versions, numbering(rule.Spec())) {
		return versions
	}
	return append(slices.Clone(versions), numbering(rule.Spec()))
}

// withoutWaived forgets the versions whose overlap rule accepts, so that a later edit can remove the waiver.
func (s *Store) withoutWaived(versions []rules.Spec, rule *rules.Rule) []rules.Spec {
	spec := rule.Spec()
	spec.AllowOverlap = false
	strict, err := rules.Compile(rule.ID(), spec, s.defaults)
	return slices.DeleteFunc(slices.Clone(versions), func(version rules.Spec) bool {
		var old rules.Set
		s.addVersion(&old, rule.ID(), version)
		return err == nil && old.Check(strict) != nil
	})
}
