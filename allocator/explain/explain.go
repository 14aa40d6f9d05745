// Package explain says where a number came from: the rule that prints it, its
// parts, its counter, and with a ledger, who leased it and when.
//
// Of a leased number, the lease is all that can be known: whether its holder
// went on to issue it is in the holder's own records. Of a gapless one, the
// ledger knows the document too.
package explain

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// maxLookups bounds the counters read for a text that can be read in many ways.
const maxLookups = 10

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
	// HideSerials says of which rules the answer must give away no serial, as for
	// a caller who may not learn the order of a scramble. Nil hides none.
	HideSerials func(*rules.Rule) bool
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
	// Issue is nil unless the number is gapless, and was issued.
	Issue *Issue `json:"issue,omitempty"`
	// Void is nil unless the number was cancelled.
	Void *ledger.Void `json:"void,omitempty"`
}

// Lease is a range of serials, and the process that took it.
type Lease struct {
	First int64 `json:"first,omitempty"`
	Last  int64 `json:"last,omitempty"`
	// Holder is the process's host and pid.
	Holder string `json:"holder"`
	Rule   string `json:"rule"`
	// Time is by the ledger's clock.
	Time time.Time `json:"time"`
	// Open says that the holder has not closed, so the serials are not known to be used.
	Open bool `json:"open,omitempty"`
}

// Issue is the document that a gapless number was drawn for.
type Issue struct {
	Ref string `json:"ref,omitempty"`
	// Date is the document's business date, and Time is when it was numbered.
	Date string    `json:"date"`
	Time time.Time `json:"time"`
}

// Explain reads a number as it is written or, failing that, as people type it.
// If no rule prints it, the error wraps [rules.ErrInvalidNumber], and also
// [rules.ErrCheckDigits] if only those are wrong. Of several readings it explains
// the one that the records bear out best. While Redis or the ledger is away, it
// gives what the text says, with the status [Unknown].
func (e Explainer) Explain(ctx context.Context, number string, options Options) (Explanation, error) {
	if e.Store == nil {
		return Explanation{}, errors.New("the explainer has no rules; set its Store")
	}
	set, storeErr := e.Store.Index(ctx)
	if storeErr != nil && !errors.Is(storeErr, leaser.ErrUnavailable) {
		return Explanation{}, storeErr
	}
	candidates, err := finder{set, options}.find(number)
	if err != nil {
		return Explanation{}, cmp.Or(storeErr, err) // a stored rule may print it
	}
	t := tracer{Explainer: e, set: set}
	best, err := t.likeliest(ctx, candidates[:min(len(candidates), maxLookups)])
	if err != nil {
		return Explanation{}, err
	}
	x := best.explanation(time.Now(), options.HideSerials != nil && options.HideSerials(best.Rule))
	for _, c := range candidates {
		if id := c.Rule.ID(); id != x.Rule && c.Number == x.Number && !slices.Contains(x.OtherRules, id) {
			x.OtherRules = append(x.OtherRules, id)
		}
	}
	return x, nil
}

func (e evidence) explanation(now time.Time, hideSerials bool) Explanation {
	x := Explanation{
		Number: e.Number, Rule: e.Rule.ID(), Pattern: e.Rule.Effective().Pattern, Earlier: e.Earlier,
		Parts: e.Parsed, Key: e.Key, Counter: e.counter,
	}
	x.Status, x.Detail = e.verdict(now)
	if s := e.span; s != nil && s.Holder != "" && slices.Contains([]Status{Leased, Dropped, HandedBack, OtherRule, Voided}, x.Status) {
		x.Lease = &Lease{First: s.First, Last: s.Last, Holder: s.Holder, Rule: s.Rule, Time: s.Time, Open: s.Open}
	}
	if e.issue != nil && e.wentTo == "" {
		x.Issue = &Issue{Ref: e.issue.Ref, Date: e.issue.Date, Time: e.issue.Time}
	}
	if x.Status == Voided {
		x.Void = e.void
	}
	if hideSerials {
		x.hideSerials()
	}
	return x
}

func (x *Explanation) hideSerials() {
	x.Parts.Serial, x.Counter = 0, nil
	if x.Key != "" && x.Status != Voided {
		x.Detail = "Its rule is scrambled, so its serial and the grounds for its status are not shown."
	}
	if x.Lease != nil {
		x.Lease.First, x.Lease.Last = 0, 0
	}
	if x.Void != nil {
		x.Void.Serial = 0
	}
}
