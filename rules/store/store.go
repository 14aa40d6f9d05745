// Package store keeps rules in a Redis hash, where they can be edited while services run.
//
// A [Store] refuses any edit that could repeat a number. A [Watcher] follows the
// hash for an allocator, and applies the same test to values written by other means.
package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// DefaultKey names the hash unless [Options.Key] is set.
const DefaultKey = "seqlease:rules"

// ErrConflict means that the rule is not in the state that an edit expected.
// Other errors wrap those of packages rules and leaser.
var ErrConflict = errors.New("edit conflict")

// Options configures a [Store]. The zero value uses a server on localhost.
type Options struct {
	leaser.Connection
	// Key names the hash. It holds no braces. Zero means [DefaultKey].
	Key string
	// Defaults fills in what the rules leave unset.
	Defaults rules.Defaults
	// Fixed holds the rules of the config file, by id. No stored rule may
	// overlap them, and each one hides a stored rule of the same id.
	Fixed map[string]rules.Spec
}

// Store is safe for concurrent use, by any number of processes.
type Store struct {
	client   *redisconn.Client
	key      string
	defaults rules.Defaults
	fixed    map[string]*rules.Rule
}

// Entry is a rule and where it stands.
type Entry struct {
	ID string
	// Rule is nil if Err is set.
	Rule *rules.Rule
	// Err says why the stored value cannot be used. It wraps [rules.ErrInvalidRule].
	Err error
	// Revision changes with every edit, however it was made. It is empty for a fixed rule.
	Revision string
	// Fixed says that the rule comes from [Options.Fixed].
	Fixed bool

	// mayHaveIssued is Rule, or the rule that was refused for a clash in which it may have come first.
	mayHaveIssued *rules.Rule
}

// MarshalJSON writes the entry with the fields id, source ("file" or "store"), revision, and rule or error.
func (e Entry) MarshalJSON() ([]byte, error) {
	view := struct {
		ID       string     `json:"id"`
		Source   string     `json:"source"`
		Revision string     `json:"revision,omitempty"`
		Rule     rules.Spec `json:"rule,omitzero"`
		Error    string     `json:"error,omitempty"`
	}{ID: e.ID, Source: "store", Revision: e.Revision}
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

// New checks the options. It connects on first use.
func New(options Options) (*Store, error) {
	if strings.ContainsAny(options.Key, "{}") {
		return nil, errors.New("rules_key: a key cannot hold braces; remove them")
	}
	fixed, err := rules.CompileAll(options.Fixed, options.Defaults)
	if err != nil {
		return nil, err
	}
	client, err := redisconn.New(redisconn.Options(options.Connection))
	if err != nil {
		return nil, err
	}
	return &Store{client: client, key: cmp.Or(options.Key, DefaultKey), defaults: options.Defaults, fixed: fixed}, nil
}

// Close closes the connections. Close any [Watcher] first.
func (s *Store) Close() error { return s.client.Close() }

// Get returns one rule. A value that is broken or overlaps comes back with [Entry.Err] set.
func (s *Store) Get(ctx context.Context, id string) (Entry, error) {
	if rule := s.fixed[id]; rule != nil {
		return Entry{ID: id, Rule: rule, Fixed: true}, nil
	}
	snap, err := s.readOne(ctx, id)
	// Only a value written by hand has to be held against all the others.
	if value, stored := snap.values[id]; stored && revisionOf(value) != snap.histories[id].Revision {
		snap, err = s.read(ctx, nil)
	}
	if err != nil {
		return Entry{}, err
	}
	entry, stored := s.review(snap, nil, nil)[id]
	if !stored {
		return Entry{}, unknown(id)
	}
	return entry, nil
}

// Exists reports whether there is a rule with the id, usable or not.
func (s *Store) Exists(ctx context.Context, id string) (bool, error) {
	snap, err := s.readOne(ctx, id)
	_, stored := snap.values[id]
	return stored || s.fixed[id] != nil, err
}

func unknown(id string) error {
	return fmt.Errorf("%w %.128q: check its spelling, or add it to the config file or the store", rules.ErrUnknownRule, id)
}

func (s *Store) readError(err error) error { return fmt.Errorf("read the rules in %q: %w", s.key, err) }
