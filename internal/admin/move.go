package admin

import (
	"context"
	"fmt"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules/store"
)

// MoveOptions says how to move. Its fields are those of [leaser.MoveOptions].
type MoveOptions struct {
	Users           []string
	ServicesStopped bool
	DryRun          bool
}

// Moved is what a move did.
type Moved struct {
	Counters leaser.Carried `json:"counters"`
	Rules    store.Restored `json:"rules"`
	// Users lists the users of the old server that can no longer run TIME.
	Users []string `json:"users"`
}

// MoveTo copies the stored rules to the other Admin's server, then stops the
// counters here and carries them over. See [leaser.Redis.MoveTo].
func (a *Admin) MoveTo(ctx context.Context, to *Admin, options MoveOptions) (Moved, error) {
	if to.redis == nil || to.store == nil {
		return Moved{}, ErrUnsupported
	}
	if to.keyPrefix != a.keyPrefix {
		return Moved{}, fmt.Errorf("the counters are under %q, so those under %q would start again; give both servers one key_prefix", a.keyPrefix, to.keyPrefix)
	}
	index, err := a.rulesToCarry(ctx)
	if err != nil {
		return Moved{}, err
	}
	defer a.outdate()
	defer to.outdate()
	var done Moved
	copyRules := func(ctx context.Context) error {
		dump, err := a.store.Dump(ctx)
		if err == nil {
			done.Rules, err = to.restoreRules(ctx, dump, options.DryRun)
		}
		return err
	}
	moved, err := a.redis.MoveTo(ctx, to.redis, leaser.MoveOptions{
		IsCounter: index.ownKeys(a.keyPrefix), Prepare: copyRules,
		Users: options.Users, ServicesStopped: options.ServicesStopped, DryRun: options.DryRun,
	})
	if err == nil && options.DryRun { // which runs no Prepare
		err = copyRules(ctx)
	}
	done.Counters, done.Users = moved.Carried, moved.Users
	return done, err
}
