// Package recipes holds a ready rule for each common job. The manual, the
// console and the embedded server all offer these, so they are kept once.
package recipes

import (
	"time"

	"github.com/seqlease/seqlease/rules"
)

// A Recipe is a rule for one job, with a number that it prints.
type Recipe struct {
	// ID is the rule's id.
	ID string `json:"id"`
	// Title names the job, and About says what the rule does.
	Title string     `json:"title"`
	About string     `json:"about"`
	Spec  rules.Spec `json:"spec"`
	// Sample is what the rule prints for Vars and Serial at [SampleTime], in UTC and with [SampleSecret].
	Vars   map[string]string `json:"vars,omitempty"`
	Serial int64             `json:"serial"`
	Sample string            `json:"sample"`
}

// SampleSecret keys the scrambled sample. It is public, so it hides nothing.
const SampleSecret = "a secret for samples only"

// SampleTime returns the moment of every sample.
func SampleTime() time.Time { return time.Date(2026, time.December, 25, 12, 0, 0, 0, time.UTC) }

// All returns the recipes, the most common first. No two can print the same number.
func All() []Recipe {
	return []Recipe{{
		ID: "order", Title: "Order", About: "The date and a serial that starts again each day.",
		Spec:   rules.Spec{Pattern: "SO{date:yyyyMMdd}{serial:6}"},
		Serial: 124, Sample: "SO20261225000124",
	}, {
		ID: "invoice", Title: "Invoice", About: "One series for each fiscal year, with no gaps. It needs a SQL ledger, and a reference with each draw.",
		Spec:   rules.Spec{Pattern: "INV/{fy:yy}-{fyend:yy}/{serial:5}", YearStart: 4, Gapless: true},
		Serial: 813, Sample: "INV/26-27/00813",
	}, {
		ID: "tenant", Title: "Per-tenant series", About: "Each tenant counts from 1, and its name is not printed.",
		Spec: rules.Spec{Pattern: "INV-{serial:4}", Scope: []string{"tenant"}},
		Vars: map[string]string{"tenant": "acme"}, Serial: 1, Sample: "INV-0001",
	}, {
		ID: "branch", Title: "Per-branch series", About: "A monthly series for each branch on a list.",
		Spec: rules.Spec{
			Pattern: "BR-{var:branch}-{date:yyMM}-{serial:4}",
			Vars:    map[string]rules.VarLimit{"branch": {Values: []string{"SH", "BJ"}}},
		},
		Vars: map[string]string{"branch": "SH"}, Serial: 7, Sample: "BR-SH-2612-0007",
	}, {
		ID: "payment", Title: "Payment reference", About: "An ISO 11649 creditor reference, whose check digits a bank verifies.",
		Spec:   rules.Spec{Pattern: "RF{check:rf}{serial:12}"},
		Serial: 539007547034, Sample: "RF18539007547034",
	}, {
		ID: "barcode", Title: "Barcode", About: "A GTIN-13: your GS1 company prefix, an item number and a check digit.",
		Spec:   rules.Spec{Pattern: "629104150{serial:3}{check:gs1}", Lease: rules.Lease{Size: 1}},
		Serial: 21, Sample: "6291041500213",
	}, {
		ID: "parcel", Title: "Parcel", About: "A UPU S10 tracking number: service, serial, check digit and country.",
		Spec:   rules.Spec{Pattern: "RB{serial:8}{check:s10}GB"},
		Serial: 12345678, Sample: "RB123456785GB",
	}, {
		ID: "code", Title: "Short code", About: "33 million codes in five characters, with no I, L, O or U to misread.",
		Spec:   rules.Spec{Pattern: "C-{serial:5:base32}"},
		Serial: 1234567, Sample: "C-15NM7",
	}, {
		ID: "hidden", Title: "Hidden volume", About: "Serials in a secret order, so that two numbers do not tell how many lie between.",
		Spec:   rules.Spec{Pattern: "W{date:yy}-{serial:8}", Scramble: true},
		Serial: 1, Sample: "W26-12335169",
	}, {
		ID: "east", Title: "Two regions: the first", About: "The lower half of one series, for a region with its own Redis.",
		Spec:   rules.Spec{Pattern: "PO{date:yy}{serial:6}", End: 499999},
		Serial: 1, Sample: "PO26000001",
	}, {
		ID: "west", Title: "Two regions: the second", About: "The upper half of that series, for the other region.",
		Spec:   rules.Spec{Pattern: "PO{date:yy}{serial:6}", Start: 500000, Key: "po-west"},
		Serial: 500000, Sample: "PO26500000",
	}, {
		ID: "ticket", Title: "No padding", About: "A serial with no leading zeros, which grows as it needs to.",
		Spec:   rules.Spec{Pattern: "T-{serial:1}", Overflow: rules.OverflowWiden},
		Serial: 42, Sample: "T-42",
	}, {
		ID: "receipt", Title: "Late-night receipt", About: "A business day that starts at 04:00, so a sale at 02:30 belongs to the day before.",
		Spec:   rules.Spec{Pattern: "R{date:yyMMdd}-{serial:4}", DayStart: "04:00"},
		Serial: 42, Sample: "R261225-0042",
	}}
}

// Specs returns the recipes' rules by id. It leaves out those that scramble
// unless the caller has a secret.
func Specs(withSecret bool) map[string]rules.Spec {
	specs := map[string]rules.Spec{}
	for _, recipe := range All() {
		if withSecret || !recipe.Spec.Scramble {
			specs[recipe.ID] = recipe.Spec
		}
	}
	return specs
}
