package leaser

import "github.com/seqlease/seqlease/internal/logbook"

// Logs returns where the versions of rules are kept, for an allocator.
func (r *Redis) Logs() []logbook.Log {
	return []logbook.Log{logbook.Redis{Client: r.client, Witnessed: true}}
}
