package redisledger

import "github.com/seqlease/seqlease/internal/logbook"

// Logs returns where the versions of rules, and the edits of stored rules, are kept.
func (l *Ledger) Logs() []logbook.Log {
	return []logbook.Log{logbook.Redis{Client: l.client, Prefix: prefix + "log:"}}
}
