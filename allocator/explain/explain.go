// Package explain says where a number came from: the rule that prints it, its
// parts, its counter, and with a ledger, who leased it and when.
//
// A lease is all that can be known. Whether its holder went on to issue the
// number is in the holder's own records.
package explain

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

const (
	maxNumberBytes = 4 << 10
	// maxLookups bounds the counters read for a number that many rules print.
	maxLookups = 10
)

// Explainer explains numbers. It changes nothing, and is safe for concurrent use.
type Explainer struct {
	// Store has the rules: its own, its fixed ones, and their earlier versions. It is required.
	Store *store.Store
	// Counters reads the counters. Nil leaves them out.
	Counters leaser.Inspector
	// Ledger has the claims. Nil means that there is none.
	Ledger ledger.Ledger
}

// Options qualifies [Explainer.Explain]. The zero value tries every rule.
type Options struct {
	// Rule is the id of the only rule to try.
	Rule string
	// Scope gives the variables that choose a counter and are not printed.
	Scope []rules.Var
}

// Explanation is what is known of one number.
type Explanation struct {
	// Number is the text as the rule prints it.
	Number  string `json:"number"`
	Rule    string `json:"rule"`
	Pattern string `json:"pattern"`
	// Earlier says that the pattern is no longer the rule's, or that the rule is no longer in force.
	Earlier bool `json:"earlier_version,omitempty"`
	// OtherRules can print the number too.
	OtherRules []string     `json:"other_rules,omitempty"`
	Parts      rules.Parsed `json:"parts"`
	// Key is empty if the number does not name one counter.
	Key string `json:"key,omitempty"`
	// Counter is nil if Redis has none at Key.
	Counter *leaser.Counter `json:"counter,omitempty"`
	Status  Status          `json:"status"`
	// Detail gives the status and its grounds in a sentence.
	Detail string `json:"detail"`
	// Lease is nil unless a ledger has it on record.
	Lease *Lease `json:"lease,omitempty"`
}

// Lease is a range of serials, and the process that took it.
type Lease struct {
	First int64 `json:"first"`
	Last  int64 `json:"last"`
	// Holder is the process's host and pid.
	Holder string `json:"holder"`
	Rule   string `json:"rule"`
	// Time is by the ledger's clock.
	Time time.Time `json:"time"`
}

// Explain reads a number as it is written or, failing that, as people type it.
// Its error wraps [rules.ErrInvalidNumber] if no rule prints the number. Of several
// that do, it explains the first whose counter has reached it.
func (e Explainer) Explain(ctx context.Context, number string, options Options) (Explanation, error) {
	if e.Store == nil {
		return Explanation{}, errors.New("the explainer has no rules; set its Store")
	}
	if len(number) > maxNumberBytes {
		return Explanation{}, fmt.Errorf("%w: it is %d bytes long; give one number", rules.ErrInvalidNumber, len(number))
	}
	matches, err := e.find(ctx, number, options)
	if err != nil {
		return Explanation{}, err
	}
	var best Explanation
	for i, match := range matches[:min(len(matches), maxLookups)] {
		x, err := e.trace(ctx, match)
		if err != nil {
			return Explanation{}, err
		}
		if i == 0 || x.likelihood() > best.likelihood() {
			best = x
		}
	}
	for _, match := range matches {
		if id := match.Rule.ID(); id != best.Rule && !slices.Contains(best.OtherRules, id) {
			best.OtherRules = append(best.OtherRules, id)
		}
	}
	return best, nil
}

// likelihood ranks the explanations of one number. Rules that share a counter share its claims, which name one of them.
func (x Explanation) likelihood() int {
	switch {
	case x.Status == Leased && x.Lease.Rule == x.Rule:
		return 4
	case x.Status == Leased || x.Status == Passed:
		return 3
	case x.Status == HandedBack:
		return 2
	case x.Status == Unknown: // "never leased" must hold for every counter
		return 1
	}
	return 0
}

func (e Explainer) find(ctx context.Context, number string, options Options) ([]store.Match, error) {
	matches, err := e.read(ctx, number, options.Rule, rules.ReadOptions{Scope: options.Scope})
	if errors.Is(err, rules.ErrInvalidNumber) {
		return e.read(ctx, number, options.Rule, rules.ReadOptions{Scope: options.Scope, Loose: true})
	}
	return matches, err
}

func (e Explainer) read(ctx context.Context, number, id string, options rules.ReadOptions) ([]store.Match, error) {
	if id != "" {
		return e.Store.ReadBy(ctx, id, number, options)
	}
	matches, err := e.Store.Read(ctx, number, options)
	if err == nil && len(matches) == 0 {
		err = fmt.Errorf("%w %.80q: no rule prints it; check it for a slip, or name its rule to see where they differ", rules.ErrInvalidNumber, number)
	}
	return matches, err
}

// trace looks a match up in its counter and the ledger.
func (e Explainer) trace(ctx context.Context, match store.Match) (Explanation, error) {
	x := Explanation{
		Number: match.Number, Rule: match.Rule.ID(), Pattern: match.Rule.Spec().Pattern, Earlier: match.Earlier,
		Parts: match.Parsed, Key: match.Key,
	}
	if x.Key == "" {
		x.Status, x.Detail = Unknown, whyNoCounter(match.Rule)
		return x, nil
	}
	facts := evidence{serial: match.Serial, fingerprint: match.Rule.Fingerprint(), expireAt: match.Counter.ExpireAt}
	if e.Counters != nil {
		counter, err := e.Counters.Counter(ctx, x.Key)
		if facts.askedRedis = true; err == nil {
			facts.counter = &counter
		} else if !errors.Is(err, leaser.ErrNoCounter) {
			return x, err
		}
	}
	if e.Ledger != nil {
		span, err := ledger.Lookup(ctx, e.Ledger, x.Key, match.Serial)
		if err != nil {
			return x, err
		}
		facts.span = &span
	}
	x.Counter = facts.counter
	x.Status, x.Detail = facts.verdict(time.Now())
	if s := facts.span; s != nil && (x.Status == Leased || x.Status == HandedBack) {
		x.Lease = &Lease{First: s.First, Last: s.Last, Holder: s.Holder, Rule: s.Rule, Time: s.Time}
	}
	return x, nil
}

func whyNoCounter(rule *rules.Rule) string {
	switch {
	case rule.SerialWidth() == 0:
		return "The rule has no serial, so it has no counter."
	case rule.Spec().Scope != nil:
		return fmt.Sprintf("The number does not show its scope; give a value for %s.", strings.Join(rule.Spec().Scope, ", "))
	}
	return "The number does not show which counter it came from."
}
