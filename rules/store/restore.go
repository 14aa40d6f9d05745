package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/seqlease/seqlease/rules"
)

// restoreBytes is the most of a dump that one write carries.
const restoreBytes = 32 << 20

// Restored says what [Store.Restore] did.
type Restored struct {
	// Written counts the ids that it changed, and Kept those that it left as they were.
	Written int `json:"written"`
	Kept    int `json:"kept"`
	// Conflicts says where the dump and the store disagree in a way that a person must settle.
	Conflicts []string `json:"conflicts,omitempty"`
}

// Restore puts back what the store lacks of a dump. It never undoes a later
// edit, and adds the dump's versions to the history of a rule that has been
// written afresh. A rule that clashes with one stored since stays out, and only
// its history is restored. It writes 32 MiB at a time, each atomically, and is safe to run again.
func (s *Store) Restore(ctx context.Context, dump Dump) (Restored, error) {
	return s.restore(ctx, dump, false)
}

// TryRestore stores nothing. It returns what [Store.Restore] would.
func (s *Store) TryRestore(ctx context.Context, dump Dump) (Restored, error) {
	return s.restore(ctx, dump, true)
}

func (s *Store) restore(ctx context.Context, dump Dump, dryRun bool) (Restored, error) {
	var total Restored
	dumped := make(map[string]Record, len(dump.Records))
	for _, record := range dump.Records {
		if _, twice := dumped[record.ID]; twice {
			return total, fmt.Errorf("%w %.128q: the backup holds it twice; make the backup again", rules.ErrInvalidRule, record.ID)
		}
		dumped[record.ID] = record
	}
	for records := dump.Records; len(records) > 0; {
		count := 0
		for size := 0; count < len(records) && size < restoreBytes; count++ {
			size += len(records[count].Value) + len(records[count].History) + len(records[count].Journal)
		}
		var part restoration
		err := s.commit(ctx, dump.Edits, func(c *catalog) ([]change, error) {
			part = restoration{Store: s, catalog: c, dumped: dumped}
			if err := part.plan(ctx, records[:count]); err != nil || dryRun {
				return nil, err
			}
			return part.changes, nil
		})
		if err != nil {
			return total, err
		}
		total.Written += len(part.changes)
		total.Kept += count - len(part.changes)
		total.Conflicts, records = append(total.Conflicts, part.conflicts...), records[count:]
	}
	return total, nil
}

// A restoration decides what to write for some records of a dump.
type restoration struct {
	*Store
	catalog *catalog
	dumped  map[string]Record
	// others is every version in the store that the dump does not know, and so was never checked against.
	others *rules.Set

	changes   []change
	conflicts []string
}

func (r *restoration) plan(ctx context.Context, records []Record) error {
	ids := union(sortedKeys(r.catalog.values), sortedKeys(r.catalog.histories))
	journals, err := r.readFields(ctx, r.journalKey(), union(ids, sortedKeys(r.dumped)))
	if err != nil {
		return err
	}
	current := func(id string) Record {
		return Record{ID: id, Value: r.catalog.values[id], History: r.catalog.histories[id], Journal: journals[id]}
	}
	for _, id := range ids {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if now, then := current(id), r.dumped[id]; now != then && !r.follows(then, now) {
			r.addOthers(r.rowOfRecord(now), r.rowOfRecord(then))
		}
	}
	for _, then := range records {
		now := current(then.ID)
		if now == then || r.follows(now, then) && now.isWhole() {
			continue
		}
		next, err := r.merge(ctx, now, then)
		if err != nil {
			return err
		}
		if next != now {
			r.changes = append(r.changes, change{id: now.ID, old: now.Value, value: next.Value, history: next.History, journal: next.Journal})
		}
	}
	return nil
}

// isWhole reports whether Redis has lost neither the record's history nor its value.
func (r Record) isWhole() bool {
	return r.History != "" && (r.Value != "" || decodeHistory(r.History).Deleted != 0)
}

func (s *Store) rowOfRecord(record Record) row {
	snap := snapshot{values: map[string]string{}, histories: map[string]string{record.ID: record.History}}
	if record.Value != "" {
		snap.values[record.ID] = record.Value
	}
	return s.rowOf(snap, record.ID)
}

// addOthers notes the versions of an id that the dump lacks.
func (r *restoration) addOthers(now, then row) {
	for _, rule := range r.versionsOf(now, rules.Spec{}) {
		if then.history.has(rule) || (version{spec: numbering(rule.Spec())}).is(then.mayHaveIssued) {
			continue
		}
		if r.others = cmp.Or(r.others, &rules.Set{}); rule == now.mayHaveIssued {
			r.others.Add(rule)
		} else {
			r.others.AddRetired(rule)
		}
	}
}

