package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// readTimeout bounds a caller's wait for a read.
const readTimeout = 6 * time.Second

var errWatcherClosed = errors.New("the rule watcher is closed")

// WatchOptions configures a [Watcher]. The zero value is ready to use.
type WatchOptions struct {
	// Refresh is how soon an edit is followed. Zero means 5 seconds; the least is 10 ms.
	// A bare HSET takes one Refresh for every 500 stored rules that the process uses.
	Refresh time.Duration
	// Logger gets a warning when a rule breaks, when one that is used is surely
	// a mistake, and when the hash cannot be read. Nil means slog.Default().
	Logger *slog.Logger
}

// Watcher serves the stored rules from memory, and is an allocator.RuleSource.
// It keeps the last good version of each through an outage, a broken or unsafe
// value, or the loss of the whole hash. It follows the rules that it has been asked for.
type Watcher struct {
	follower *follower // belongs to the goroutine that reads, but for its served rules
	refresh  time.Duration
	requests chan request

	ctx     context.Context
	stop    context.CancelFunc
	start   sync.Once
	running sync.WaitGroup
}

// A request asks for a read of one id, or of all that are followed.
type request struct {
	id   string
	all  bool
	done chan answer
}

type answer struct {
	rule *rules.Rule
	err  error
}

// Watch returns a watcher on the store.
func (s *Store) Watch(options WatchOptions) *Watcher {
	logger := cmp.Or(options.Logger, slog.Default()).With("rules_key", s.key)
	w := &Watcher{
		follower: &follower{store: s, logger: logger, followed: map[string]followed{}, misses: map[string]error{}},
		refresh:  max(cmp.Or(options.Refresh, 5*time.Second), 10*time.Millisecond),
		requests: make(chan request),
	}
	w.ctx, w.stop = context.WithCancel(context.Background())
	return w
}

// Rule returns the last good version of a stored rule.
func (w *Watcher) Rule(ctx context.Context, id string) (*rules.Rule, error) {
	if rule, ok := w.follower.served.Load(id); ok {
		return rule.(*rules.Rule), nil
	}
	return w.ask(ctx, request{id: id})
}

// Refresh reads the followed rules now.
func (w *Watcher) Refresh(ctx context.Context) error {
	_, err := w.ask(ctx, request{all: true})
	return err
}

// Close stops the watcher and waits for its goroutine.
func (w *Watcher) Close() {
	w.start.Do(func() {})
	w.stop()
	w.running.Wait()
}

// ask waits for a read. Only the watcher's goroutine reads, so one caller's timeout spoils nothing for another.
func (w *Watcher) ask(ctx context.Context, r request) (*rules.Rule, error) {
	w.start.Do(func() { w.running.Go(w.run) })
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	r.done = make(chan answer, 1)
	for requests := w.requests; ; requests = nil {
		select {
		case requests <- r:
		case a := <-r.done:
			return a.rule, a.err
		case <-w.ctx.Done():
			return nil, errWatcherClosed
		case <-ctx.Done():
			if errors.Is(ctx.Err(), context.Canceled) {
				return nil, ctx.Err()
			}
			return nil, fmt.Errorf("read the rules in %q: they are %w: %w", w.follower.store.key, leaser.ErrUnavailable, ctx.Err())
		}
	}
}

func (w *Watcher) run() {
	// The spare tenth is for the read itself.
	ticker := time.NewTicker(w.refresh * 9 / 10)
	defer ticker.Stop()
	for {
		select {
		case <-w.ctx.Done():
			return
		case <-ticker.C:
			_ = w.follower.refresh(w.ctx, false) // it logs what goes wrong
		case r := <-w.requests:
			w.answer(w.withWaiting(r))
		}
	}
}

func (w *Watcher) withWaiting(first request) []request {
	for requests := []request{first}; ; {
		select {
		case r := <-w.requests:
			requests = append(requests, r)
		default:
			return requests
		}
	}
}

// answer serves many requests with one read of each kind.
func (w *Watcher) answer(requests []request) {
	var firstUses []request
	var ids []string
	refresh := sync.OnceValue(func() error { return w.follower.refresh(w.ctx, true) })
	for _, r := range requests {
		if r.all {
			r.done <- answer{err: refresh()}
		} else {
			firstUses, ids = append(firstUses, r), append(ids, r.id)
		}
	}
	w.follower.begin(w.ctx, ids)
	for _, r := range firstUses {
		r.done <- w.follower.answerFor(r.id)
	}
}
