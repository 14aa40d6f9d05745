package config

import (
	"context"
	"errors"

	"github.com/seqlease/seqlease/leaser/ledger"
)

// InitOptions says how to run [Config.Init].
type InitOptions struct{}

// Init does what seqlease init does.
func (c *Config) Init(ctx context.Context, _ InitOptions) (err error) {
	s, err := c.NewSystem()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.Close(ctx)) }()
	if err := s.Redis.Init(ctx); err != nil || s.Ledger == nil {
		return err
	}
	if err := s.Ledger.Init(ctx); err != nil {
		return err
	}
	_, err = ledger.Adopt(ctx, s.Ledger, s.Redis)
	return err
}