// follows reports whether later's journal passes through the state of earlier, and goes on from it.
func (s *Store) follows(later, earlier Record) bool {
	j, err := s.decodeJournal(later.ID, later.Journal)
	if err != nil || earlier.Value == "" && earlier.History == "" {
		return false
	}
	// A revision alone can come again after a loss, when the count of edits starts afresh.
	if before, _ := s.decodeJournal(earlier.ID, earlier.Journal); len(before.Edits) > 0 && !j.has(before.Edits[len(before.Edits)-1]) {
		return false
	}
	revision, deleted := revisionOf(earlier.Value), decodeHistory(earlier.History).Deleted
	for i := range j.Edits {
		n := j.noteAt(i)
		if earlier.Value != "" && n.Revision == revision || earlier.Value == "" && deleted != 0 && n.Revision == "" && n.Edit == deleted {
			return i < len(j.Edits)-1 || later.Value != earlier.Value && later.Value != ""
		}
	}
	return false
}

// merge returns what to store for an id that the store holds as now, and the dump as then.
func (r *restoration) merge(ctx context.Context, now, then Record) (Record, error) {
	clash, err := r.clashOf(ctx, then)
	if err != nil {
		return now, err
	}
	ours, theirs := decodeHistory(now.History), decodeHistory(then.History)
	supersedes, isMissing := r.follows(then, now), now.Value == "" && ours.Deleted == 0
	readable, next := ours.err == nil && theirs.err == nil, now
	switch {
	case !readable && now.History != then.History && now.History != "":
		r.conflict(now.ID, "one of its two histories cannot be read, so nothing was restored")
		return now, nil
	case clash != nil:
		r.conflict(now.ID, "only its history was restored, as it can repeat the numbers of a rule stored since: "+clash.Error())
	case supersedes:
		return Record{ID: now.ID, Value: then.Value, History: cmp.Or(then.History, now.History), Journal: then.Journal}, nil
	case isMissing:
		next.Value = then.Value
	case !sameRule(now.Value, then.Value):
		r.conflict(now.ID, "it differs in the store and the backup, and the store's was kept")
	}
	if next.Journal, err = r.joinJournals(now, then); err != nil {
		return now, err
	}
	if now.History == "" && next.Value == then.Value {
		next.History = then.History
		return next, nil
	}
	if readable {
		next.History, err = joinHistories(ours, r.rowOfRecord(then), next.Value == then.Value)
	}
	return next, err
}

func (r *restoration) clashOf(ctx context.Context, then Record) (*rules.OverlapError, error) {
	if r.others == nil {
		return nil, nil
	}
	for _, rule := range r.versionsOf(r.rowOfRecord(then), rules.Spec{}) {
		if clash, err := clashOf(ctx, r.others, rule); clash != nil || err != nil {
			return clash, err
		}
	}
	return nil, nil
}

func (r *restoration) conflict(id, what string) {
	r.conflicts = append(r.conflicts, fmt.Sprintf("rule %.128q: %s", id, what))
}

func sameRule(a, b string) bool {
	first, errFirst := decode(a)
	second, errSecond := decode(b)
	return a == b || errFirst == nil && errSecond == nil && first.Equal(second)
}

// joinHistories adds the versions of then to ours. If tookValue, then's value is the one stored.
func joinHistories(ours history, then row, tookValue bool) (string, error) {
	joined := ours
	joined.Versions = nil
	for _, v := range then.history.Versions {
		if !slices.ContainsFunc(ours.Versions, func(o version) bool { return o.raw == v.raw || o.err == nil && v.err == nil && o.spec.Equal(v.spec) }) {
			joined.Versions = append(joined.Versions, v)
		}
	}
	joined.Versions = append(joined.Versions, ours.Versions...)
	if !tookValue {
		joined.record(then.mayHaveIssued)
	} else if then.stored && !then.isHandWritten() {
		joined.Revision = then.Revision
	}
	if len(joined.Versions) == len(ours.Versions) && joined.Revision == ours.Revision {
		return ours.raw, nil
	}
	return joined.encode()
}

// joinJournals puts the edits that only the dump has before the store's.
func (r *restoration) joinJournals(now, then Record) (string, error) {
	ours, errOurs := r.decodeJournal(now.ID, now.Journal)
	theirs, errTheirs := r.decodeJournal(then.ID, then.Journal)
	if readable := errOurs == nil && errTheirs == nil; !readable || now.Journal == "" {
		return cmp.Or(now.Journal, then.Journal), nil
	}
	ours.Edits = append(slices.DeleteFunc(theirs.Edits, ours.has), ours.Edits...)
	return ours.encode()
}
