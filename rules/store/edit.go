package store

import (
	"context"
	"fmt"

	"github.com/seqlease/seqlease/rules"
)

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

// Check stores nothing. It returns a [*rules.OverlapError] if one of specs can
// print a number of a rule that is fixed, stored or on record.
func (s *Store) Check(ctx context.Context, specs map[string]rules.Spec) error {
	incoming, err := rules.CompileAll(specs, s.defaults)
	if err != nil || len(incoming) == 0 {
		return err
	}
	snap, err := s.read(ctx, nil)
	if err != nil {
		return err
	}
	return s.checkIncoming(snap, s.review(snap, nil, nil), incoming)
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
		current, h := s.review(snap, nil, nil), snap.histories[id]
		old, stored := current[id]
		switch {
		case !stored && s.fixed[id] != nil && !options.Forget:
			return nil, fmt.Errorf("%w: rule %q is in the config file; remove it there", ErrConflict, id)
		case options.Forget:
			h.Versions, h.Forgot = nil, snap.edits+1
		case !stored && h.Revision == "": // with a revision, Redis lost it and watchers still serve it
			return nil, unknown(id)
		default:
			h.Versions = record(h.Versions, old.mayHaveIssued)
		}
		h.Revision, h.Deleted = "", snap.edits+1
		if options.Revision != "" {
			if err := snap.expect(id, options.Revision); err != nil {
				return nil, err
			}
		}
		return withRivals([]change{{id: id, history: h}}, snap, current), nil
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
