package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/scratch"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const (
	maxHookTrials = 20
	hookTimeout   = 5 * time.Second
)

func trialLease(ctx context.Context, sys *config.System) Finding {
	// It waits for no replica, since missing ones are the failover check's business.
	err := scratch.With(ctx, leaser.RedisOptions{Connection: sys.Connection, KeyPrefix: sys.Config.Redis.KeyPrefix}, func(l leaser.Leaser) error {
		grant, err := l.Lease(ctx, leaser.Request{Key: "doctor", Count: 1})
		if err == nil {
			_, err = l.HandBack(ctx, "doctor", grant.Range)
		}
		return err
	})
	if err != nil {
		return Finding{
			Check: "scripts", Verdict: Risk, Detail: "a trial lease failed: " + err.Error(),
			Fix: "use a writable primary, and grant the commands and keys listed in docs/operations.md",
		}
	}
	return Finding{Check: "scripts", Verdict: OK, Detail: "a trial lease and hand-back worked"}
}

// tryHook holds the HighWater hook's answers against some current counters.
// It leaves out rules with variables, whose values it cannot know.
func tryHook(ctx context.Context, sys *config.System, inForce []*rules.Rule) (findings []Finding) {
	now := time.Now
	if sys.Config.Clock != nil {
		now = sys.Config.Clock
	}
	trials := 0
	for _, rule := range inForce {
		stamp, err := rule.Stamp(now())
		if err != nil || rule.SerialWidth() == 0 {
			continue
		}
		if trials++; trials > maxHookTrials {
			break
		}
		f, failed := askHook(ctx, sys, rule, stamp.Counter())
		if f.Verdict != "" {
			findings = append(findings, f)
		}
		if failed {
			break
		}
	}
	return findings
}

func askHook(ctx context.Context, sys *config.System, rule *rules.Rule, counter rules.Counter) (f Finding, failed bool) {
	const check, fix = "high water", "store Number.Key() and the serial with each number, and ask for the highest serial by key"
	asking, cancel := context.WithTimeout(ctx, hookTimeout)
	defer cancel()
	answer, err := sys.Config.HighWater(asking, allocator.HighWaterQuery{Counter: counter, Rule: rule.ID()})
	if err != nil {
		return Finding{Check: check, Verdict: Risk, Detail: "the hook fails, so no new counter is leased: " + err.Error(), Fix: "repair the hook"}, true
	}
	// Read second, so that numbers issued meanwhile cannot put the answer ahead.
	c, err := sys.Redis.Counter(ctx, counter.Key)
	switch {
	case err != nil && !errors.Is(err, leaser.ErrNoCounter):
	case answer > max(c.Value, c.Top):
		f = Finding{
			Check: check, Verdict: Risk, Fix: fix,
			Detail: fmt.Sprintf("the hook answers %d for %q, which stands at %d: it counts another counter's numbers, or Redis has lost some", answer, counter.Key, c.Value),
		}
	case answer == 0 && c.Value > 0:
		f = Finding{
			Check: check, Verdict: Note, Fix: fix,
			Detail: fmt.Sprintf("the hook knows no number of %q, which stands at %d; if any is saved, the hook misses it and covers nothing", counter.Key, c.Value),
		}
	}
	return f, false
}
