package ledgertest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

func (c checker) listing() {
	lister, ok := c.book.(ledger.Lister)
	if !ok {
		c.Skip("the ledger is no Lister")
	}
	long := "list:" + strings.Repeat("long", 1000)
	keys := []string{"list:", "list:%", "list:A", "list:_", "list:a", "list:a\x00", "list:a ", "list:ab", long, "list:é", "list:\xff", "list:\xff\xff"}
	expiry := time.Now().Add(time.Hour).Truncate(time.Second)
	for i, key := range slices.Backward(keys[1:]) {
		c.seal(ledger.Seal{Key: key, UpTo: int64(i + 2), ExpireAt: expiry})
	}
	c.claims(claimOf(keys[0], 1, 1), nil)
	c.seal(ledger.Seal{Key: "list", UpTo: 1}, ledger.Seal{Key: "list;", UpTo: 1}, ledger.Seal{Key: "list:{own}", UpTo: 1})

	for _, prefix := range []string{"list:", "list:a", "list:%", "list:\xff", "list:none", long, long + "er"} {
		want := slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !strings.HasPrefix(key, prefix) })
		var got []string
		for after, limit := "", 2; len(got) <= len(want); after = got[len(got)-1] {
			page, err := lister.List(c.Context(), prefix, after, limit)
			c.must(err)
			for _, entry := range page {
				got = append(got, entry.Key)
				if entry.Mark != c.mark(entry.Key) || entry.ExpireAt.IsZero() != (entry.Key == keys[0]) || entry.Key != keys[0] && !entry.ExpireAt.Equal(expiry) {
					c.Fatalf("%.40q is listed with %+v, until %v", entry.Key, entry.Mark, entry.ExpireAt)
				}
			}
			if len(page) != limit {
				break
			}
		}
		count, err := lister.Count(c.Context(), prefix, 5)
		c.must(err)
		if !slices.Equal(got, want) || count != min(len(want), 5) {
			c.Fatalf("under %.40q, the keys are %.40q, counted as %d; want %.40q, counted up to 5", prefix, got, count, want)
		}
	}
}

func (c checker) settling() {
	settler, ok := c.book.(ledger.Settler)
	if !ok {
		c.Skip("the ledger is no Settler")
	}
	const key = "settling"
	for i, owner := range []string{"closes", "closes", "dies", "dies"} {
		claim := claimOf(key, int64(10*i+1), int64(10*i+10))
		claim.Owner = owner
		c.claims(claim, nil)
	}
	c.handsBack("dies", tailOf(key, 36, 40), true)
	c.must(settler.Settle(c.Context(), "closes", []leaser.Tail{tailOf(key, 3, 4)}, false))
	c.hasSpans(key, "1-2 claimed open, 3-4 dropped, 5-10 claimed open, 11-20 claimed open, 21-30 claimed open, 31-35 claimed, 36-40 handed_back")
	for range 2 {
		c.must(settler.Settle(c.Context(), "closes", []leaser.Tail{tailOf(key, 8, 20), tailOf(key, 25, 26)}, true))
	}
	c.hasSpans(key, "1-2 claimed, 3-4 dropped, 5-7 claimed, 8-10 dropped, 11-20 dropped, 21-30 claimed open, 31-35 claimed, 36-40 handed_back")
	c.claims(claimOf(key, 3, 4), ledger.ErrOverlap)
}

// manyHandBacks makes more hand-backs than one reading holds, with no claim between them.
func (c checker) manyHandBacks() {
	const key, count = "many hand-backs", ledger.MaxBatch + 2
	var want []string
	for i := range int64(count) {
		c.claims(claimOf(key, 2*i+1, 2*i+2), nil)
		want = append(want, fmt.Sprintf("%d-%d handed_back", 2*i+1, 2*i+2))
	}
	c.handsBack(me, tailOf(key, 1, 2*count), true)
	c.hasSpans(key, strings.Join(want, ", "))
}

func (c checker) hasSpans(key, want string) {
	c.Helper()
	statement, err := ledger.Account(c.Context(), c.book, key, ledger.Query{Limit: ledger.MaxSpans})
	c.must(err)
	var spans []string
	for _, span := range statement.Spans {
		text := fmt.Sprintf("%d-%d %s", span.First, span.Last, span.State)
		if span.Open {
			text += " open"
		}
		spans = append(spans, text)
	}
	if got := strings.Join(spans, ", "); got != want {
		c.Fatalf("the spans are\n%s; want\n%s", got, want)
	}
}
