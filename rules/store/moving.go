package store

import (
	"context"
	"errors"

	"github.com/seqlease/seqlease/rules"
)

// Match is a number as one rule reads it.
type Match struct{ rules.Reading }

func matches(readings []rules.Reading, err error) (all []Match, _ error) {
	for _, reading := range readings {
		all = append(all, Match{reading})
	}
	return all, err
}

// Read is [rules.Set.Read] on [Store.Index].
func (s *Store) Read(ctx context.Context, number string, options rules.ReadOptions) ([]Match, error) {
	index, err := s.Index(ctx)
	if err != nil {
		return nil, err
	}
	all, err := matches(index.Read(number, options))
	if errors.Is(err, rules.ErrInvalidNumber) {
		return nil, nil
	}
	return all, err
}

// ReadBy is [rules.Set.ReadBy] on [Store.Index].
func (s *Store) ReadBy(ctx context.Context, id, number string, options rules.ReadOptions) ([]Match, error) {
	index, err := s.Index(ctx)
	if err != nil {
		return nil, err
	}
	return matches(index.ReadBy(id, number, options))
}

// Rules returns the rules in force of [Store.Index].
func (s *Store) Rules(ctx context.Context) (all []*rules.Rule, err error) {
	index, err := s.Index(ctx)
	if err != nil {
		return nil, err
	}
	for rule, inForce := range index.All() {
		if inForce {
			all = append(all, rule)
		}
	}
	return all, nil
}

// Import is [Store.PutAll] without the warnings.
func (s *Store) Import(ctx context.Context, specs map[string]rules.Spec) error {
	_, err := s.PutAll(ctx, specs)
	return err
}

// CheckFixed does nothing: a fixed rule is checked before its first number.
func (w *Watcher) CheckFixed(context.Context) {}
