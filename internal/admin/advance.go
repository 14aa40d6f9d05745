package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/seqlease/seqlease/leaser"
)

// maxErrorsShown bounds an error that is about many keys.
const maxErrorsShown = 10

// Target names a counter and the highest serial that is already taken.
type Target struct {
	Key string
	To  int64
}

// AdvanceOptions says how to advance.
type AdvanceOptions struct {
	// DryRun changes nothing, and gives the result or the error that the advance would.
	DryRun bool
	// Force allows an advance past the rule's last serial, which spends the counter for good.
	Force bool
}

// Advanced is what an advance did, or would do.
type Advanced struct {
	To     int64 `json:"to"`
	DryRun bool  `json:"dry_run"`
	// New says that there was no such counter, so the key may be misspelt.
	New    bool    `json:"new"`
	Before Counter `json:"before"`
	After  Counter `json:"after"`
}

// Advance raises a counter so that every later lease starts above to, and lets
// a stopped one run again. See [leaser.Redis.Advance] for what it takes on trust.
// A rule's id, or a counter's key without its prefix or with stray spaces, fails with [leaser.ErrNoCounter].
func (a *Admin) Advance(ctx context.Context, key string, to int64, options AdvanceOptions) (Advanced, error) {
	results, err := a.AdvanceAll(ctx, []Target{{Key: key, To: to}}, options)
	if err != nil {
		return Advanced{}, err
	}
	return results[0], nil
}

// AdvanceAll advances many counters. It tries all of them first, and changes
// none if any is refused. After a fault it returns those that are known to be done.
func (a *Admin) AdvanceAll(ctx context.Context, targets []Target, options AdvanceOptions) ([]Advanced, error) {
	advancer, ok := a.leaser.(leaser.Advancer)
	if !ok {
		return nil, ErrUnsupported
	}
	// Read afresh: a rule that was widened a moment ago is the usual reason to advance past its old limit.
	a.rules.outdate()
	g, err := a.gauge(ctx)
	if err != nil {
		return nil, err
	}
	advances := make([]leaser.Advance, len(targets))
	for i, t := range targets {
		if t.To < 0 || t.To > maxSerial {
			return nil, fmt.Errorf("%w %d for %q: use 0 to %d", ErrInvalidSerial, t.To, t.Key, int64(maxSerial))
		}
		advances[i] = leaser.Advance{Key: t.Key, To: t.To, Limit: g.rules.lowestLimit(t.Key), Force: options.Force, DryRun: true}
	}
	results, err := g.advance(ctx, advancer, advances)
	if err == nil {
		err = a.refuseSlips(ctx, advancer, g.rules, results)
	}
	switch {
	case err != nil && len(targets) > 1:
		return nil, fmt.Errorf("no counter was changed, because of these:\n%w", err)
	case err != nil:
		return nil, err
	case options.DryRun:
		return results, nil
	}
	defer a.overview.outdate()
	if slices.ContainsFunc(results, func(r Advanced) bool { return r.New }) {
		defer a.keys.outdate()
	}
	for i := range advances {
		advances[i].DryRun = false
	}
	return g.advance(ctx, advancer, advances)
}

// refuseSlips catches a rule's id, and a key that lacks its prefix or has spaces around it.
// To advance that would make a stray counter, and leave low the one that was meant.
func (a *Admin) refuseSlips(ctx context.Context, advancer leaser.Advancer, index ruleIndex, trials []Advanced) error {
	var typed []string
	var probes []leaser.Advance
	for _, trial := range trials {
		if key := trial.After.Key; trial.New && index.lowestLimit(key) == 0 {
			for _, meant := range a.mayMean(key) {
				typed, probes = append(typed, key), append(probes, leaser.Advance{Key: meant, To: maxSerial, Force: true, DryRun: true})
			}
		}
	}
	if len(probes) == 0 {
		return nil
	}
	var errs []error
	for i, probed := range advancer.AdvanceAll(ctx, probes) {
		switch key, meant := typed[i], probes[i].Key; {
		case index.byID[key] != nil:
			errs = append(errs, fmt.Errorf("%w %q: that is a rule's id; give the full key of its counter, which starts with %q", leaser.ErrNoCounter, key, index.byID[key].KeyStem()))
		case index.lowestLimit(meant) > 0, probed.Err == nil && !probed.New:
			errs = append(errs, fmt.Errorf("%w %q: give the exact key, %q", leaser.ErrNoCounter, key, meant))
		case errors.Is(probed.Err, leaser.ErrUnavailable):
			errs = append(errs, probed.Err)
		}
	}
	return joinSome(errs)
}

// mayMean returns the other keys that someone who gives key may have in mind.
func (a *Admin) mayMean(key string) (keys []string) {
	bare := strings.TrimFunc(key, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) })
	for _, spelling := range slices.Compact([]string{key, bare}) {
		if spelling != key {
			keys = append(keys, spelling)
		}
		if !strings.HasPrefix(spelling, a.keyPrefix) {
			keys = append(keys, a.keyPrefix+spelling)
		}
	}
	return keys
}

func (g gauge) advance(ctx context.Context, advancer leaser.Advancer, advances []leaser.Advance) ([]Advanced, error) {
	done := make([]Advanced, 0, len(advances))
	var errs []error
	for i, r := range advancer.AdvanceAll(ctx, advances) {
		if r.Err != nil {
			errs = append(errs, r.Err)
			continue
		}
		done = append(done, Advanced{To: advances[i].To, DryRun: advances[i].DryRun, New: r.New, Before: g.measure(r.Before), After: g.measure(r.After)})
	}
	return done, joinSome(errs)
}

// joinSome tells an outage once, though it failed every key.
func joinSome(errs []error) error {
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })
	if len(errs) > maxErrorsShown {
		errs = append(errs[:maxErrorsShown], fmt.Errorf("and %d more", len(errs)-maxErrorsShown))
	}
	return errors.Join(errs...)
}

// Stopped returns a target for each stopped counter that prefix finds, skip
// serials above the highest known to be leased. A skip of 1 or more also takes
// in the counters that their next lease would stop.
func (a *Admin) Stopped(ctx context.Context, prefix string, skip int64) ([]Target, error) {
	if skip < 0 || skip > maxSerial {
		return nil, fmt.Errorf("%w: the skip is %d; use 0 to %d", ErrInvalidSerial, skip, int64(maxSerial))
	}
	page, err := a.Counters(ctx, Query{Prefix: prefix})
	var targets []Target
	for _, c := range page.Counters {
		if c.Refused != "" || skip > 0 && c.Sign != "" && c.refuses && !a.ledgered {
			targets = append(targets, Target{Key: c.Key, To: min(max(c.Value, c.Top, c.Start-1)+skip, maxSerial)})
		}
	}
	return targets, err
}
