package config

import (
	"context"
	"errors"
)

// InitOptions says how to run [Config.Init].
type InitOptions struct {
	// Rolling lets processes with no ledger go on beside those that have it,
	// until Init is run without it. A restart of Redis stops both kinds meanwhile.
	Rolling bool
}

// Init is seqlease init. It creates the register and the ledger's tables, and adopts
// the counters that exist. It is safe under load and to run again, and it ends no stop.
//
// On a Redis with no register it is your word that no number has been forgotten. So
// run it by hand or in a test: at every start it would bless a Redis that was emptied.
func (c *Config) Init(ctx context.Context, options InitOptions) error {
	s, err := c.NewSystem()
	if err != nil {
		return err
	}
	done, err := s.Admin.Init(ctx, options.Rolling)
	return errors.Join(err, done.Err(), s.Close(ctx))
}
