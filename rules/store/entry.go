package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/seqlease/seqlease/rules"
)

// Entry is a rule and where it stands.
type Entry struct {
	ID string
	// Rule is nil if Err is set.
	Rule *rules.Rule
	// Err says why the stored value cannot be used. It wraps [ErrBrokenRule] and [rules.ErrInvalidRule].
	Err error
	// Revision changes with every edit, however it was made. It is empty for a fixed rule.
	Revision string
	// Fixed says that the rule comes from [Options.Fixed].
	Fixed bool
	// CannotIssue says why every draw fails now: the rule has no serial, or its counter is past its end.
	CannotIssue string

	warnings []string // those that the rule alone does not show
}

// Warnings lists what is legal in the rule but surely a mistake. An entry that
// an edit returns also says how that edit can repeat numbers.
func (e Entry) Warnings() (warnings []string) {
	if e.Rule != nil {
		warnings = e.Rule.Warnings()
	}
	return append(warnings, e.warnings...)
}

// MarshalJSON writes the entry with the fields id, source ("file" or "store"),
// revision, rule or error, cannot_issue, and any warnings.
func (e Entry) MarshalJSON() ([]byte, error) {
	view := struct {
		ID          string     `json:"id"`
		Source      string     `json:"source"`
		Revision    string     `json:"revision,omitempty"`
		Rule        rules.Spec `json:"rule,omitzero"`
		Error       string     `json:"error,omitempty"`
		CannotIssue string     `json:"cannot_issue,omitempty"`
		Warnings    []string   `json:"warnings,omitempty"`
	}{ID: e.ID, Source: "store", Revision: e.Revision, CannotIssue: e.CannotIssue, Warnings: e.Warnings()}
	if e.Fixed {
		view.Source = "file"
	}
	if e.Rule != nil {
		view.Rule = e.Rule.Spec()
	} else if e.Err != nil {
		view.Error = e.Err.Error()
	}
	return json.Marshal(view)
}

// Get returns one rule. A value that cannot be read comes back with [Entry.Err] set.
func (s *Store) Get(ctx context.Context, id string) (Entry, error) {
	if rule := s.fixed[id]; rule != nil {
		return fixedEntry(rule), nil
	}
	snap, err := s.lookAt(ctx, []string{id})
	if err != nil {
		return Entry{}, err
	}
	r := snap.row(id)
	if !r.stored {
		return Entry{}, unknown(id)
	}
	entry := r.entry(s.defaults)
	s.checkEnd(ctx, &entry)
	return entry, nil
}

func newEntry(rule *rules.Rule, revision string) Entry {
	entry := Entry{ID: rule.ID(), Rule: rule, Revision: revision}
	if rule.SerialWidth() == 0 {
		entry.CannotIssue = "its pattern has no serial; add {serial:N}"
	}
	return entry
}

func fixedEntry(rule *rules.Rule) Entry {
	entry := newEntry(rule, "")
	entry.Fixed = true
	return entry
}

// A row is what the store holds for one id, decoded.
type row struct {
	id              string
	stored          bool
	value, revision string
	spec            rules.Spec // zero if there is no value, or it cannot be read
	valueErr        error
	history         history
	historyErr      error
}

func (snap *snapshot) row(id string) row {
	r := row{id: id}
	r.history, r.historyErr = decodeHistory(id, snap.histories[id])
	r.value, r.stored = snap.values[id]
	if !r.stored {
		return r
	}
	r.revision = revisionOf(r.value)
	if r.spec, r.valueErr = decode(r.value); r.valueErr != nil {
		r.spec, r.valueErr = rules.Spec{}, brokenf(id, "its stored value cannot be read: %w", r.valueErr)
	}
	return r
}

func (r row) isHandWritten() bool { return r.stored && r.revision != r.history.Revision }

func (r row) entry(defaults rules.Defaults) Entry {
	if r.valueErr != nil {
		return Entry{ID: r.id, Revision: r.revision, Err: r.valueErr}
	}
	rule, err := rules.Compile(r.id, r.spec, defaults)
	if err != nil {
		return Entry{ID: r.id, Revision: r.revision, Err: brokenError{err}}
	}
	return newEntry(rule, r.revision)
}

// rule returns the value as a rule to check others against, or nil if it makes none.
func (r row) rule(defaults rules.Defaults) *rules.Rule {
	rule, _ := rules.CompileRecorded(r.id, r.spec, defaults)
	return rule
}

// checkReadable refuses to touch what cannot be read. A value is given up only by
// a caller who has shown that it means to, and one of a newer format never.
func (r row) checkReadable(defaults rules.Defaults, meant bool) error {
	switch {
	case r.historyErr != nil:
		return r.historyErr
	case errors.Is(r.valueErr, errNewerFormat):
		return r.valueErr
	case !r.stored || meant || r.rule(defaults) != nil:
		return nil
	}
	return fmt.Errorf("%w. Repair it in Redis, or replace or delete it by naming its revision, %s", r.entry(defaults).Err, r.revision)
}

func (r row) expect(revision string) error {
	switch {
	case !r.stored:
		return unknown(r.id)
	case r.revision != revision:
		return fmt.Errorf("%w: rule %q is at revision %s, not %.32q; read it again", ErrConflict, r.id, r.revision, revision)
	}
	return nil
}
