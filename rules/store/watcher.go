package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const (
	// missGap is the least time between two reads caused by calls for unusable ids.
	missGap = time.Second
	// readTimeout bounds one read of the hash, retries included.
	readTimeout = 5 * time.Second
)

var errWatcherClosed = errors.New("the rule watcher is closed")

// WatchOptions configures a [Watcher]. The zero value is ready to use.
type WatchOptions struct {
	// Refresh is how soon an edit is followed. Zero means 5 seconds; the least is 10 ms.
	Refresh time.Duration
	// Logger gets a warning when a rule breaks or the hash cannot be read. Nil means slog.Default().
	Logger *slog.Logger
}

// Watcher serves the stored rules from memory, and is an allocator.RuleSource.
// It keeps the last good version of each through an outage, a broken or unsafe
// value, or the loss of the whole hash. It does nothing until a rule is asked for.
type Watcher struct {
	store   *Store
	options WatchOptions
	view    atomic.Pointer[view]

	requests chan request
	start    sync.Once
	ctx      context.Context
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// A request asks for a read that begins after since.
type request struct {
	since time.Time
	done  chan struct{}
}

// Watch returns a watcher on the store.
func (s *Store) Watch(options WatchOptions) *Watcher {
	options.Refresh = max(cmp.Or(options.Refresh, 5*time.Second), 10*time.Millisecond)
	options.Logger = cmp.Or(options.Logger, slog.Default()).With("rules_key", s.key)
	w := &Watcher{store: s, options: options, requests: make(chan request)}
	w.ctx, w.stop = context.WithCancel(context.Background())
	w.view.Store(&view{})
	return w
}

// Rule returns the last good version of a stored rule.
func (w *Watcher) Rule(ctx context.Context, id string) (*rules.Rule, error) {
	if entry, ok := w.view.Load().inUse[id]; ok {
		return entry.Rule, nil
	}
	v, err := w.readSince(ctx, time.Now().Add(-missGap))
	if err != nil {
		return nil, err
	}
	if entry, ok := v.inUse[id]; ok {
		return entry.Rule, nil
	}
	return nil, cmp.Or(v.problems[id], v.readErr, unknown(id))
}

// Refresh reads the hash now.
func (w *Watcher) Refresh(ctx context.Context) error {
	v, err := w.readSince(ctx, time.Now())
	if err != nil {
		return err
	}
	return v.readErr
}

// Close stops the watcher and waits for its goroutine.
func (w *Watcher) Close() {
	w.start.Do(func() {})
	w.stop()
	w.running.Wait()
}

func (w *Watcher) readSince(ctx context.Context, since time.Time) (*view, error) {
	if v := w.view.Load(); v.readAt.After(since) {
		return v, nil
	}
	w.start.Do(func() { w.running.Go(w.run) })
	// Only the watcher's goroutine reads, so one caller's timeout spoils nothing for another.
	ctx, cancel := context.WithTimeout(ctx, readTimeout+missGap)
	defer cancel()
	r := request{since: since, done: make(chan struct{})}
	for requests := w.requests; ; requests = nil {
		select {
		case requests <- r:
		case <-r.done:
			return w.view.Load(), nil
		case <-w.ctx.Done():
			return nil, errWatcherClosed
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, ctx.Err()
			}
			return nil, w.store.readError(fmt.Errorf("%w: %w", leaser.ErrUnavailable, ctx.Err()))
		}
	}
}

func (w *Watcher) run() {
	// The spare tenth is for the read itself.
	ticker := time.NewTicker(w.options.Refresh * 9 / 10)
	defer ticker.Stop()
	for {
		select {
		case <-w.ctx.Done():
			return
		case <-ticker.C:
			w.read()
		case r := <-w.requests:
			if !w.view.Load().readAt.After(r.since) {
				w.read()
			}
			close(r.done)
		}
	}
}

func (w *Watcher) read() {
	ctx, cancel := context.WithTimeout(w.ctx, readTimeout)
	defer cancel()
	old, began := w.view.Load(), time.Now()
	unchanged := func(snap snapshot) bool { return snap.edits == old.edits && maps.Equal(snap.values, old.values) }
	snap, err := w.store.read(ctx, unchanged)

	next := *old
	if err == nil && !unchanged(snap) {
		next = w.follow(old, snap)
	}
	if err != nil && old.readErr == nil && len(old.inUse) > 0 && w.ctx.Err() == nil {
		w.options.Logger.Warn("cannot read the stored rules; keeping the last good ones", "error", err)
	}
	next.readAt, next.readErr = began, err
	w.view.Store(&next)
}
