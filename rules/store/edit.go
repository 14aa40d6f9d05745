package store

import (
	"context"
	"fmt"
	"maps"

	"github.com/seqlease/seqlease/rules"
)

// Create stores a new rule. It fails with [ErrConflict] if the id is stored already.
func (s *Store) Create(ctx context.Context, id string, spec rules.Spec) (Entry, error) {
	return s.putOne(ctx, id, spec, false, func(old row) error {
		if old.stored {
			return fmt.Errorf("%w: rule %q exists; update it, or choose another id", ErrConflict, id)
		}
		return nil
	})
}

// Update replaces a rule. It fails with [ErrConflict] unless revision is the
// rule's [Entry.Revision]. Unlike Put, it can replace a damaged value.
func (s *Store) Update(ctx context.Context, id string, spec rules.Spec, revision string) (Entry, error) {
	return s.putOne(ctx, id, spec, true, func(old row) error { return old.expect(revision) })
}

// Put creates or replaces a rule, whatever its revision.
func (s *Store) Put(ctx context.Context, id string, spec rules.Spec) (Entry, error) {
	return s.putOne(ctx, id, spec, false, func(row) error { return nil })
}

// Patch stores what change makes of a rule, or of a zero Spec if there is no
// readable one. It fails with [ErrConflict] if the rule is fixed, if it is
// edited meanwhile, or if revision is set and is not its [Entry.Revision].
func (s *Store) Patch(ctx context.Context, id, revision string, change func(*rules.Spec) error) (Entry, error) {
	if s.fixed[id] != nil {
		return Entry{}, fmt.Errorf("%w: rule %q is in the config file; edit it there, or move it with rules import", ErrConflict, id)
	}
	snap, err := s.readSome(ctx, []string{id})
	if err != nil {
		return Entry{}, err
	}
	var spec rules.Spec
	old := s.rowOf(snap, id)
	if old.mayHaveIssued != nil {
		spec = old.mayHaveIssued.Spec()
	}
	if err := change(&spec); err != nil {
		return Entry{}, err
	}
	switch {
	case old.unreadable && spec.Pattern == "":
		return Entry{}, old.errWithWayOut()
	case revision != "":
		return s.Update(ctx, id, spec, revision)
	case old.stored:
		return s.putOne(ctx, id, spec, false, func(now row) error { return now.expect(old.Revision) })
	}
	return s.Create(ctx, id, spec)
}

// Try stores nothing. It returns the errors and warnings that storing spec would
// give, and is quick enough to call as a rule is typed. The entry has no revision.
func (s *Store) Try(ctx context.Context, id string, spec rules.Spec) (Entry, error) {
	incoming, err := s.compileAll(ctx, map[string]rules.Spec{id: spec})
	if err != nil {
		return Entry{}, err
	}
	c, err := s.recentCatalog(ctx, id)
	if err != nil {
		return Entry{}, err
	}
	p, err := s.newPlan(ctx, c, []string{id}, incoming)
	if err != nil {
		return Entry{}, err
	}
	if err := p.put(ctx, incoming, true); err != nil {
		return Entry{}, err
	}
	return p.entryOf(incoming[id]), nil
}

// Import puts all of specs, keyed by id, or none. It leaves other rules as they
// are, and also those that the store has written just as specs gives them.
func (s *Store) Import(ctx context.Context, specs map[string]rules.Spec) error {
	_, err := s.PutAll(ctx, specs)
	return err
}

// PutAll is Import, and returns each rule's [Entry.Warnings] after its id.
func (s *Store) PutAll(ctx context.Context, specs map[string]rules.Spec) (warnings []string, err error) {
	incoming, err := s.compileAll(ctx, specs)
	if err != nil {
		return nil, err
	}
	var p *plan
	err = s.commit(ctx, 0, func(c *catalog) (_ []change, err error) {
		changed := maps.Clone(incoming)
		maps.DeleteFunc(changed, func(_ string, rule *rules.Rule) bool { return c.holds(rule) && s.fixedSet.Check(rule) == nil })
		if p, err = s.newPlan(ctx, c, sortedKeys(changed), changed); err != nil {
			return nil, err
		}
		err = p.put(ctx, changed, false)
		return p.changes, err
	})
	if err != nil {
		return nil, err
	}
	for _, id := range sortedKeys(incoming) {
		for _, warning := range p.entryOf(incoming[id]).Warnings() {
			warnings = append(warnings, fmt.Sprintf("rule %q: %s", id, warning))
		}
	}
	return warnings, nil
}

// holds reports whether a Store has written just this rule. Importing it again, as on every deploy, must not crowd its journal.
func (c *catalog) holds(rule *rules.Rule) bool {
	value, stored := c.values[rule.ID()]
	if _, handWritten := c.handWritten[rule.ID()]; !stored || handWritten {
		return false
	}
	spec, err := decode(value)
	return err == nil && spec.Equal(rule.Spec())
}

func (s *Store) putOne(ctx context.Context, id string, spec rules.Spec, named bool, precondition func(row) error) (Entry, error) {
	incoming, err := s.compileAll(ctx, map[string]rules.Spec{id: spec})
	if err != nil {
		return Entry{}, err
	}
	p, err := s.commitPlan(ctx, id, incoming, func(p *plan) error {
		if err := precondition(*p.rows[id]); err != nil {
			return err
		}
		return p.put(ctx, incoming, named)
	})
	if err != nil {
		return Entry{}, err
	}
	entry := p.entryOf(incoming[id])
	entry.Revision = revisionOf(p.changes[0].value)
	return entry, nil
}

func (s *Store) compileAll(ctx context.Context, specs map[string]rules.Spec) (map[string]*rules.Rule, error) {
	switch {
	case len(specs) > maxRules:
		return nil, errTooMany
	case leastBytes(specs) > maxCommitBytes:
		return nil, errTooLarge
	}
	return rules.CompileAllContext(ctx, specs, s.defaults)
}

// commitPlan has decide fill a plan for one id, commits it, and returns it.
func (s *Store) commitPlan(ctx context.Context, id string, incoming map[string]*rules.Rule, decide func(*plan) error) (p *plan, err error) {
	err = s.commit(ctx, 0, func(c *catalog) (_ []change, err error) {
		if p, err = s.newPlan(ctx, c, []string{id}, incoming); err != nil {
			return nil, err
		}
		err = decide(p)
		return p.changes, err
	})
	return p, err
}

func (p *plan) entryOf(rule *rules.Rule) Entry {
	entry := Entry{ID: rule.ID(), Rule: rule}
	if warnings := p.warnings[rule.ID()]; len(warnings) > 0 {
		entry.editWarnings = &warnings
	}
	return entry
}
