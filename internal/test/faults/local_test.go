//go:build faults

package faults

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A rangeTally holds serials as ranges, by key.
type rangeTally struct {
	mu     sync.Mutex
	ranges map[string][]leaser.Range
}

func (y *rangeTally) add(key string, r leaser.Range) {
	y.mu.Lock()
	defer y.mu.Unlock()
	if y.ranges == nil {
		y.ranges = map[string][]leaser.Range{}
	}
	y.ranges[key] = append(y.ranges[key], r)
}

// merged joins the ranges that touch. It fails the test if a serial is there twice.
func (y *rangeTally) merged(t *testing.T) map[string][]leaser.Range {
	t.Helper()
	all := map[string][]leaser.Range{}
	for key, ranges := range y.ranges {
		slices.SortFunc(ranges, func(a, b leaser.Range) int { return cmp.Compare(a.First, b.First) })
		joined := []leaser.Range{ranges[0]}
		for _, r := range ranges[1:] {
			last := &joined[len(joined)-1]
			require.Greater(t, r.First, last.Last, "a serial of %s is there twice", key)
			if r.First == last.Last+1 {
				last.Last = r.Last
			} else {
				joined = append(joined, r)
			}
		}
		all[key] = joined
	}
	return all
}

// A busyCaller draws as fast as it can until its allocator closes.
type busyCaller struct {
	key   atomic.Pointer[string] // of its latest number
	drawn atomic.Int64
}

func (c *busyCaller) run(ctx context.Context, t *testing.T, seq *allocator.Sequence, issue func(string, leaser.Range)) {
	const mostNumbers = 2_000_000_000
	var key string
	var run leaser.Range
	for c.drawn.Add(1) < mostNumbers && ctx.Err() == nil {
		n, err := seq.Take(ctx)
		if err == nil && n.Key() == key && n.Serial() == run.Last+1 {
			run.Last++
			continue
		}
		if key != "" {
			issue(key, run)
		}
		if err != nil {
			assert.ErrorIs(t, err, allocator.ErrClosed)
			return
		}
		if n.Key() == key {
			assert.Greater(t, n.Serial(), run.Last, "a handle's serials rise")
		}
		key, run = n.Key(), leaser.Range{First: n.Serial(), Last: n.Serial()}
		c.key.Store(new(key))
	}
}

// A test's own clock would turn the lock-free path off, so the day really ends, at the next full minute.
func TestLocalHandlesAccountForEverySerial(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), 4*time.Minute)
	server, midnight := redistest.Start(t), time.Now().UTC().Add(65*time.Second).Truncate(time.Minute)
	var issued rangeTally
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()

	type service struct {
		*config.System
		leased, spent rangeTally
	}
	services := []*service{{}, {}}
	for _, s := range services {
		cfg := config.Config{Redis: config.Redis{URL: server.URL()}, RulesRefresh: rules.Duration(100 * time.Millisecond), MaxWait: rules.Duration(time.Minute)}
		cfg.Logger, cfg.Lease = slog.New(slog.DiscardHandler), rules.Lease{Size: 20_000}
		cfg.OnEvent = func(e allocator.Event) {
			switch e.Kind {
			case allocator.EventLeased:
				s.leased.add(e.Key, e.Range)
			case allocator.EventDropped, allocator.EventHandedBack:
				s.spent.add(e.Key, e.Range)
			}
		}
		cfg.OnLoss = rules.LossSkip // so that the callers go on through a loss
		var err error
		s.System, err = cfg.Assemble(ctx)
		require.NoError(t, err)
		t.Cleanup(func() { _ = s.Close(context.Background()) })
	}
	spec := rules.Spec{Pattern: "SO{date:yyyyMMdd}{serial:12}", Zone: "UTC", DayStart: midnight.Format("15:04")}
	entry, err := services[0].Store.Create(ctx, "order", spec)
	require.NoError(t, err)
	rule, err := rules.Compile("order", spec, rules.Defaults{})
	require.NoError(t, err)
	newDay, err := rule.Stamp(midnight)
	require.NoError(t, err)

	<-time.After(time.Until(midnight.Add(-time.Second)))
	var callers []*busyCaller
	for _, s := range services {
		require.NoError(t, s.Allocator.RefreshRules(ctx))
		shared, err := s.Allocator.Sequence(ctx, "order")
		require.NoError(t, err)
		for _, seq := range []*allocator.Sequence{shared.Local(), shared.Local(), shared} {
			c := &busyCaller{}
			callers = append(callers, c)
			running.Go(func() {
				c.run(ctx, t, seq, func(key string, r leaser.Range) {
					issued.add(key, r)
					s.spent.add(key, r)
				})
			})
		}
	}
	awaitDrawingFrom := func(part string) {
		for _, c := range callers {
			redistest.Await(t, "a caller draws from "+part, func() bool { return c.key.Load() != nil && strings.Contains(*c.key.Load(), part) })
			mark := c.drawn.Load() + 50_000
			redistest.Await(t, "the caller has been through a lease", func() bool { return c.drawn.Load() > mark })
		}
	}
	awaitDrawingFrom(newDay.Counter().Key)
	server.Do("DEL", newDay.Counter().Key)
	awaitDrawingFrom(newDay.Counter().Key)
	spec.Pattern = "SX{date:yyyyMMdd}{serial:12}"
	_, err = services[0].Store.Update(ctx, "order", spec, entry.Revision)
	require.NoError(t, err)
	awaitDrawingFrom("SX")
	for _, s := range slices.Backward(services) {
		require.NoError(t, s.Close(ctx))
	}
	running.Wait()

	assert.Len(t, issued.merged(t), 3, "the old day, the new day and the edited rule")
	for _, s := range services {
		stats := s.Allocator.Stats()
		t.Logf("%d leased: %d issued, %d dropped, %d handed back; %d windows", stats.Leased, stats.Issued, stats.Wasted, stats.HandedBack, stats.Windows)
		assert.Positive(t, stats.Windows, "the lock-free path must be in use")
		assert.Equal(t, s.leased.merged(t), s.spent.merged(t), "each leased serial is issued, dropped or handed back, once")
	}
}
