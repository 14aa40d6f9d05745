package admin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/records"
	"github.com/seqlease/seqlease/leaser/ledger"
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
	// Skip is added to each target, for the stock that processes hold above it.
	// A stopped counter needs one, unless its rule is ordered.
	Skip *int64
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
	// Note says what becomes of the stock below To, if there can be any.
	Note string `json:"note,omitempty"`
}

const stockNote = "other processes may issue lower serials from their stock, until their next lease makes them drop it"

// ReadRecords reads an application's records, and returns the highest serial of each counter.
func (a *Admin) ReadRecords(ctx context.Context, r io.Reader) ([]Target, error) {
	v, err := a.view(ctx)
	if err != nil {
		return nil, err
	}
	exists := map[string]bool{}
	highest, err := records.Highest(records.Read(r, records.Options{Rules: v.rules, Exists: func(key string) (bool, error) {
		if _, asked := exists[key]; !asked && counter.CheckKey(key) == nil {
			copies, err := v.read(ctx, key)
			if err != nil {
				return false, err
			}
			exists[key] = copies[0].Exists() && copies[0].Problem == ""
		}
		return exists[key], nil
	}}))
	targets := make([]Target, len(highest))
	for i, record := range highest {
		targets[i] = Target{Key: record.Key, To: record.Serial}
	}
	return targets, err
}

// Advance raises a counter so that every later lease starts above to, and ends its stop. It is the operator's word that no
// higher serial was leased. A rule's id, or a counter's key without its prefix or with stray spaces, fails with [counter.ErrNone].
func (a *Admin) Advance(ctx context.Context, key string, to int64, options AdvanceOptions) (Advanced, error) {
	results, err := a.AdvanceAll(ctx, []Target{{Key: key, To: to}}, options)
	if err != nil {
		return Advanced{}, err
	}
	return results[0], nil
}

// AdvanceAll advances many counters, each once. It tries all of them first, and changes
// none if any is refused. After a fault it returns those that are known to be done.
func (a *Admin) AdvanceAll(ctx context.Context, targets []Target, options AdvanceOptions) ([]Advanced, error) {
	v, err := a.view(ctx)
	if err != nil {
		return nil, err
	}
	if v.register.State == counter.RegisterMoved || v.register.State == counter.RegisterMissing && v.needsRegister() {
		return nil, v.register.Err()
	}
	advances, err := v.planAdvances(ctx, targets, options)
	switch {
	case err != nil && len(targets) > 1:
		return nil, fmt.Errorf("no counter was changed, because of these:\n%w", err)
	case err != nil:
		return nil, err
	}
	errs := make([]error, len(advances))
	if !options.DryRun {
		defer a.overview.outdate()
		errs = a.Counters.Advance(ctx, advances, false)
	}
	done, upTo, seals := make([]Advanced, 0, len(advances)), map[string]int64{}, []ledger.Seal{}
	for i, advance := range advances {
		if errs[i] == nil {
			done, upTo[advance.Key] = append(done, v.advanced(advance, options.DryRun)), advance.To
		}
		if errs[i] == nil && advance.To > 0 && a.Ledger != nil {
			seals = append(seals, sealOf(advance.Copy, advance.To))
		}
	}
	if options.DryRun {
		return done, nil
	}
	a.DropStock(upTo)
	if err := a.seal(ctx, seals); err != nil {
		return nil, fmt.Errorf("the counters were advanced, but not closed in the ledger, so advance them again: %w", err)
	}
	return done, joinSome(errs)
}

func (v view) planAdvances(ctx context.Context, targets []Target, options AdvanceOptions) ([]counter.Advance, error) {
	var skip int64
	if options.Skip != nil {
		skip = *options.Skip
	}
	keys := make([]string, len(targets))
	for i, t := range targets {
		if err := errors.Join(checkSerial("the skip", skip), checkSerial(fmt.Sprintf("%.80q", t.Key), t.To), checkSerial("its sum with the skip", t.To+skip)); err != nil {
			return nil, err
		}
		keys[i] = t.Key
	}
	copies, err := v.read(ctx, keys...)
	if err != nil {
		return nil, err
	}
	advances, errs := make([]counter.Advance, len(targets)), make([]error, len(targets))
	for i, c := range copies {
		advances[i] = counter.Advance{Copy: c, To: targets[i].To + skip, Force: options.Force}
		switch {
		case !c.Exists() && !v.countsOn(c.Key):
			errs[i] = v.refuseSlip(ctx, c.Key)
		case options.Skip == nil && v.needsMargin(c):
			errs[i] = fmt.Errorf("%w: %q may have lost leases, and records leave out the stock that processes hold; "+
				"give a skip for that, of twice the largest lease for each process, or of 0 if none is running", ErrInvalidSerial, c.Key)
		}
	}
	if err := joinSome(errs); err != nil {
		return nil, err
	}
	return advances, joinSome(v.Counters.Advance(ctx, advances, true))
}

