package store

import (
	"context"

	"github.com/seqlease/seqlease/rules"
)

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
