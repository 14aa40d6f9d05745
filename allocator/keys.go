package allocator

import (
	"math"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/seqlease/seqlease/rules"
)

// One search for a buffer to evict spares this many that are in use, and looks at this many in all.
const maxSecondChances, maxLooks = 8, 64

// keyTable holds the buffers and bounds their number. Its lock comes before a buffer's.
type keyTable struct {
	maxKeys int

	mu      sync.Mutex // makes a look-up and its insertion one step, and guards closed
	buffers *lru.Cache[bufferKey, *buffer]
	closed  bool
}

type bufferKey struct {
	series  *series
	counter string
}

func newKeyTable(maxKeys int) (*keyTable, error) {
	// The cache keeps the order; evictLocked chooses who leaves.
	buffers, err := lru.New[bufferKey, *buffer](math.MaxInt)
	return &keyTable{maxKeys: maxKeys, buffers: buffers}, err
}

// bufferFor returns the buffer that serves counter under rule.
func (t *keyTable) bufferFor(s *Sequence, rule *rules.Rule, counter rules.Counter) (*buffer, error) {
	key, terms := bufferKey{s.series, counter.Key}, termsOf(rule)
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.closed {
		return nil, ErrClosed
	}
	old, found := t.buffers.Get(key)
	if found && old.terms == terms && old.counter.End.Equal(counter.End) && old.counter.ExpireAt.Equal(counter.ExpireAt) {
		return old, nil
	}
	b := &buffer{series: s.series, counter: counter, terms: terms, vars: s.vars, rule: rule, lease: rule.Effective().Lease}
	if !found {
		t.evictLocked()
		if last := s.route.Load(); last != nil && last.buffer.counter.Key == counter.Key {
			old = last.buffer
		}
	}
	if old != nil {
		// The rule was edited, or a kept handle outlived an eviction. What the old buffer knew still holds.
		old.mu.Lock()
		old.endLocked(errRetired)
		b.floor, b.meter = old.floor, old.meter
		old.mu.Unlock()
	}
	t.buffers.Add(key, b)
	return b, nil
}

// evictLocked makes room for one buffer. Calls on a kept handle never pass
// through the cache, so a buffer that was touched gets a second chance. One
// with a lease in flight always stays, or its waiters might never be served.
func (t *keyTable) evictLocked() {
	for looks := 0; t.buffers.Len() >= t.maxKeys && looks < maxLooks; {
		key, b, _ := t.buffers.GetOldest()
		b.mu.Lock()
		stays := b.refill.running || b.touched && looks < maxSecondChances
		if b.touched = false; !stays {
			b.endLocked(errRetired)
		}
		b.mu.Unlock()
		if stays {
			t.buffers.Get(key)
			looks++
		} else {
			t.buffers.Remove(key)
		}
	}
}

func (t *keyTable) all() []*buffer { return t.buffers.Values() }

// close admits no more buffers, and returns the ones there are.
func (t *keyTable) close() []*buffer {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.closed = true
	return t.all()
}
