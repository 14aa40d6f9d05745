package counter

import (
	"cmp"
	"context"
	"fmt"

	"github.com/seqlease/seqlease/internal/redisconn"
)

// Advance raises a counter so that every later lease starts above To, and ends
// its stop. It is the operator's word that no serial above To was leased.
type Advance struct {
	// Copy is the counter as it was read. Its RuleLimit and ExpireAt count too.
	Copy
	To int64
	// Force lets To reach the limit, which spends the counter for good.
	Force bool
}

// Advance returns an error or nil for each advance. With dryRun it gives the same answers and changes nothing.
func (s *Store) Advance(ctx context.Context, advances []Advance, dryRun bool) []error {
	errs := make([]error, 0, len(advances))
	var err error
	if !dryRun {
		copies := make([]Copy, len(advances))
		for i, a := range advances {
			copies[i] = a.dated()
		}
		err = s.enterNames(ctx, copies, nil)
	}
	if err == nil {
		_ = runEach(ctx, s, advances, func(a Advance) redisconn.Call {
			call := s.onCounter(advanceScript, a.Key, redisconn.Args{}.Int("to", a.To).Int("limit", a.RuleLimit).Int("expire_at", a.dated().expiry).
				Flag("exact", a.Exact).Int("floor", a.Value).Flag("force", a.Force).Flag("dry_run", dryRun))
			if dryRun {
				call.WaitReplicas = 0
			}
			return call
		}, func(a Advance, reply Reply) error {
			errs = append(errs, a.err(reply))
			return nil
		})
	}
	for len(errs) < len(advances) {
		errs = append(errs, err)
	}
	return errs
}

// dated gives a copy with no known expiry the one that its caller set.
func (c Copy) dated() Copy {
	if c.Keep {
		c.expiry = never
	}
	c.expiry = cmp.Or(c.expiry, expiryOf(c.ExpireAt))
	return c
}

func (a Advance) err(reply Reply) error {
	switch reply.Status {
	case "low":
		return fmt.Errorf("%w: serials of %q up to at least %d were leased; advance past that, and past the highest serial in your records",
			ErrTooLow, a.Key, reply.Number("evidence"))
	case "past_limit":
		return fmt.Errorf("%w: %q ends at %d, so %d would spend it for good; check the number, or force the advance",
			ErrPastLimit, a.Key, cmp.Or(a.RuleLimit, a.Limit), a.To)
	}
	return reply.Err
}
