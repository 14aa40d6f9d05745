package store

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/seqlease/seqlease/internal/versions"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Init refills whichever of Redis and the ledger is behind. It then puts on record the
// versions that earlier releases issued from, and the fixed rules. It is safe to run again.
// refused has an error for each rule that can repeat another's numbers, and so will not issue.
func (s *Store) Init(ctx context.Context) (refused []error, err error) {
	if s.ledger != nil {
		if _, err := s.compareWithLedger(ctx); err != nil {
			return nil, err
		}
	}
	snap, err := s.readWhole(ctx)
	if err != nil {
		return nil, err
	}
	earlier, err := s.readEarlier(ctx, snap, anySpec)
	if err != nil {
		return nil, err
	}
	for _, r := range snap.rows() {
		// With no ledger, Redis may have kept a rule and lost the record of its first number.
		if r.isHandWritten() || s.ledger == nil {
			earlier = append(earlier, s.unrecorded(ctx, r)...)
		}
	}
	if refused, err = s.record.Merge(ctx, earlier, false); err != nil {
		return nil, err
	}
	_, err = s.record.Enter(ctx, slices.Collect(maps.Values(s.fixed)), s.fixed)
	if !errors.Is(err, rules.ErrInvalidRule) {
		return refused, cmp.Or(err, s.record.Refill(ctx))
	}
	for _, id := range sortedKeys(s.fixed) {
		_, err := s.record.Enter(ctx, []*rules.Rule{s.fixed[id]}, s.fixed)
		if errors.Is(err, rules.ErrInvalidRule) {
			refused = append(refused, err)
		} else if err != nil {
			return refused, err
		}
	}
	return refused, s.record.Refill(ctx)
}

// Index returns the rules in force, fixed and stored, and as retired every other version
// on record. While nothing changes, callers share it, so add nothing to it. With a ledger it
// is enough that either that or Redis answers. With an error, it holds at least the fixed rules.
func (s *Store) Index(ctx context.Context) (index *rules.Set, err error) {
	index, err = s.sharedIndex(ctx)
	if err != nil {
		index = &rules.Set{}
		for _, id := range sortedKeys(s.fixed) {
			index.Add(s.fixed[id])
		}
	}
	return index, err
}

func (s *Store) sharedIndex(ctx context.Context) (index *rules.Set, err error) {
	snap, err := s.lookAtAll(ctx)
	if err != nil {
		return nil, err
	}
	err = s.inTurn(ctx, func() error {
		mark, _ := s.record.Mark(ctx) // a fault that matters shows below
		if snap.index == nil || snap.indexMark != mark {
			if snap.index, err = s.newIndex(ctx, snap); err != nil {
				return err
			}
		}
		index, snap.indexMark = snap.index, mark
		return nil
	})
	return index, err
}

func (s *Store) newIndex(ctx context.Context, snap *snapshot) (*rules.Set, error) {
	if err := s.learnEarlier(ctx, snap, anySpec); err != nil && !errors.Is(err, leaser.ErrUnavailable) {
		return nil, err
	}
	onRecord, err := s.record.Versions(ctx, func(v versions.Version) bool { return v.State != versions.Forgotten })
	if err != nil && s.ledger == nil { // with one, Redis has given its copy
		return nil, err
	}
	index, inForce := &rules.Set{}, maps.Clone(s.fixed)
	for _, r := range snap.rows() {
		if rule := r.rule(s.defaults); rule != nil && s.fixed[r.id] == nil {
			inForce[r.id] = rule
		}
	}
	for _, v := range onRecord {
		if rule := s.earlierRule(v, inForce[v.ID]); rule != nil {
			index.AddRetired(rule)
		}
	}
	for _, id := range sortedKeys(inForce) {
		index.Add(inForce[id])
	}
	return index, nil
}

// Versions returns the rule that is in force for an id, if any, and then its earlier versions, newest first.
func (s *Store) Versions(ctx context.Context, id string) (all []*rules.Rule, err error) {
	inForce := s.fixed[id]
	if inForce == nil {
		snap, err := s.lookAt(ctx, []string{id})
		if err != nil {
			return nil, err
		}
		r := snap.row(id)
		inForce = r.rule(s.defaults)
		if err := s.record.Learn(ctx, r.earlierVersions(journal{}, anySpec)); err != nil {
			return nil, err
		}
	}
	onRecord, err := s.versionsOf(ctx, id)
	if err != nil {
		return nil, err
	}
	all = []*rules.Rule{inForce}
	for _, v := range slices.Backward(onRecord) {
		all = append(all, s.earlierRule(v, inForce))
	}
	if all = slices.DeleteFunc(all, func(rule *rules.Rule) bool { return rule == nil }); len(all) == 0 {
		return nil, unknown(id)
	}
	return all, nil
}

// earlierRule returns nil for the version that is in force, and for one that cannot be read.
func (s *Store) earlierRule(v versions.Version, inForce *rules.Rule) *rules.Rule {
	spec, err := v.Spec()
	if err != nil || inForce != nil && versions.Same(spec, inForce.Spec()) {
		return nil
	}
	rule, _ := rules.CompileRecorded(v.ID, spec, s.defaults)
	return rule
}

func (s *Store) versionsOf(ctx context.Context, id string) ([]versions.Version, error) {
	return s.record.Versions(ctx, func(v versions.Version) bool { return v.ID == id && v.State != versions.Forgotten })
}

func anySpec(rules.Spec) bool { return true }

// learnEarlier tells the record of the wanted versions that earlier releases kept in the store.
func (s *Store) learnEarlier(ctx context.Context, snap *snapshot, wanted func(rules.Spec) bool) error {
	earlier, err := s.readEarlier(ctx, snap, wanted)
	return cmp.Or(s.record.Learn(ctx, earlier), err)
}

// readEarlier returns, with an error, those that need no journal.
func (s *Store) readEarlier(ctx context.Context, snap *snapshot, wanted func(rules.Spec) bool) ([]versions.Version, error) {
	var waived []string
	for _, r := range snap.rows() {
		if r.history.Forgot != 0 && len(r.history.Versions) > 0 {
			waived = append(waived, r.id)
		}
	}
	journals, err := s.readJournals(ctx, waived)
	return snap.earlierVersions(journals, wanted), err
}

func (snap *snapshot) earlierVersions(journals map[string]string, wanted func(rules.Spec) bool) (earlier []versions.Version) {
	for _, r := range snap.rows() {
		if len(r.history.Versions) > 0 {
			earlier = append(earlier, r.earlierVersions(readableJournal(journals[r.id]), wanted)...)
		}
	}
	return earlier
}

// unrecorded returns r's value if its counters show that it has issued, as under an
// earlier release or another system. Nothing has checked it, so its next use will.
func (s *Store) unrecorded(ctx context.Context, r row) []versions.Version {
	rule := r.rule(s.defaults)
	if rule == nil || !versions.HasCounters(ctx, s.counters, rule) {
		return nil
	}
	return []versions.Version{versions.NewVersion(r.id, r.spec, versions.Unchecked)}
}
