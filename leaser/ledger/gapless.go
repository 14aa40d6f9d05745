package ledger

import (
	"context"
	"errors"
	"fmt"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/leaser"
)

// TakeIn is [Book.TakeIn] for the ledger that l claims in. A draw does not lease
// from the counters' store, so it is refused while that may know more than the ledger.
func (l *Leaser) TakeIn(ctx context.Context, tx Tx, draw Draw) (Issue, error) {
	book, ok := l.book.(Book)
	if !ok {
		return Issue{}, fmt.Errorf("rule %q is gapless, and the ledger is not in a SQL database: %w", draw.Rule, ErrNoBook)
	}
	standing, err := l.standing(ctx)
	if err != nil {
		return Issue{}, err
	}
	if !standing.InUse {
		return Issue{}, fmt.Errorf("the ledger %w: a process without it could still issue the numbers of rule %q; "+
			"run seqlease init once every process has the ledger", leaser.ErrRejected, draw.Rule)
	}
	draw.SkipIfNew = standing.BirthFloor(draw.Begins)
	if draw.Spec.Key != "" && l.Counters() != nil {
		draw.CheckFirst = func(floor int64) error { return l.checkAdopted(ctx, draw.Key, floor) }
	}
	return book.TakeIn(ctx, tx, draw)
}

// checkAdopted refuses a key of a rule's own if another system has counted past the ledger's floor on it.
func (l *Leaser) checkAdopted(ctx context.Context, key string, floor int64) error {
	stored, err := l.Counters().Counter(ctx, key)
	switch {
	case errors.Is(err, counter.ErrNone):
		return nil
	case err != nil:
		return fmt.Errorf("the first gapless number of %q must look for another system's counter in Redis: %w", key, err)
	case stored.Value > floor:
		return fmt.Errorf("the ledger %w: Redis has %q at %d, and the ledger at %d; stop whatever else counts on that key, and run seqlease init",
			leaser.ErrRejected, key, stored.Value, floor)
	}
	return nil
}

// CanTakeIn reports whether a gapless draw could be made now.
func (l *Leaser) CanTakeIn(ctx context.Context) bool {
	_, isBook := l.book.(Book)
	_, err := l.mark(ctx, probeKey)
	if !isBook || err != nil {
		return false
	}
	standing, err := l.standing(ctx)
	return err == nil && standing.InUse
}
