package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/seqlease/seqlease/internal/versions"
	"github.com/seqlease/seqlease/rules"
)

// Check stores nothing, and gives the answer that a first number from each of specs
// would: a [*rules.OverlapError] if it can print a number of a version on record, or
// [ErrBrokenRule] if it may clash with one that cannot be read. With no specs,
// it says whether every history can be read.
func (s *Store) Check(ctx context.Context, specs map[string]rules.Spec) error {
	var asked []*rules.Rule
	file := s.fixed
	for _, id := range sortedKeys(specs) {
		rule, err := rules.Compile(id, specs[id], s.defaults)
		if err != nil {
			return err
		}
		if fixed := s.fixed[id]; fixed == nil || !versions.Same(rule.Spec(), fixed.Spec()) {
			file = nil
		}
		asked = append(asked, rule)
	}
	snap, err := s.lookAtAll(ctx)
	if err != nil {
		return err
	}
	if len(asked) > 0 {
		_, err = s.askRecord(ctx, snap, asked, file)
		return err
	}
	return snap.damage()
}

// askRecord holds rules against the record, and against the histories that it may not have taken in yet.
func (s *Store) askRecord(ctx context.Context, snap *snapshot, asked []*rules.Rule, file map[string]*rules.Rule) (versions.Newcomers, error) {
	if err := s.learnEarlier(ctx, snap, versions.Near(asked)); err != nil {
		return nil, err
	}
	newcomers, err := s.record.Check(ctx, asked, file)
	if err != nil {
		return nil, err
	}
	damage := snap.damage()
	for _, rule := range asked {
		if _, isNew := newcomers[rule.ID()]; damage != nil && isNew && !rule.Spec().AllowOverlap {
			return nil, fmt.Errorf("rule %q cannot be checked, as it may clash with what is stored for another: %w", rule.ID(), damage)
		}
	}
	return newcomers, nil
}

// damage returns the error of a history that cannot be read, and so may hold any version.
func (snap *snapshot) damage() error {
	for _, r := range snap.rows() {
		if r.historyErr != nil {
			return r.historyErr
		}
	}
	return nil
}

// A verdict is the outcome of checking an edit that may go ahead.
type verdict struct {
	*Store
	snap          *snapshot
	changed, file map[string]*rules.Rule

	entries map[string]*Entry
	// accepted holds the rules that a waiver in this edit speaks for. They go on
	// record now, since at their first number that waiver would not count.
	accepted     []*rules.Rule
	counterReads int
}

// judge holds the changed rules of a file against the record, and against the
// other rules in force: of two that clash, one would be refused at its first number.
func (s *Store) judge(ctx context.Context, snap *snapshot, changed, file map[string]*rules.Rule) (*verdict, error) {
	v := &verdict{Store: s, snap: snap, changed: changed, file: file, entries: map[string]*Entry{}}
	asked, size := make([]*rules.Rule, 0, len(changed)), snap.size
	for _, id := range sortedKeys(changed) {
		old, rule := snap.row(id), changed[id]
		if !old.stored {
			size++
		}
		// A waiver can be removed before the version that needed it has issued.
		goesOn := versions.Same(old.spec, rule.Spec()) && !old.isHandWritten()
		if goesOn && old.spec.AllowOverlap {
			rule = cmp.Or(old.rule(s.defaults), rule)
		}
		// An earlier release or another system may have drawn from the value that goes.
		if old.stored && !goesOn && v.mayReadCounter() {
			if err := s.record.Learn(ctx, s.unrecorded(ctx, old)); err != nil {
				return nil, err
			}
		}
		asked = append(asked, rule)
	}
	if size > max(maxRules, snap.size) {
		return nil, errTooMany
	}
	newcomers, err := s.askRecord(ctx, snap, asked, file)
	if err != nil {
		return nil, err
	}
	neighbours := v.neighbours(asked)
	var inForce rules.Set
	for _, rule := range neighbours {
		inForce.Add(rule)
	}
	for _, rule := range asked {
		if err := v.judgeOne(ctx, rule, newcomers, &inForce); err != nil {
			return nil, err
		}
	}
	return v, v.acceptWaived(ctx, neighbours)
}

// neighbours returns the rules that stay in force, and may clash with one of asked.
func (v *verdict) neighbours(asked []*rules.Rule) []*rules.Rule {
	near, isNear := slices.Collect(maps.Values(v.fixed)), versions.Near(asked)
	for _, r := range v.snap.rows() {
		if v.file[r.id] != nil || v.fixed[r.id] != nil || !isNear(r.spec) {
			continue
		}
		if rule := r.rule(v.defaults); rule != nil {
			near = append(near, rule)
		}
	}
	return near
}

// judgeOne is given a changed rule, or the waived value that it replaces if only the waiver goes.
func (v *verdict) judgeOne(ctx context.Context, asked *rules.Rule, newcomers versions.Newcomers, inForce *rules.Set) error {
	rule := v.changed[asked.ID()]
	overlaps, isNew := newcomers[rule.ID()]
	if isNew {
		err := inForce.Overlap(ctx, rule)
		clash, clashes := errors.AsType[*rules.OverlapError](err)
		if clashes && asked.Spec().AllowOverlap {
			overlaps = append(overlaps, clash.Other)
		} else if err != nil {
			return err
		}
	}
	if len(overlaps) > 0 && !rule.Spec().AllowOverlap {
		v.accepted, overlaps = append(v.accepted, asked), nil
	}
	entry := newEntry(rule, "")
	v.entries[rule.ID()] = &entry
	if err := v.checkCounter(ctx, &entry); err != nil {
		return err
	}
	warnings, err := v.repeats(ctx, rule, overlaps)
	entry.warnings = slices.Concat(entry.warnings, warnings, inForce.Warnings(rule))
	return err
}

// acceptWaived finds the rules with no waiver that a waived rule of the file overlaps.
func (v *verdict) acceptWaived(ctx context.Context, neighbours []*rules.Rule) error {
	var waived rules.Set
	for _, rule := range v.file {
		if rule.Spec().AllowOverlap {
			waived.Add(rule)
		}
	}
	for _, rule := range slices.AppendSeq(neighbours, maps.Values(v.changed)) {
		clash, clashes := errors.AsType[*rules.OverlapError](waived.Overlap(ctx, rule))
		if clashes && clash.Other.ID() != rule.ID() && !rule.Spec().AllowOverlap {
			v.accepted = append([]*rules.Rule{rule}, v.accepted...)
		}
	}
	return context.Cause(ctx)
}

// recordAccepted also saves what the check has learnt. A rule that the record
// refuses is none of the edit's business: it will be refused at its first number.
func (v *verdict) recordAccepted(ctx context.Context) error {
	for _, rule := range v.accepted {
		file := v.file
		if file[rule.ID()] == nil {
			file = v.fixed
		}
		if _, err := v.record.Enter(ctx, []*rules.Rule{rule}, file); err != nil && !errors.Is(err, rules.ErrInvalidRule) {
			return err
		}
	}
	return v.record.Save(ctx)
}
