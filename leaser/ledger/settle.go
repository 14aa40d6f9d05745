package ledger

import (
	"context"
	"fmt"
	"sync"

	"github.com/seqlease/seqlease/leaser"
)

// maxDrops bounds the memory of an outage. Beyond it the holder never counts as closed.
const maxDrops = 100_000

// drops holds the dropped ranges that the ledger has yet to hear of.
type drops struct {
	mu        sync.Mutex // guards the fields below
	waiting   []leaser.Tail
	forgotten bool // one was not kept
	sending   bool
	closed    bool
	sender    sync.WaitGroup
}

// Dropped notes that serials which l granted will never be issued, and tells a
// [Settler] so in the background. An allocator calls it.
func (l *Leaser) Dropped(key string, serials leaser.Range) {
	settler, ok := l.book.(Settler)
	if !ok {
		return
	}
	d := &l.drops
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.waiting) < maxDrops {
		d.waiting = append(d.waiting, leaser.Tail{Key: key, Range: serials})
	} else {
		d.forgotten = true
	}
	if !d.sending && !d.closed {
		d.sending = true
		d.sender.Go(func() { l.sendDrops(settler) })
	}
}

// sendDrops runs until none is waiting. After a fault the rest wait for the next drop, or for Close.
func (l *Leaser) sendDrops(settler Settler) {
	var err error
	for batch := l.drops.next(0, nil); len(batch) > 0; batch = l.drops.next(len(batch), err) {
		err = l.repeatable(context.Background(), func(ctx context.Context) error { return settler.Settle(ctx, l.owner, batch, false) })
	}
}

// next takes note of how a batch fared, and returns the one to send now. With none, sending has ended.
func (d *drops) next(sent int, err error) (batch []leaser.Tail) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err == nil {
		d.waiting = d.waiting[sent:]
	}
	if err == nil && !d.closed {
		batch = d.waiting[:min(len(d.waiting), MaxBatch)]
	}
	d.sending = len(batch) > 0
	return batch
}

// close ends the sending in the background, and returns what is left to send.
// It reports false if it was closed before, or has forgotten a drop.
func (d *drops) close() (unsent []leaser.Tail, whole bool) {
	d.mu.Lock()
	whole, d.closed = !d.closed && !d.forgotten, true
	d.mu.Unlock()
	d.sender.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.waiting, whole
}

// settle records that l's holder has closed, with the last of its drops. One timeout bounds it all.
func (l *Leaser) settle() error {
	for _, d := range l.doubts.takeAll() {
		l.Dropped(d.claim.Key, d.unused)
	}
	settler, ok := l.book.(Settler)
	unsent, whole := l.drops.close()
	if !ok || !whole || l.Stats().Claims == 0 {
		return nil
	}
	err := l.repeatable(context.Background(), func(ctx context.Context) error {
		for ; len(unsent) > MaxBatch; unsent = unsent[MaxBatch:] {
			if err := settler.Settle(ctx, l.owner, unsent[:MaxBatch], false); err != nil {
				return err
			}
		}
		return settler.Settle(ctx, l.owner, unsent, true)
	})
	if err != nil {
		return fmt.Errorf("the ledger was not told of this close, so an audit will take it for a crash: %w", err)
	}
	return nil
}

func (d *doubts) takeAll() map[string]doubt {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := d.byKey
	d.byKey = nil
	return all
}
