package ledger

import (
	"context"
	"sync"

	"github.com/seqlease/seqlease/leaser"
)

// maxDoubts bounds the memory of an outage. Beyond it a range in doubt is skipped.
const maxDoubts = 10_000

// A doubt is a claim that may or may not be on record. Sending it again, in
// place of leasing again, is what keeps an outage from burning serials.
type doubt struct {
	claim Claim
	// unused is the part of the claim that has not been granted.
	unused leaser.Range
	sent   bool
}

// doubts holds at most one doubt for each key. Whoever takes one owns its serials.
type doubts struct {
	mu    sync.Mutex // guards byKey
	byKey map[string]doubt
}

// keep returns the doubt that it has no room for, if any: the key's earlier one, or this.
func (d *doubts) keep(kept doubt) (lost doubt, isLost bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.byKey == nil {
		d.byKey = map[string]doubt{}
	}
	if lost, isLost = d.byKey[kept.claim.Key]; !isLost && len(d.byKey) >= maxDoubts {
		return kept, true
	}
	d.byKey[kept.claim.Key] = kept
	return lost, isLost
}

func (l *Leaser) keepDoubt(d doubt) {
	if lost, isLost := l.doubts.keep(d); isLost {
		l.Dropped(lost.claim.Key, lost.unused)
	}
}

func (d *doubts) take(key string) (doubt, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	taken, found := d.byKey[key]
	delete(d.byKey, key)
	return taken, found
}

// resume settles the key's doubt, if it has one, and grants from it if the request allows.
// The zero range and no error mean that the caller must lease.
func (l *Leaser) resume(ctx context.Context, req leaser.Request) (leaser.Range, error) {
	d, found := l.doubts.take(req.Key)
	if !found {
		return leaser.Range{}, nil
	}
	if err := l.confirm(ctx, d); isRefusal(err) {
		return leaser.Range{}, nil
	} else if err != nil {
		return leaser.Range{}, err
	}
	if !d.serves(req) {
		// If nobody has leased since, the same serials come straight back. A failure only skips them.
		if taken, _ := l.HandBack(ctx, req.Key, d.unused); !taken {
			l.Dropped(req.Key, d.unused)
		}
		return leaser.Range{}, nil
	}
	granted := leaser.Range{First: d.unused.First, Last: d.unused.First + min(req.Count, d.unused.Len()) - 1}
	if d.unused.First = granted.Last + 1; d.unused.Len() > 0 {
		l.keepDoubt(d)
	}
	return granted, nil
}

// serves is false for a caller that needs order: others may have issued higher serials since.
func (d doubt) serves(req leaser.Request) bool {
	return req.AnyOrder && req.Fingerprint == d.claim.Fingerprint && req.ExpireAt.Equal(d.claim.ExpireAt) &&
		d.unused.First > max(req.Floor, req.Start-1) && d.unused.Last <= req.Limit &&
		d.unused.Len() >= req.AtLeast
}
