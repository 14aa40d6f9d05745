package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

const (
	// maxAlike bounds the findings of one kind, since a store can hold thousands of rules.
	maxAlike = 20
	// A skip should clear the stock of this many processes, each of which holds up to two leases.
	fleet, leasesHeld = 10, 2
)

// examineRules returns the rules in force, and what is wrong with any rule.
func examineRules(ctx context.Context, sys *config.System) (inForce []*rules.Rule, findings []Finding) {
	inFile := sys.Config.Rules
	stored, unusable, err := sys.Store.Export(ctx)
	if err != nil {
		return nil, unread(err)
	}
	index, err := sys.Store.Index(ctx)
	if err != nil {
		return nil, unread(err)
	}
	for rule, isInForce := range index.All() {
		if isInForce {
			inForce = append(inForce, rule)
		}
	}
	count := len(stored) + len(unusable)
	var hidden []Finding
	for _, id := range slices.Sorted(maps.Keys(inFile)) {
		_, inBoth := stored[id]
		if inBoth || slices.ContainsFunc(unusable, func(e store.Entry) bool { return e.ID == id }) {
			hidden = append(hidden, Finding{Check: "rules", Verdict: Note, Detail: fmt.Sprintf("the config file hides the stored rule %q", id)})
			delete(stored, id)
		}
	}
	refused := map[string]bool{}
	broken := slices.Compact(slices.Concat(
		refusals(ctx, sys.Store, nil, refused, ""),
		refusals(ctx, sys.Store, maps.Clone(inFile), refused, "change the rule in the config file"),
		refusals(ctx, sys.Store, stored, refused, "change or delete the stored rule"),
		rivals(ctx, inForce, refused),
		unreadable(unusable),
	))
	if len(broken) == 0 {
		broken = []Finding{{Check: "rules", Verdict: OK, Detail: fmt.Sprintf("%d in the file and %d stored; none is broken or overlaps", len(inFile), count)}}
	}
	return inForce, slices.Concat(some(broken), some(hidden), some(warnings(ctx, inForce)), some(openVariables(inForce)))
}

// refusals finds the rules whose first number the record of versions would refuse. It takes them out of specs, and notes their ids.
func refusals(ctx context.Context, s *store.Store, specs map[string]rules.Spec, refused map[string]bool, fix string) (findings []Finding) {
	for len(findings) < maxAlike {
		err := s.Check(ctx, specs)
		if err == nil {
			break
		}
		if !errors.Is(err, rules.ErrInvalidRule) {
			return append(findings, unread(err)...)
		}
		if errors.Is(err, store.ErrBrokenRule) {
			// The rule that happened to be checked first is not to blame.
			fix, err = "restore a backup, or delete that stored rule with forget", cmp.Or(errors.Unwrap(err), err)
		}
		findings = append(findings, Finding{Check: "rules", Verdict: Risk, Detail: err.Error(), Fix: fix})
		clash, named := errors.AsType[*rules.OverlapError](err)
		if !named {
			break
		}
		refused[clash.Rule.ID()] = true
		delete(specs, clash.Rule.ID())
	}
	return findings
}

// rivals finds rules that clash though the record refuses neither, as when neither has issued yet.
func rivals(ctx context.Context, inForce []*rules.Rule, refused map[string]bool) (findings []Finding) {
	var earlier rules.Set
	for _, rule := range inForce {
		if refused[rule.ID()] || rule.Spec().AllowOverlap {
			continue
		}
		if err := earlier.Overlap(ctx, rule); errors.Is(err, rules.ErrInvalidRule) {
			findings = append(findings, Finding{Check: "rules", Verdict: Risk, Detail: err.Error(), Fix: "change one of them: the second to issue will be refused"})
		}
		earlier.Add(rule)
	}
	return findings
}

func unreadable(entries []store.Entry) (findings []Finding) {
	for _, entry := range entries {
		fix := fmt.Sprintf("replace or delete the stored rule %q with seqlease rules", entry.ID)
		if errors.Is(entry.Err, rules.ErrNoSecret) {
			fix = "set SEQLEASE_SCRAMBLE_SECRET or scramble_secret_file"
		}
		findings = append(findings, Finding{Check: "rules", Verdict: Risk, Detail: entry.Err.Error(), Fix: fix})
	}
	return findings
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
		// The default skip is 100 leases or more, unless that is over half of the serials.
		skip, stock := cmp.Or(spec.LossSkip, (rule.MaxSerial()-spec.Start+1)/2), fleet*leasesHeld*lease
		if skip < stock {
			findings = append(findings, Finding{
				Check: "skip", Verdict: Note, Fix: "widen its serial, shorten its lease, raise loss_skip, set on_loss: refuse, or use a ledger",
				Detail: fmt.Sprintf("after a loss rule %q skips at most %d serials, and %d processes can hold %d", rule.ID(), skip, fleet, stock),
			})
		}
	}
	return findings
}
