// Package ledgertest checks that a [ledger.Ledger] keeps the promises of that interface.
package ledgertest

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

// Run initialises book and checks it, in subtests of t. The ledger must be
// empty and used by nothing else: the checks prune all that it holds.
func Run(t *testing.T, book ledger.Ledger) {
	t.Helper()
	if err := book.Init(checker{T: t}.Context()); err != nil {
		t.Fatalf("Init: %v", err)
	}
	for _, check := range []struct {
		name string
		run  func(checker)
	}{
		{"claims arrive in any order and never overlap", checker.overlaps},
		{"a claim sent again is one claim", checker.resends},
		{"keys are compared byte for byte", checker.keys},
		{"large numbers stay exact", checker.large},
		{"an expired period is refused", checker.expiry},
		{"a key keeps its fingerprint", checker.fingerprints},
		{"a hand-back cuts only its owner's claims", checker.handBacks},
		{"nothing closed is claimed or handed back", checker.seals},
		{"a full batch", checker.fullBatch},
		{"Init changes no record", checker.initAgain},
		{"of rival claims one wins", checker.rivals},
		{"a Lister pages in byte order", checker.listing},
		{"a Settler tells what its holders left", checker.settling},
		{"many hand-backs are read a page at a time", checker.manyHandBacks},
		{"random calls agree with the memory ledger", checker.agreesWithMemory},
		{"pruning folds old claims and forgets only expired keys", checker.pruning},
	} {
		t.Run(check.name, func(t *testing.T) { check.run(checker{t, book}) })
	}
}

// A checker runs one check.
type checker struct {
	*testing.T
	book ledger.Ledger
}

// Context has a long deadline, so that a ledger's own default does not fail a check on a loaded machine.
func (c checker) Context() context.Context {
	ctx, cancel := context.WithTimeout(c.T.Context(), 5*time.Minute)
	c.Cleanup(cancel)
	return ctx
}

const me = "me"

func claimOf(key string, first, last int64) ledger.Claim {
	return ledger.Claim{Key: key, Range: leaser.Range{First: first, Last: last}, ID: rand.Text(), Owner: me, Holder: "host:1", Rule: "rule"}
}

func tailOf(key string, first, last int64) leaser.Tail {
	return leaser.Tail{Key: key, Range: leaser.Range{First: first, Last: last}}
}

func (c checker) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// claims checks that a claim gets the error want, which may be nil.
func (c checker) claims(claim ledger.Claim, want error) {
	c.Helper()
	if err := c.book.Claim(c.Context(), claim); !errors.Is(err, want) {
		c.Fatalf("Claim(%.40q, %v) = %v; want %v", claim.Key, claim.Range, err, want)
	}
}

func (c checker) handsBack(owner string, tail leaser.Tail, want bool) {
	c.Helper()
	if lowered, err := c.book.HandBack(c.Context(), owner, []leaser.Tail{tail}); err != nil || !slices.Equal(lowered, []bool{want}) {
		c.Fatalf("HandBack(%q, %v) = %v, %v; want %t", owner, tail, lowered, err, want)
	}
}

func (c checker) seal(seals ...ledger.Seal) {
	c.Helper()
	c.must(c.book.Seal(c.Context(), seals))
}

func (c checker) mark(key string) ledger.Mark {
	c.Helper()
	marks, err := c.book.Marks(c.Context(), []string{key})
	c.must(err)
	return marks[0]
}

func (c checker) hasMark(key string, highest, closed int64) {
	c.Helper()
	if mark := c.mark(key); !mark.Known || mark.Highest != highest || mark.Closed != closed {
		c.Fatalf("the mark of %.40q is %+v; want the floor at %d and closed at %d", key, mark, highest, closed)
	}
}

func (c checker) records(key string) ledger.Records {
	c.Helper()
	records, err := c.book.Records(c.Context(), key, 0, 1000)
	c.must(err)
	return records
}
