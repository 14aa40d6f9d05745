package ledger

import (
	"context"
	"fmt"

	"github.com/seqlease/seqlease/leaser"
)

// TakeIn is [Book.TakeIn] for the ledger that l claims in. A draw never looks
// at the counters' store, so it is refused while that may know more than the ledger.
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
	return book.TakeIn(ctx, tx, draw)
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
