package ledgertest

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

func (c checker) overlaps() {
	const key = "overlaps"
	if mark := c.mark(key); mark != (ledger.Mark{}) {
		c.Fatalf("the mark of a new key is %+v; want none", mark)
	}
	c.claims(claimOf(key, 21, 30), nil)
	c.claims(claimOf(key, 1, 10), nil)
	for _, r := range [][2]int64{{21, 30}, {10, 11}, {20, 21}, {30, 40}, {25, 25}, {11, 99}, {1, 1}} {
		c.claims(claimOf(key, r[0], r[1]), ledger.ErrOverlap)
	}
	c.hasMark(key, 30, 0)
	c.claims(claimOf(key, 11, 20), nil)
	c.hasMark(key, 30, 0)
}

func (c checker) resends() {
	const key = "resends"
	claim := claimOf(key, 1, 10)
	claim.Holder, claim.Rule = `主机 '"\; --:7`, "invoice 📦"
	c.claims(claim, nil)
	c.claims(claim, nil)
	c.seal(ledger.Seal{Key: key, UpTo: 10})
	c.claims(claim, nil)
	got := c.records(key).Claims
	if len(got) != 1 || got[0].Holder != claim.Holder || got[0].Rule != claim.Rule || time.Since(got[0].Time).Abs() > 10*time.Minute {
		c.Fatalf("the claims are %+v; want one of %q for %q, made just now", got, claim.Holder, claim.Rule)
	}

	// A copy that was held up on its way must not undo a hand-back.
	late := claimOf(key, 11, 20)
	c.claims(late, nil)
	c.handsBack(me, tailOf(key, 11, 20), true)
	c.claims(late, nil)
	c.hasMark(key, 10, 10)
}

