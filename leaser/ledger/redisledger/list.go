package redisledger

import (
	"context"
	"strings"

	"github.com/seqlease/seqlease/leaser/ledger"
)

// List implements [ledger.Lister]. The first revision stored only the hash of a
// key, so such a key is listed from its next claim or seal on.
func (l *Ledger) List(ctx context.Context, prefix, after string, limit int) (entries []ledger.Entry, err error) {
	for len(entries) < limit {
		_, keys, err := l.keysAfter(ctx, prefix, after, min(limit-len(entries), ledger.MaxBatch))
		if err != nil || len(keys) == 0 {
			return entries, err
		}
		found, err := l.entries(ctx, keys)
		if err != nil {
			return nil, err
		}
		for _, entry := range found {
			if entry.Known { // else it has been pruned
				entries = append(entries, entry)
			}
		}
		after = keys[len(keys)-1]
	}
	return entries, nil
}

// Count implements [ledger.Lister].
func (l *Ledger) Count(ctx context.Context, prefix string, atMost int) (int, error) {
	count, _, err := l.keysAfter(ctx, prefix, "", 1)
	return min(count, atMost), err
}

func (l *Ledger) keysAfter(ctx context.Context, prefix, after string, limit int) (count int, keys []string, err error) {
	low := "(" + after
	if prefix > after {
		low = "[" + prefix
	}
	values, err := l.run(ctx, listScript, low, above(prefix), itoa(int64(limit)))
	if err != nil {
		return 0, nil, err
	}
	return int(new(fields(values[0])).number()), values[1:], nil
}

// above returns the bound just above every key that begins with prefix.
func above(prefix string) string {
	for strings.HasSuffix(prefix, "\xff") {
		prefix = prefix[:len(prefix)-1]
	}
	if prefix == "" {
		return "+"
	}
	bound := []byte("(" + prefix)
	bound[len(bound)-1]++
	return string(bound)
}
