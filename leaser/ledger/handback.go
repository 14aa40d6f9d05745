package ledger

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/seqlease/seqlease/leaser"
)

// handBackWorkers is how many batches of tails are in flight at once.
const handBackWorkers = 4

// HandBack implements [leaser.Leaser]. The tail is on record as handed back
// even if it is not taken, because another process has leased above it.
func (l *Leaser) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	taken, err := l.HandBackAll(ctx, []leaser.Tail{{Key: key, Range: tail}})
	return taken[0], err
}

// HandBackAll implements [leaser.BatchHandBacker]. It starts no batch after the first error.
func (l *Leaser) HandBackAll(ctx context.Context, tails []leaser.Tail) ([]bool, error) {
	taken := make([]bool, len(tails))
	var workers sync.WaitGroup
	// A batch takes a turn, and gives it back with its error.
	turns := make(chan error, handBackWorkers)
	for range handBackWorkers {
		turns <- nil
	}
	var err error
	for at, batch := range batches(tails, func(t leaser.Tail) string { return t.Key }) {
		if err = <-turns; err != nil {
			break
		}
		workers.Go(func() {
			err := l.handBackDoubts(ctx, batch)
			if err == nil {
				err = l.handBack(ctx, batch, taken[at:])
			}
			turns <- err
		})
	}
	workers.Wait()
	for len(turns) > 0 {
		err = cmp.Or(err, <-turns)
	}
	return taken, err
}

// handBackDoubts clears the way for tails: a range in doubt lies above its key's.
func (l *Leaser) handBackDoubts(ctx context.Context, tails []leaser.Tail) (err error) {
	var confirmed []leaser.Tail
	for i := 0; i < len(tails) && err == nil; i++ {
		d, found := l.doubts.take(tails[i].Key)
		if !found {
			continue
		}
		if failure := l.confirm(ctx, d); failure == nil {
			confirmed = append(confirmed, leaser.Tail{Key: d.claim.Key, Range: d.unused})
		} else if !isRefusal(failure) {
			err = failure
		}
	}
	taken := make([]bool, len(confirmed))
	if err == nil {
		err = l.handBack(ctx, confirmed, taken)
	}
	for i, tail := range confirmed {
		if !taken[i] {
			l.Dropped(tail.Key, tail.Range)
		}
	}
	return err
}

// handBack offers one batch, and sets taken for each tail that will be leased again.
// The claims shrink first, because a counter below its floor would look like a loss.
func (l *Leaser) handBack(ctx context.Context, tails []leaser.Tail, taken []bool) error {
	offered := slices.DeleteFunc(slices.Clone(tails), func(t leaser.Tail) bool { return t.First < 1 || t.Last < t.First || t.Last > maxSerial })
	var err error
	for _, step := range []func(context.Context, []leaser.Tail) ([]bool, error){l.shrinkClaims, l.lowerCounters} {
		if len(offered) == 0 {
			break
		}
		var answers []bool
		answers, err = step(ctx, offered)
		offered = accepted(offered, answers)
	}
	for i, tail := range tails {
		if len(offered) > 0 && offered[0] == tail {
			taken[i], offered = true, offered[1:]
		}
	}
	return err
}

func accepted(tails []leaser.Tail, answers []bool) (kept []leaser.Tail) {
	for i, yes := range answers {
		if yes {
			kept = append(kept, tails[i])
		}
	}
	return kept
}

func (l *Leaser) shrinkClaims(ctx context.Context, tails []leaser.Tail) (lowered []bool, err error) {
	err = l.once(ctx, func(ctx context.Context) (err error) {
		lowered, err = l.book.HandBack(ctx, l.owner, tails)
		return err
	})
	if err != nil {
		return nil, err
	}
	return lowered, nil
}

func (l *Leaser) lowerCounters(ctx context.Context, tails []leaser.Tail) ([]bool, error) {
	all := slices.Repeat([]bool{true}, len(tails))
	if l.counters == nil || l.outage.resting() {
		return all, nil
	}
	taken, err := leaser.HandBackAll(ctx, l.counters, tails)
	if l.options.StandIn && errors.Is(err, leaser.ErrUnavailable) {
		return all, nil
	}
	return taken, err
}

// batches cuts items into runs that a [Ledger] takes in one call: at most
// MaxBatch, and no key twice. It yields each with the index of its first item.
func batches[T any](items []T, keyOf func(T) string) iter.Seq2[int, []T] {
	return func(yield func(int, []T) bool) {
		for first, end := 0, 0; first < len(items); first = end {
			for seen := map[string]bool{}; end < len(items) && len(seen) < MaxBatch && !seen[keyOf(items[end])]; end++ {
				seen[keyOf(items[end])] = true
			}
			if !yield(first, items[first:end]) {
				return
			}
		}
	}
}