// needsMargin is true for a counter that resumes after a loss, and for a new one that may have been lost with its name.
func (v view) needsMargin(c counter.Copy) bool {
	measured := v.measure(c)
	_, period := v.ruleOf(c.Counter)
	resumes := measured.Refused != "" || measured.Sign != "" && (c.Exists() || v.needsRegister())
	return !measured.Ordered && (resumes || !c.Exists() && v.floors().BirthFloor(period.Start) > 0)
}

// refuseSlip catches a rule's id, and a key that lacks its prefix or has spaces around it.
// To advance that would make a stray counter, and leave low the one that was meant.
func (v view) refuseSlip(ctx context.Context, key string) error {
	if rule := v.rules.Rule(key); rule != nil {
		return fmt.Errorf("%w %q: that is a rule's id; give the full key of its counter, which starts with %q", counter.ErrNone, key, rule.KeyStem())
	}
	bare, prefix := strings.TrimFunc(key, func(c rune) bool { return unicode.IsSpace(c) || !unicode.IsGraphic(c) }), v.Counters.KeyPrefix
	others := slices.DeleteFunc([]string{prefix + key, bare, prefix + bare}, func(other string) bool {
		return other == key || other == "" || strings.HasPrefix(other, prefix+prefix)
	})
	copies, err := v.read(ctx, others...)
	for _, meant := range copies {
		if meant.Exists() || v.countsOn(meant.Key) {
			return fmt.Errorf("%w %q: give the exact key, %q", counter.ErrNone, key, meant.Key)
		}
	}
	return err
}

func (v view) advanced(a counter.Advance, dryRun bool) Advanced {
	after := a.Copy
	after.Value, after.Top, after.Missing = max(a.Value, a.To), max(a.Top, a.Value, a.To), false
	after.Refused, after.Sign, after.Unborn, after.Since = "", "", "", time.Time{}
	done := Advanced{To: a.To, DryRun: dryRun, New: !a.Exists(), Before: v.measure(a.Copy), After: v.measure(after)}
	if !done.New && !done.After.Ordered {
		done.Note = stockNote
	}
	return done
}

func checkSerial(what string, n int64) error {
	if n < 0 || n > counter.MaxSerial {
		return fmt.Errorf("%w %d for %s: use 0 to %d", ErrInvalidSerial, n, what, int64(counter.MaxSerial))
	}
	return nil
}

// joinSome tells an outage once, though it failed every key.
func joinSome(errs []error) error {
	errs = slices.DeleteFunc(slices.Clone(errs), func(err error) bool { return err == nil })
	errs = slices.CompactFunc(errs, func(a, b error) bool { return a.Error() == b.Error() })
	if len(errs) > maxErrorsShown {
		errs = append(errs[:maxErrorsShown], fmt.Errorf("and %d more", len(errs)-maxErrorsShown))
	}
	return errors.Join(errs...)
}

// Stopped returns each stopped counter that prefix finds, at the highest serial known to be leased.
// It leaves out those that were lost whole, of which nothing is known. With unmet, it takes in those that no lease has met yet.
func (a *Admin) Stopped(ctx context.Context, prefix string, unmet bool) (targets []Target, err error) {
	page, err := a.List(ctx, Query{Prefix: prefix})
	for _, c := range stoppedOf(page.Counters) {
		if highest := max(c.Value, c.Top); highest > 0 && (unmet || c.Refused != "") {
			targets = append(targets, Target{Key: c.Key, To: max(highest, c.Start-1)})
		}
	}
	return targets, err
}
