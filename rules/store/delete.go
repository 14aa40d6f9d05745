package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/seqlease/seqlease/rules"
)

// DeleteOptions qualifies [Store.Delete].
type DeleteOptions struct {
	// Revision, if set, must be the rule's [Entry.Revision]. A value that
	// cannot be read is deleted only with Revision or Forget.
	Revision string
	// Forget also takes the rule's versions off the record, so that later rules may print
	// its numbers again. It works on a rule that is deleted already, or was never stored.
	Forget bool
}

// Delete removes a stored rule. Its counters stay, so putting it back carries on from them.
func (s *Store) Delete(ctx context.Context, id string, options DeleteOptions) error {
	err := s.commit(ctx, func(snap *snapshot) ([]change, error) {
		old := snap.row(id)
		journals, err := s.readJournals(ctx, []string{id})
		if err != nil {
			return nil, err
		}
		known := old.stored || snap.histories[id] != "" || journals[id] != ""
		if err := s.mayDelete(ctx, old, known, options); err != nil {
			return nil, err
		}
		n := newNote(ctx, snap)
		n.Action = Deleted
		if options.Forget {
			n.Action = Forgotten
		}
		c, err := old.change(journals[id], n, "", rules.Spec{})
		if err != nil {
			return nil, err
		}
		// Once on record, earlier versions stay given up even if an old backup brings their history back.
		issued := append(old.earlierVersions(readableJournal(journals[id]), anySpec), s.unrecorded(ctx, old)...)
		if err := s.record.Learn(ctx, issued); err != nil {
			return nil, err
		}
		return []change{c}, s.record.Save(ctx)
	})
	if err != nil || !options.Forget {
		return err
	}
	return s.record.Forget(ctx, id)
}

// mayDelete is told whether the store holds anything for the id.
func (s *Store) mayDelete(ctx context.Context, old row, known bool, options DeleteOptions) error {
	if options.Revision != "" {
		if err := old.expect(options.Revision); err != nil {
			return err
		}
	}
	err := old.checkReadable(s.defaults, options.Forget || options.Revision != "")
	switch {
	case err != nil && (!options.Forget || errors.Is(err, errNewerFormat)):
		return err
	case old.stored || known && options.Forget:
		return nil
	case options.Forget:
		if onRecord, err := s.versionsOf(ctx, old.id); err != nil || len(onRecord) > 0 {
			return err
		}
	case s.fixed[old.id] != nil:
		return fmt.Errorf("%w: rule %q is in the config file; remove it there", ErrConflict, old.id)
	case old.history.Revision != "": // Redis lost the value, and watchers still serve it
		return nil
	}
	return unknown(old.id)
}
