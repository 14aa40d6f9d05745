package ledgerfaults

import (
	"context"
	"errors"
	"sync"

	"github.com/seqlease/seqlease/leaser/ledger"
)

// A witness sees every number that is issued, by any process.
type witness struct {
	mu      sync.Mutex // guards the fields below
	serials map[string]map[int64]bool
	highest map[string]int64
	verdict verdict
}

type verdict struct{ issued, duplicates, outOfOrder int }

func newWitness() *witness {
	return &witness{serials: map[string]map[int64]bool{}, highest: map[string]int64{}}
}

// soFar returns the highest serial issued. An ordered call that begins now must get a higher one.
func (w *witness) soFar(key string) int64 {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.highest[key]
}

func (w *witness) saw(key string, serial, mustPass int64) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.serials[key] == nil {
		w.serials[key] = map[int64]bool{}
	}
	w.verdict.issued++
	if w.serials[key][serial] {
		w.verdict.duplicates++
	} else if serial <= mustPass {
		w.verdict.outOfOrder++
	}
	w.serials[key][serial], w.highest[key] = true, max(w.highest[key], serial)
}

func (w *witness) totals() verdict {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.verdict
}

// unrecorded counts the issued serials that the ledger shows as neither claimed nor closed. Nobody may be drawing.
func (w *witness) unrecorded(ctx context.Context, book ledger.Ledger) (count int, err error) {
	for key, serials := range w.serials {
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

func (noFloor) Marks(_ context.Context, keys []string) ([]ledger.Mark, error) {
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
