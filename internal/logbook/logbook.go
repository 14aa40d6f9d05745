// Package logbook is the storage under the record of versions, and under a
// ledger's copy of the stored rules: named logs that only grow, by compare-and-swap.
package logbook

import "context"

// Entry sets a key to a value. Neither is empty or holds a line feed.
type Entry struct{ Key, Value string }

// Log holds any number of logs, by name. One that was never written is empty.
// An implementation is safe for concurrent use, and reads only from the primary.
type Log interface {
	// Latest returns the last value of key, or "" if it has none. It takes one round trip.
	Latest(ctx context.Context, name, key string) (string, error)
	// Read returns up to limit entries, in order, passing over the first skip.
	Read(ctx context.Context, name string, skip int64, limit int) ([]Entry, error)
	// Append adds all of entries if the log holds just count, and otherwise none.
	// After an error it may have added them.
	Append(ctx context.Context, name string, count int64, entries []Entry) (added bool, err error)
}

// Keeper is a leaser or a ledger that has logs.
type Keeper interface {
	// Logs returns the log that holds the truth, and then any that hold a copy.
	Logs() []Log
}

// Of returns the logs of a leaser or a ledger, or nil if it keeps none.
func Of(keeper any) []Log {
	if k, ok := keeper.(Keeper); ok {
		return k.Logs()
	}
	return nil
}

// Most reads find little that is new. The rest stay well below any server's limit on arguments.
const firstPage, laterPages = 16, 1000

// Reader follows one log.
type Reader struct {
	Log  Log
	Name string
	// Count is how many entries have been read, and Last the last of them.
	Count int64
	Last  Entry
}

// CatchUp passes on the entries that are new. If the log has lost what was read
// before, it calls lost and starts from the top. What it has read outlasts an error.
func (r *Reader) CatchUp(ctx context.Context, lost func(), add func(Entry)) error {
	for pageSize := firstPage; ; pageSize = laterPages {
		page, err := r.Log.Read(ctx, r.Name, max(r.Count-1, 0), pageSize)
		if err != nil {
			return err
		}
		more := len(page) == pageSize
		if r.Count > 0 {
			if len(page) == 0 || page[0] != r.Last {
				r.Count = 0
				lost()
				continue
			}
			page = page[1:]
		}
		for _, entry := range page {
			add(entry)
		}
		r.passed(page)
		if !more {
			return nil
		}
	}
}

// Append adds entries, unless the log has changed since it was read.
func (r *Reader) Append(ctx context.Context, entries []Entry) (added bool, err error) {
	if len(entries) == 0 {
		return true, nil
	}
	added, err = r.Log.Append(ctx, r.Name, r.Count, entries)
	if !added || err != nil {
		return false, err
	}
	r.passed(entries)
	return true, nil
}

func (r *Reader) passed(entries []Entry) {
	if len(entries) > 0 {
		r.Count, r.Last = r.Count+int64(len(entries)), entries[len(entries)-1]
	}
}
