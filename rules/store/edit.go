package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/seqlease/seqlease/rules"
)

// maxRules bounds the hash, which every watcher reads whole.
const maxRules = 100_000

// Create stores a new rule. It fails with [ErrConflict] if the id is stored already.
func (s *Store) Create(ctx context.Context, id string, spec rules.Spec) (Entry, error) {
	return s.putOne(ctx, id, spec, func(snap snapshot) error {
		if _, stored := snap.values[id]; stored {
			return fmt.Errorf("%w: rule %q exists; update it, or choose another id", ErrConflict, id)
		}
		return nil
	})
}

// Update replaces a rule. It fails with [ErrConflict] unless revision is the rule's [Entry.Revision].
func (s *Store) Update(ctx context.Context, id string, spec rules.Spec, revision string) (Entry, error) {
	return s.putOne(ctx, id, spec, func(snap snapshot) error { return snap.expect(id, revision) })
}

// Put creates or replaces a rule, whatever its revision.
func (s *Store) Put(ctx context.Context, id string, spec rules.Spec) (Entry, error) {
	return s.putOne(ctx, id, spec, nil)
}

// Import puts all of specs, keyed by id, or none. It leaves other rules as they are.
func (s *Store) Import(ctx context.Context, specs map[string]rules.Spec) error {
	_, err := s.put(ctx, specs, nil)
	return err
}

// DeleteOptions qualifies [Store.Delete].
type DeleteOptions struct {
	// Revision, if set, must be the rule's [Entry.Revision].
	Revision string
	// Forget also drops the record of the rule's versions, so that later rules
	// may print its numbers again. It works on a rule that is deleted already.
	Forget bool
}

// Delete removes a stored rule. Its counters stay, so putting it back carries on from them.
func (s *Store) Delete(ctx context.Context, id string, options DeleteOptions) error {
	return s.commit(ctx, func(snap snapshot) ([]change, error) {
		value, stored := snap.values[id]
		gone := history{Deleted: true}
		switch {
		case !stored && s.fixed[id] != nil:
			return nil, fmt.Errorf("%w: rule %q is in the config file; remove it there", ErrConflict, id)
		case !stored && (!options.Forget || len(snap.histories[id].Versions) == 0):
			return nil, unknown(id)
		case !options.Forget:
			gone.Versions = record(snap.histories[id].Versions, s.entryOf(id, value).Rule)
		}
		if options.Revision != "" {
			if err := snap.expect(id, options.Revision); err != nil {
				return nil, err
			}
		}
		return []change{{id: id, history: gone}}, nil
	})
}

func (snap snapshot) expect(id, revision string) error {
	value, stored := snap.values[id]
	if !stored {
		return unknown(id)
	}
	if current := revisionOf(value); current != revision {
		return fmt.Errorf("%w: rule %q is at revision %s, not %.32q; read it again", ErrConflict, id, current, revision)
	}
	return nil
}

func (s *Store) putOne(ctx context.Context, id string, spec rules.Spec, precondition func(snapshot) error) (Entry, error) {
	changes, err := s.put(ctx, map[string]rules.Spec{id: spec}, precondition)
	if err != nil {
		return Entry{}, err
	}
	return s.entryOf(id, changes[0].value), nil
}

func (s *Store) put(ctx context.Context, specs map[string]rules.Spec, precondition func(snapshot) error) (changes []change, err error) {
	if len(specs) > maxRules {
		return nil, errTooMany
	}
	incoming, err := rules.CompileAll(specs, s.defaults)
	if err != nil {
		return nil, err
	}
	err = s.commit(ctx, func(snap snapshot) (_ []change, err error) {
		if precondition != nil {
			if err := precondition(snap); err != nil {
				return nil, err
			}
		}
		changes, err = s.planPut(snap, incoming)
		return changes, err
	})
	return changes, err
}

var errTooMany = fmt.Errorf("%w: a store holds at most %d rules; use a variable in place of many alike", rules.ErrInvalidRule, maxRules)

// planPut checks the incoming rules against every rule that is fixed, stored or on record.
func (s *Store) planPut(snap snapshot, incoming map[string]*rules.Rule) ([]change, error) {
	// A value that watchers refuse has issued nothing, so it does not count.
	current, known, total := s.review(snap, nil), s.fixedSet(), len(snap.values)
	s.addHistories(known, snap, current)
	for id, entry := range current {
		if overlap, ok := errors.AsType[*rules.OverlapError](entry.Err); ok && len(snap.histories[id].Versions) == 0 {
			// With no record, though, it may have issued before the clash arose.
			entry.Rule = overlap.Rule
			current[id] = entry
		}
		if entry.Rule != nil {
			known.Add(entry.Rule)
		}
	}
	var changes []change
	for _, id := range slices.Sorted(maps.Keys(incoming)) {
		rule, old := incoming[id], current[id]
		if errors.Is(old.Err, errNewerFormat) {
			return nil, old.Err
		}
		if err := known.Check(rule); err != nil {
			return nil, s.explainOverlap(err, snap)
		}
		if _, stored := snap.values[id]; !stored {
			total++
		}
		value, err := encode(rule, snap.edits+1)
		if err != nil {
			return nil, err
		}
		versions := s.dropWaived(record(snap.histories[id].Versions, old.Rule), rule)
		changes = append(changes, change{id: id, value: value, history: history{Versions: record(versions, rule)}})
	}
	if total > maxRules {
		return nil, errTooMany
	}
	return changes, nil
}

func (s *Store) explainOverlap(err error, snap snapshot) error {
	if overlap, ok := errors.AsType[*rules.OverlapError](err); ok && s.fixed[overlap.Other.ID()] != overlap.Other {
		if _, stored := snap.values[overlap.Other.ID()]; !stored {
			return fmt.Errorf("%w. Rule %q is deleted, but its numbers may be in use; if they are not, delete it again with forget", err, overlap.Other.ID())
		}
	}
	return err
}

// record adds rule, which may be nil, to versions.
func record(versions []rules.Spec, rule *rules.Rule) []rules.Spec {
	if rule == nil || slices.Contains(versions, numbering(rule.Spec())) {
		return versions
	}
	return append(slices.Clone(versions), numbering(rule.Spec()))
}

// dropWaived forgets the versions whose overlap rule accepts, so that a later edit can remove the waiver.
func (s *Store) dropWaived(versions []rules.Spec, rule *rules.Rule) []rules.Spec {
	spec := rule.Spec()
	if !spec.AllowOverlap {
		return versions
	}
	spec.AllowOverlap = false
	return slices.DeleteFunc(slices.Clone(versions), func(version rules.Spec) bool {
		strict, err := rules.Compile(rule.ID(), spec, s.defaults)
		old, oldErr := rules.Compile(rule.ID(), version, s.defaults)
		return err == nil && oldErr == nil && strict.CheckBeside(old) != nil
	})
}
