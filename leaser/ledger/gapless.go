package ledger

import (
	"context"
	"fmt"
)

// TakeIn is [Book.TakeIn] for the ledger that l claims in.
func (l *Leaser) TakeIn(ctx context.Context, tx Tx, draw Draw) (Issue, error) {
	book, ok := l.book.(Book)
	if !ok {
		return Issue{}, fmt.Errorf("rule %q is gapless, and the ledger is not in a SQL database: %w", draw.Rule, ErrNoBook)
	}
	return book.TakeIn(ctx, tx, draw)
}
