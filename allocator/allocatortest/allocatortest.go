// Package allocatortest gives a test a working allocator that needs no Redis,
// with a clock that the test moves.
package allocatortest

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// New returns an allocator for specs whose counters are in memory and start
// from 1. It logs to the test's output, and is closed when the test ends.
//
// The clock stands at noon UTC on 1 January 2025 until it is moved. So that a
// test prints the same everywhere, the default zone is UTC and the scramble
// secret is a fixed one. Pass a config's defaults to replace either.
func New(t testing.TB, specs map[string]rules.Spec, defaults ...rules.Defaults) (*allocator.Allocator, *Clock) {
	t.Helper()
	clock := &Clock{now: time.Date(2025, time.January, 1, 12, 0, 0, 0, time.UTC)}
	options := allocator.Options{Clock: clock.Now, Logger: slog.New(slog.NewTextHandler(t.Output(), nil))}
	if len(defaults) > 0 {
		options.Defaults = defaults[0]
	}
	options.Defaults.Zone = cmp.Or(options.Defaults.Zone, "UTC")
	if options.Defaults.ScrambleSecret.IsZero() {
		options.Defaults.ScrambleSecret = rules.NewSecret("a secret for tests, which everyone knows")
	}
	a, err := allocator.New(&leaser.Memory{}, specs, options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := a.Close(context.Background()); err != nil {
			t.Error(err)
		}
	})
	return a, clock
}

// Clock is the time that an allocator from [New] dates its numbers by. It is safe for concurrent use.
type Clock struct {
	mu  sync.Mutex // guards now
	now time.Time
}

// Now returns the time at which the clock stands.
func (c *Clock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Set moves the clock to t, which may be earlier.
func (c *Clock) Set(t time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = t
}

// Add moves the clock by d.
func (c *Clock) Add(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
}
