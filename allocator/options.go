package allocator

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/seqlease/seqlease/rules"
)

// Options configures an [Allocator]. The zero value is ready to use.
type Options struct {
	// Defaults fills in what the rules given to [New] leave unset.
	Defaults rules.Defaults
	// Source supplies the rules that were not given to [New]. Nil means that there are no others.
	Source RuleSource
	// MaxKeys is how many counters hold stock at once. Any other leases for each
	// call, until it proves busier than one of them and takes its place. The
	// floors of 20 times as many counters are remembered, and of at least
	// 100,000. Zero means 10,000.
	MaxKeys int
	// MaxWait bounds a wait for a lease when the caller's context has no
	// deadline. A lease itself gets as long, and at least 10 seconds. In an
	// outage at most 100,000 calls wait, and more fail at once. Zero means 5 seconds.
	MaxWait time.Duration
	// ExactClock reads the clock on every call. Without it, a process that is
	// frozen in mid-burst can issue a few more numbers of the old period.
	ExactClock bool
	// Clock tells the date and time, so that a test can cross midnight. It
	// implies ExactClock. Timeouts keep to real time, and a counter of a period
	// that is past by real time is kept as if it were not, so do not set it in
	// production. Nil means time.Now.
	Clock func() time.Time
	// HighWater returns the highest serial of a counter that the application
	// has on record, or 0. It lets a new process see that Redis has forgotten
	// the counter altogether. It is asked before the first lease of each key
	// and again at every sign of loss, from any goroutine, and must honour ctx.
	// While it fails, nothing is leased.
	HighWater func(ctx context.Context, query HighWaterQuery) (int64, error)
	// OnEvent is told what happens to each range. It is called from any
	// goroutine, never under a lock, and before a leased range is served. So it
	// should be quick, and must not draw a number or call Close.
	OnEvent func(Event)
	// Logger gets losses, failed leases and counters that are filling up, and at
	// debug level every event. Nil means slog.Default().
	Logger *slog.Logger
	// AfterClose runs at the end of [Allocator.Close], to release the leaser and the source.
	AfterClose func() error
}

// HighWaterQuery names the counter that [Options.HighWater] is asked about.
type HighWaterQuery struct {
	rules.Counter
	// Rule and Vars are those of the first call that needed the counter. If
	// other rules or values share its key, the answer must cover them too.
	Rule string
	Vars []rules.Var
}

// RuleSource supplies rules that can change while an allocator runs.
type RuleSource interface {
	// Rule is called often, so it must answer from memory once it is warm, and
	// return the same pointer until the rule changes. It must not return a rule
	// that overlaps another or its own earlier version. For an id that it does
	// not know, it returns an error that wraps ErrUnknownRule.
	Rule(ctx context.Context, id string) (*rules.Rule, error)
	// Refresh catches up with every edit made before the call.
	Refresh(ctx context.Context) error
}

func (o Options) complete() (Options, error) {
	if o.MaxKeys < 0 {
		return o, errors.New("max_keys: it is negative; use 1 or more")
	}
	if o.MaxWait < 0 {
		return o, errors.New("max_wait: it is negative; use a duration such as 5s")
	}
	o.MaxKeys, o.MaxWait, o.Logger = cmp.Or(o.MaxKeys, 10_000), cmp.Or(o.MaxWait, 5*time.Second), cmp.Or(o.Logger, slog.Default())
	o.ExactClock = o.ExactClock || o.Clock != nil // a window is closed by real time, so it would not see the clock jump
	return o, nil
}
