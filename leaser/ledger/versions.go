package ledger

import (
	"slices"

	"github.com/seqlease/seqlease/internal/logbook"
)

// Logs returns where the versions of rules are kept, for an allocator: in the
// ledger if it has room for them, and beside the counters.
func (l *Leaser) Logs() []logbook.Log {
	return slices.Concat(logbook.Of(l.book), logbook.Of(l.counters))
}
