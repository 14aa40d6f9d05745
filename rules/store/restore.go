package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/seqlease/seqlease/rules"
)

// partBytes is the most of a dump or a ledger that one write carries.
const partBytes = 32 << 20

// Restored says what [Store.Restore] did.
type Restored struct {
	// Written counts the ids that it changed, and Kept those that it left as they were.
	Written int `json:"written"`
	Kept    int `json:"kept"`
	// Conflicts says where the dump and the store disagree in a way that a person must settle.
	Conflicts []string `json:"conflicts,omitempty"`
}

// Restore puts back what the store and the record of versions lack of a dump. It never
// undoes a later edit. A version that clashes with one that has issued since binds
// later rules, but issues no more. It writes 32 MiB at a time, and is safe to run again.
func (s *Store) Restore(ctx context.Context, dump Dump) (Restored, error) {
	return s.restore(ctx, dump, false)
}

// TryRestore stores nothing. It returns what [Store.Restore] would.
func (s *Store) TryRestore(ctx context.Context, dump Dump) (Restored, error) {
	return s.restore(ctx, dump, true)
}

func (s *Store) restore(ctx context.Context, dump Dump, dryRun bool) (done Restored, err error) {
	dumped, journals := map[string]Record{}, map[string]string{}
	for _, record := range dump.Records {
		if _, twice := dumped[record.ID]; twice {
			return done, fmt.Errorf("%w %.128q: the backup holds it twice; make the backup again", rules.ErrInvalidRule, record.ID)
		}
		dumped[record.ID], journals[record.ID] = record, record.Journal
	}
	// Versions go first: a rule that came back before them could not be checked.
	clashes, err := s.record.Merge(ctx, slices.Concat(snapshotOf(dumped).earlierVersions(journals, anySpec), dump.Versions), dryRun)
	for _, clash := range clashes {
		done.Conflicts = append(done.Conflicts, clash.Error())
	}
	for rest := dump.Records; len(rest) > 0 && err == nil; {
		var part restoration
		err = s.commit(ctx, func(snap *snapshot) ([]change, error) {
			records, err := s.withJournals(ctx, snap)
			part, snap.editsElsewhere = restoration{}, dump.Edits
			if err := cmp.Or(err, part.plan(records, rest)); err != nil || dryRun {
				return nil, err
			}
			return part.changes, nil
		})
		if err == nil {
			done.Written, done.Kept = done.Written+len(part.changes), done.Kept+part.count-len(part.changes)
			done.Conflicts, rest = append(done.Conflicts, part.conflicts...), rest[part.count:]
		}
	}
	return done, err
}

// fitting returns how many of the first items one write carries.
func fitting[T interface{ size() int }](items []T) (count int) {
	for size := 0; count < len(items) && size < partBytes; count++ {
		size += items[count].size()
	}
	return count
}

// A restoration is what to write for the first records of a dump.
type restoration struct {
	count     int
	changes   []change
	conflicts []string
}

func (r *restoration) plan(stored map[string]Record, dumped []Record) error {
	r.count = fitting(dumped)
	for _, then := range dumped[:r.count] {
		now := stored[then.ID]
		now.ID = then.ID
		next, err := r.merge(now, then)
		if err != nil {
			return err
		}
		if next.lacksValue() {
			r.conflict(then.ID, "the backup has no value for it, though it was not deleted; put the rule again, or delete it with forget")
		}
		if next != now {
			r.changes = append(r.changes, change{Record: next, old: now.Value})
		}
	}
	return nil
}

// lacksValue reports whether the value is gone, though no edit deleted it.
func (r Record) lacksValue() bool {
	h, _ := decodeHistory(r.ID, r.History)
	return r.Value == "" && h.Deleted == 0
}

// goesOnFrom reports whether r is whole, and has come from earlier by edits or by hand.
func (r Record) goesOnFrom(earlier Record) bool {
	whole := !r.lacksValue() && (r.History != "" || earlier.History == "")
	return whole && (earlier.Journal == "" || readableJournal(r.Journal).follows(readableJournal(earlier.Journal)))
}

// merge returns what to store for an id that the store holds as now, and the dump as then.
func (r *restoration) merge(now, then Record) (Record, error) {
	switch {
	case now == then || then.Journal != "" && now.goesOnFrom(then):
		return now, nil
	case now.Journal != "" && then.goesOnFrom(now):
		return then, nil
	case now.lacksValue():
		now.Value, now.History = then.Value, cmp.Or(then.History, now.History)
	case !sameRule(now.Value, then.Value):
		r.conflict(now.ID, "it differs in the store and the backup, and the store's was kept")
	case now.History == "":
		now.History = then.History
	}
	ours, errOurs := decodeJournal(now.ID, now.Journal)
	theirs, errTheirs := decodeJournal(then.ID, then.Journal)
	if readable := errOurs == nil && errTheirs == nil; !readable || now.Journal == "" {
		now.Journal = cmp.Or(now.Journal, then.Journal)
		return now, nil
	}
	ours.Edits = append(slices.DeleteFunc(theirs.Edits, ours.has), ours.Edits...)
	journal, err := ours.encode()
	now.Journal = journal
	return now, err
}

func (r *restoration) conflict(id, what string) {
	r.conflicts = append(r.conflicts, fmt.Sprintf("rule %.128q: %s", id, what))
}

func sameRule(a, b string) bool {
	first, errFirst := decode(a)
	second, errSecond := decode(b)
	return a == b || errFirst == nil && errSecond == nil && first.Equal(second)
}
