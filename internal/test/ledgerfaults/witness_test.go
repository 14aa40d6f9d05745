package ledgerfaults

import (
	"context"
	"errors"
	"strings"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/leaser/ledger"
)

// unrecorded counts the issued serials that the ledger shows as neither claimed nor closed. Nobody may be drawing.
func unrecorded(ctx context.Context, tally *harness.Tally, book ledger.Ledger) (count int, err error) {
	for key, serials := range tally.Serials() {
		count += len(serials)
		for query, more := (ledger.Query{Limit: ledger.MaxSpans}), true; more; more = query.After != 0 {
			page, err := ledger.Account(ctx, book, key, query)
			if err != nil {
				return 0, err
			}
			for _, span := range page.Spans {
				for serial := span.First; serial <= span.Last && (span.State == ledger.Claimed || span.State == ledger.Closed); serial++ {
					if serials[serial] {
						count--
					}
				}
			}
			query.After = page.Next
		}
	}
	return count, nil
}

// noFloor is a ledger that takes claims, but never tells how high they have gone.
type noFloor struct{ ledger.Ledger }

// Marks still answers for keys with a brace, which say that the ledger is in use.
func (n noFloor) Marks(ctx context.Context, keys []string) ([]ledger.Mark, error) {
	if strings.Contains(keys[0], "{") {
		return n.Ledger.Marks(ctx, keys)
	}
	return make([]ledger.Mark, len(keys)), nil
}

func (noFloor) Seal(context.Context, []ledger.Seal) error { return nil }

// noClaim is a ledger that tells the floor, but lets every range through.
type noClaim struct{ ledger.Ledger }

func (n noClaim) Claim(ctx context.Context, c ledger.Claim) error {
	err := n.Ledger.Claim(ctx, c)
	if errors.Is(err, ledger.ErrOverlap) {
		return n.Seal(ctx, []ledger.Seal{{Key: c.Key, UpTo: c.Last, ExpireAt: c.ExpireAt}})
	}
	return err
}

// A protocol is the whole of it, or has a part taken out.
type protocol func(ledger.Ledger) ledger.Ledger

func whole(book ledger.Ledger) ledger.Ledger        { return book }
func withoutFloor(book ledger.Ledger) ledger.Ledger { return noFloor{book} }
func withoutClaim(book ledger.Ledger) ledger.Ledger { return noClaim{book} }
