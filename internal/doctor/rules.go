package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

const (
	// maxAlike bounds the findings of one kind, since a store can hold thousands of rules.
	maxAlike = 20
	// checkedAtOnce bounds the memory that it takes to check a large store.
	checkedAtOnce = 20_000
	// A skip should clear the stock of this many processes, each of which holds up to two leases.
	fleet, leasesHeld = 10, 2
)

// examineRules returns the rules in force, and what is wrong with any rule.
func examineRules(ctx context.Context, sys *config.System) (inForce []*rules.Rule, findings []Finding) {
	inFile := sys.Config.Rules
	usable, unusable, err := sys.Store.Export(ctx)
	if err == nil {
		inForce, err = sys.Store.Rules(ctx)
	}
	if err != nil {
		return nil, unread(err)
	}
	var hidden []Finding
	broken := slices.Compact(slices.Concat(
		clashes(sys.Store.Check(ctx, inFile), unusable, "change the rule in the config file"),
		clashes(checkAgain(ctx, sys.Store, usable), unusable, "change or delete one of the stored rules, and look for repeats in your records"),
	))
	storedIDs := slices.Collect(maps.Keys(usable))
	for _, entry := range unusable {
		fix := fmt.Sprintf("replace or delete the stored rule %q with seqlease rules", entry.ID)
		if errors.Is(entry.Err, rules.ErrNoSecret) {
			fix = "set SEQLEASE_SCRAMBLE_SECRET or scramble_secret_file"
		}
		storedIDs, broken = append(storedIDs, entry.ID), append(broken, Finding{Check: "rules", Verdict: Risk, Detail: entry.Err.Error(), Fix: fix})
	}
	slices.Sort(storedIDs)
	for _, id := range storedIDs {
		if _, inBoth := inFile[id]; inBoth {
			hidden = append(hidden, Finding{Check: "rules", Verdict: Note, Detail: fmt.Sprintf("the config file hides the stored rule %q", id)})
		}
	}
	if len(broken) == 0 {
		broken = []Finding{{Check: "rules", Verdict: OK, Detail: fmt.Sprintf("%d in the file and %d stored; none is broken or overlaps", len(inFile), len(storedIDs))}}
	}
	return inForce, slices.Concat(some(broken), some(hidden), some(warnings(ctx, inForce)), some(openVariables(inForce)))
}

// checkAgain holds stored rules against the store. Services trust what a store wrote,
// but the first release cannot check every edit, and a restore can bring back a clash.
func checkAgain(ctx context.Context, s *store.Store, specs map[string]rules.Spec) error {
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(specs)), checkedAtOnce) {
		part := make(map[string]rules.Spec, len(ids))
		for _, id := range ids {
			part[id] = specs[id]
		}
		if err := s.Check(ctx, part); err != nil {
			return err
		}
	}
	return nil
}

// clashes sorts the outcome of checking some rules against the store. They
// are not to blame for something else that is stored and cannot be read.
func clashes(err error, unusable []store.Entry, fix string) []Finding {
	switch {
	case err == nil:
		return nil
	case !errors.Is(err, rules.ErrInvalidRule):
		return unread(err)
	case !errors.Is(err, store.ErrBrokenRule):
		return []Finding{{Check: "rules", Verdict: Risk, Detail: err.Error(), Fix: fix}}
	}
	// The outer errors name the rule that happened to be checked first.
	for errors.Is(errors.Unwrap(err), store.ErrBrokenRule) {
		err = errors.Unwrap(err)
	}
	if slices.ContainsFunc(unusable, func(e store.Entry) bool { return strings.Contains(e.Err.Error(), err.Error()) }) {
		return nil // it has a finding of its own
	}
	return []Finding{{Check: "rules", Verdict: Risk, Detail: err.Error(), Fix: "repair that stored rule's record in Redis, or delete the rule with forget"}}
}

func unread(err error) []Finding {
	return []Finding{{Check: "rules", Verdict: Unknown, Detail: err.Error(), Fix: "let this user read the stored rules"}}
}

// some cuts findings of one kind short.
func some(findings []Finding) []Finding {
	if len(findings) <= maxAlike {
		return findings
	}
	rest := findings[maxAlike]
	rest.Detail = fmt.Sprintf("and %d more like these", len(findings)-maxAlike)
	return append(findings[:maxAlike], rest)
}

func warnings(ctx context.Context, inForce []*rules.Rule) (findings []Finding) {
	var earlier rules.Set
	for _, rule := range inForce {
		if ctx.Err() != nil {
			break
		}
		for _, warning := range slices.Concat(rule.Warnings(), earlier.Warnings(rule)) {
			findings = append(findings, Finding{Check: "rules", Verdict: Note, Detail: fmt.Sprintf("rule %q: %s", rule.ID(), warning)})
		}
		earlier.Add(rule)
	}
	return findings
}

func openVariables(inForce []*rules.Rule) (findings []Finding) {
	for _, rule := range inForce {
		limits := rule.Spec().Vars
		for _, name := range rule.Vars() {
			if _, limited := limits[name]; !limited && rule.SerialWidth() > 0 {
				findings = append(findings, Finding{
					Check: "variables", Verdict: Note, Fix: "give its values or its form under the rule's vars",
					Detail: fmt.Sprintf("rule %q takes any value of %s, so a slip or a caller can start counters without end", rule.ID(), name),
				})
			}
		}
	}
	return findings
}

// narrowRules finds the rules whose skip, at its longest, does not clear the least stock that a fleet holds.
func narrowRules(inForce []*rules.Rule) (findings []Finding) {
	for _, rule := range inForce {
		spec := rule.Effective()
		if rule.SerialWidth() == 0 || spec.OnLoss == rules.LossRefuse {
			continue
		}
		lease := cmp.Or(spec.Lease.Size, spec.Lease.Min)
		if spec.Ordered {
			lease = 1
		}
		policy := leaser.LossPolicy{Skip: spec.LossSkip, LeaseSize: lease, Radix: rule.Radix()}
		if spec.Overflow == rules.OverflowWiden {
			policy.Width = rule.SerialWidth()
		}
		if skip, stock := policy.SkipFrom(spec.Start-1, rule.MaxSerial(), true), fleet*leasesHeld*lease; skip < stock {
			findings = append(findings, Finding{
				Check: "skip", Verdict: Note, Fix: "widen its serial, shorten its lease, raise loss_skip, set on_loss: refuse, or use a ledger",
				Detail: fmt.Sprintf("after a loss rule %q skips at most %d serials, and %d processes can hold %d", rule.ID(), skip, fleet, stock),
			})
		}
	}
	return findings
}
