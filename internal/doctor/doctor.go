// Package doctor examines a set-up and says which faults it survives without repeating a number.
package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/rules"
)

// Verdict is the outcome of one check.
type Verdict string

// The verdicts.
const (
	OK      Verdict = "ok"
	Note    Verdict = "note"    // worth knowing, but no risk
	Unknown Verdict = "unknown" // the server will not tell
	Risk    Verdict = "risk"    // numbers can repeat, or leasing can fail
)

// Finding is the result of one check.
type Finding struct {
	Check string `json:"check"`
	// Server is the primary that the finding is about, or empty if it is about all.
	Server  string  `json:"server,omitempty"`
	Verdict Verdict `json:"verdict"`
	// Detail says what was found and what follows from it.
	Detail string `json:"detail"`
	// Fix names the setting to change, if there is one.
	Fix string `json:"fix,omitempty"`
}

// Options tells the doctor what the config cannot.
type Options struct {
	// HighWater says that every service sets the hook, even if cfg does not.
	HighWater bool
}

// Examine checks every primary, the ledger and the rules. It leases from one
// scratch key, which it removes. An error means that Redis cannot be reached, or that ctx ended.
func Examine(ctx context.Context, sys *config.System, options Options) ([]Finding, error) {
	servers, err := readServers(ctx, sys)
	if err != nil {
		return nil, err
	}
	cfg := sys.Config
	inForce, ruleFindings := examineRules(ctx, sys)
	narrow := narrowRules(inForce)
	c := cover{hook: options.HighWater || cfg.HighWater != nil, narrow: len(narrow) > 0, skips: sys.Admin.AlwaysSkips || slices.ContainsFunc(inForce, skips)}
	var ofLedger []Finding
	if sys.Ledger != nil {
		ofLedger = ledgerFindings(ctx, sys, servers)
		c.ledgerShared, c.ledgerAway = hasRisk(ofLedger, "ledger server"), hasRisk(ofLedger, "ledger")
		c.ledger, c.ledgerBehind = !c.ledgerShared, hasRisk(ofLedger, "ledger claims")
	}

	findings := []Finding{stop(ctx, sys)}
	for _, s := range servers {
		findings = append(findings, s.findings(c, cfg.Redis)...)
	}
	findings = append(findings, c.flush(), trialLease(ctx, sys), zone(cfg))
	if !c.ledger {
		findings = append(findings, some(narrow)...)
	}
	findings = append(findings, ofLedger...)
	if cfg.HighWater != nil {
		findings = append(findings, tryHook(ctx, sys, inForce)...)
	}
	findings = append(findings, ruleFindings...)
	if err := ctx.Err(); err != nil {
		return findings, fmt.Errorf("the checks were cut short; allow them more time, since they read every stored rule: %w", err)
	}
	return findings, nil
}

func skips(rule *rules.Rule) bool { return rule.Effective().OnLoss == rules.LossSkip }

func stop(ctx context.Context, sys *config.System) Finding {
	const check = "stop"
	d, err := sys.Admin.Diagnose(ctx)
	switch {
	case err != nil:
		return Finding{Check: check, Verdict: Risk, Detail: "the counters cannot be read: " + err.Error(), Fix: "do as that error says"}
	case d.Stopped && d.Register == string(counter.RegisterMissing):
		return Finding{Check: check, Verdict: Risk, Detail: d.Summary, Fix: "run seqlease init if this Redis is new, and otherwise seqlease recover"}
	case d.Stopped:
		return Finding{Check: check, Verdict: Risk, Detail: d.Summary, Fix: "run seqlease recover"}
	}
	return Finding{Check: check, Verdict: OK, Detail: "no counter is stopped"}
}

func hasRisk(findings []Finding, check string) bool {
	return slices.ContainsFunc(findings, func(f Finding) bool { return f.Check == check && f.Verdict == Risk })
}

func zone(cfg *config.Config) Finding {
	if cfg.Zone != "" {
		return Finding{Check: "zone", Verdict: OK, Detail: "dates are in " + cfg.Zone + ", unless a rule names its own zone"}
	}
	return Finding{
		Check: "zone", Verdict: Note, Fix: "set zone in the config file",
		Detail: "dates are in this host's zone, " + time.Now().Format("MST (-07:00)") + "; a host in another zone changes date at another time, though no number repeats",
	}
}