func (c checker) keys() {
	long := strings.Repeat("long", 20_000)
	keys := []string{"e", "E", "é", "e\u0301", "e ", "e\x00", "\xff", "\xfe", "e'; --", `e\`, "?", long + "a", long + "b"}
	for i, key := range keys {
		c.claims(claimOf(key, 1, int64(i+1)), nil)
	}
	marks, err := c.book.Marks(c.Context(), keys)
	c.must(err)
	for i, key := range keys {
		if marks[i].Highest != int64(i+1) {
			c.Fatalf("the floor of %.40q is %d; want %d", key, marks[i].Highest, i+1)
		}
	}
}

func (c checker) large() {
	const key, top = "large", 999_999_999_999_999
	c.claims(claimOf(key, 1, 1e8), nil)
	c.claims(claimOf(key, top-2, top), nil)
	c.claims(claimOf(key, top-3, top-3), nil)
	c.claims(claimOf(key, top, top), ledger.ErrOverlap)
	c.handsBack(me, tailOf(key, top, top), true)
	c.seal(ledger.Seal{Key: key, UpTo: 1e14 + 1})
	c.hasMark(key, top-1, 1e14+1)
}

func (c checker) expiry() {
	claim := claimOf("expiry", 1, 10)
	claim.ExpireAt = time.Now().Add(-10 * time.Minute)
	c.claims(claim, leaser.ErrPeriodExpired)
	if c.mark(claim.Key).Known {
		c.Fatal("a refused claim left a mark")
	}
	claim.ExpireAt = time.Now().Add(10 * time.Minute)
	c.claims(claim, nil)
}

func (c checker) fingerprints() {
	printed := func(key string, first int64, fingerprint string) ledger.Claim {
		claim := claimOf(key, first, first+9)
		claim.Fingerprint = fingerprint
		return claim
	}
	c.claims(printed("marked", 1, "base32"), nil)
	c.seal(ledger.Seal{Key: "marked", UpTo: 5}, ledger.Seal{Key: "adopted", UpTo: 5})
	c.claims(printed("marked", 11, ""), leaser.ErrWrongFingerprint)
	c.claims(printed("marked", 11, "BASE32"), leaser.ErrWrongFingerprint)
	c.claims(printed("marked", 11, "base32"), nil)
	c.claims(printed("adopted", 11, "base32"), leaser.ErrWrongFingerprint)

	c.seal(ledger.Seal{Key: "advanced", UpTo: 5, Fingerprint: ledger.AnyFingerprint})
	c.claims(printed("unused", 1, ""), nil)
	c.handsBack(me, tailOf("unused", 1, 10), true)
	for _, key := range []string{"advanced", "unused"} {
		c.claims(printed(key, 11, "base36"), nil)
		c.claims(printed(key, 21, ""), leaser.ErrWrongFingerprint)
	}
}

func (c checker) handBacks() {
	const key = "hand-backs"
	c.claims(claimOf(key, 1, 10), nil)
	c.claims(claimOf(key, 11, 20), nil)
	c.handsBack("another", tailOf(key, 8, 20), false)
	c.handsBack(me, tailOf(key, 12, 19), false)
	c.handsBack(me, tailOf("unknown", 1, 1), false)
	c.hasMark(key, 20, 0)

	c.handsBack(me, tailOf(key, 8, 20), true)
	c.hasMark(key, 7, 0)
	c.claims(claimOf(key, 7, 8), ledger.ErrOverlap)
	c.claims(claimOf(key, 8, 15), nil)

	c.handsBack(me, tailOf(key, 5, 7), false)
	c.hasMark(key, 15, 0)
	if records := c.records(key); len(records.Claims) != 2 || records.Claims[0].Kept != 4 || len(records.HandedBack) != 2 {
		c.Fatalf("the records are %+v; want 1 to 4 and 8 to 15 kept, and two claims that handed back", records)
	}
}

func (c checker) seals() {
	const key = "seals"
	c.seal(ledger.Seal{Key: key, UpTo: 100})
	c.seal(ledger.Seal{Key: key, UpTo: 50})
	c.hasMark(key, 100, 100)
	c.claims(claimOf(key, 100, 110), ledger.ErrOverlap)
	c.claims(claimOf(key, 101, 110), nil)
	c.seal(ledger.Seal{Key: key, UpTo: 105})
	c.handsBack(me, tailOf(key, 105, 110), false)
	c.hasMark(key, 110, 105)
	c.handsBack(me, tailOf(key, 106, 110), true)
	c.hasMark(key, 105, 105)
}

func (c checker) fullBatch() {
	var keys []string
	var seals []ledger.Seal
	var tails []leaser.Tail
	for i := range int64(ledger.MaxBatch) {
		key := fmt.Sprint("batch", i)
		keys, seals, tails = append(keys, key), append(seals, ledger.Seal{Key: key, UpTo: i + 1}), append(tails, tailOf(key, 500+i, 999))
	}
	c.seal(seals...)
	for i := 0; i < len(keys); i += 10 {
		c.claims(claimOf(keys[i], 400, 999), nil)
	}
	lowered, err := c.book.HandBack(c.Context(), me, tails)
	c.must(err)
	marks, err := c.book.Marks(c.Context(), keys)
	c.must(err)
	for i, mark := range marks {
		claimed, want := i%10 == 0, seals[i].UpTo
		if claimed {
			want = tails[i].First - 1
		}
		if lowered[i] != claimed || mark.Highest != want {
			c.Fatalf("%s: lowered is %t and the floor %d; want %t and %d", keys[i], lowered[i], mark.Highest, claimed, want)
		}
	}
}

func (c checker) initAgain() {
	c.claims(claimOf("init", 1, 10), nil)
	c.must(c.book.Init(c.Context()))
	c.claims(claimOf("init", 1, 10), ledger.ErrOverlap)
}

// rivals races on a key that is new, above its claims, and in a hole below them.
func (c checker) rivals() {
	for round := range 12 {
		key, first := fmt.Sprint("rivals", round/3), []int64{1, 201, 101}[round%3]
		errs := make([]error, 6)
		var racing sync.WaitGroup
		for i := range errs {
			racing.Go(func() { errs[i] = c.book.Claim(c.Context(), claimOf(key, first+int64(i), first+10+int64(i))) })
		}
		racing.Wait()
		if others := slices.DeleteFunc(errs, func(err error) bool { return errors.Is(err, ledger.ErrOverlap) }); len(others) != 1 || others[0] != nil {
			c.Fatalf("beside those that overlapped, the claims gave %v; want one success", others)
		}
	}
}

func (c checker) pruning() {
	const key = "pruning"
	ago := func(d time.Duration) time.Time { return time.Now().Add(-d) }
	c.seal(ledger.Seal{Key: "long gone", UpTo: 5, ExpireAt: ago(2 * time.Hour)}, ledger.Seal{Key: "just gone", UpTo: 5, ExpireAt: ago(30 * time.Minute)},
		ledger.Seal{Key: "extended", UpTo: 5, ExpireAt: ago(2 * time.Hour)}, ledger.Seal{Key: "for ever", UpTo: 5})
	c.seal(ledger.Seal{Key: "extended", UpTo: 5, ExpireAt: ago(-time.Hour)}, ledger.Seal{Key: "for ever", UpTo: 5, ExpireAt: ago(2 * time.Hour)})
	for i := range int64(ledger.MaxBatch + 2) {
		c.claims(claimOf(key, 10*i+1, 10*i+10), nil)
	}
	const kept = 10*ledger.MaxBatch + 5
	c.handsBack(me, tailOf(key, kept+1, kept+15), true)

	if removed, err := c.book.Prune(c.Context(), time.Hour); err != nil || removed != 1 || c.mark("long gone").Known {
		c.Fatalf("Prune = %d, %v; want only the key that expired two hours ago to go", removed, err)
	}
	c.hasMark("just gone", 5, 5)
	c.hasMark(key, kept, 0)

	for deadline := time.Now().Add(time.Minute); c.mark("just gone").Known || len(c.records(key).HandedBack)+len(c.records("settling").Dropped) > 0; {
		if removed, err := c.book.Prune(c.Context(), 0); err != nil || removed > ledger.MaxBatch || time.Now().After(deadline) {
			c.Fatalf("Prune = %d, %v; want batches of at most %d, until all is folded", removed, err, ledger.MaxBatch)
		}
	}
	if claims := c.records(key).Claims; len(claims) > 0 {
		c.Fatalf("%d claims are left; want none", len(claims))
	}
	c.hasMark(key, kept, kept)
	c.hasMark("extended", 5, 5)
	c.hasMark("for ever", 5, 5)
	c.claims(claimOf(key, 1, 1), ledger.ErrOverlap)
	c.claims(claimOf(key, kept+1, kept+1), nil)
}
