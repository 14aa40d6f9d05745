package counter

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/seqlease/seqlease/internal/redisconn"
)

// Carried says what became of the counters in a restore or a move.
type Carried struct {
	// Raised counts the counters that were written, Kept those that were already
	// as high, and Expired those whose time had passed.
	Raised  int `json:"raised"`
	Kept    int `json:"kept"`
	Expired int `json:"expired"`
	// InDoubt counts those whose next lease meets a sign of loss, and Stopped those that have met one.
	InDoubt int `json:"in_doubt"`
	Stopped int `json:"stopped"`
	// Problems has a sentence for each counter that a person must look at.
	Problems []string `json:"problems,omitempty"`

	written []Copy
}

// Restore merges a backup's counters and floors into Redis. It lowers nothing, and
// leaves in doubt each counter that it raises, since a backup does not know what came after it.
func (s *Store) Restore(ctx context.Context, copies []Copy, floors Floors, dryRun bool) (Carried, error) {
	copies = slices.Clone(copies)
	for i, c := range copies {
		if c.Doubt() != "" {
			copies[i].last = c.Top
		}
		serials := []int64{c.Value, c.Top, c.Start, c.Limit, c.RuleLimit, c.Advanced, c.Clear, c.LostAt}
		if slices.Min(serials) < 0 || slices.Max(serials) > MaxSerial {
			return Carried{}, fmt.Errorf("%w: the copy of %.80q holds a number outside 0 to %d", ErrBad, c.Key, int64(MaxSerial))
		}
		if err := CheckKey(c.Key); err != nil {
			return Carried{}, err
		}
	}
	terms := func(Copy) redisconn.Args {
		return redisconn.Args{}.Text("doubt", "the counter was restored from a backup")
	}
	planned, err := s.merge(ctx, copies, true, terms)
	if err != nil || dryRun {
		return planned, err
	}
	if _, err := s.mark(ctx, floors.fields().Text("create", "bare")); err != nil {
		return Carried{}, err
	}
	if err := s.enterNames(ctx, planned.written, nil); err != nil {
		return Carried{}, err
	}
	return s.merge(ctx, copies, false, terms)
}

// Refill raises counters to what a ledger that has every lease knows of them.
func (s *Store) Refill(ctx context.Context, copies []Copy) (Carried, error) {
	return s.merge(ctx, copies, false, func(Copy) redisconn.Args { return redisconn.Args{}.Flag("whole", true).Flag("exact", true) })
}

func (s *Store) merge(ctx context.Context, copies []Copy, dryRun bool, terms func(Copy) redisconn.Args) (carried Carried, err error) {
	var readable []Copy
	for _, c := range copies {
		if c.Problem != "" {
			carried.Problems = append(carried.Problems, c.Problem)
		} else {
			readable = append(readable, c.dated())
		}
	}
	err = runEach(ctx, s, readable, func(c Copy) redisconn.Call {
		return s.onCounter(mergeScript, c.Key, terms(c).Flag("dry_run", dryRun).
			Int("to", c.Known()).Int("top", c.Top).Int("start", c.Start).Int("limit", c.Limit).Int("expire_at", c.expiry).
			Text("rule", c.Rule).Text("fingerprint", c.Fingerprint).Flag("print_unknown", c.PrintUnknown).Flag("in_ledger", c.InLedger).
			Text("refused", c.Refused).Int("advanced", c.Advanced).Int("clear", c.Clear).Int("lost_at", c.LostAt).Flag("lost_guard", c.LostGuard))
	}, carried.add)
	return carried, err
}

func (c *Carried) add(from Copy, reply Reply) error {
	switch {
	case errors.Is(reply.Err, ErrBad):
		c.Problems = append(c.Problems, reply.Err.Error())
		return nil
	case reply.Err != nil:
		return reply.Err
	case reply.Status == "expired":
		c.Expired++
	case reply.Status == "kept":
		c.Kept++
	default:
		c.Raised, c.written = c.Raised+1, append(c.written, from)
	}
	if reply.Flag("stopped") {
		c.Stopped++
	} else if reply.Flag("doubt") {
		c.InDoubt++
	}
	if reply.Flag("drawn_here") {
		c.Problems = append(c.Problems, fmt.Sprintf("%q has been leased from on both servers, so its numbers may have been issued twice", from.Key))
	}
	return nil
}
