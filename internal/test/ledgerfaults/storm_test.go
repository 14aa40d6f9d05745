//go:build faults

package ledgerfaults

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

var stormSeed = flag.Uint64("storm.seed", 1, "the seed of the storm's faults")

const (
	stormProcesses = 6
	// stormGusts is how many faults there are. After each, stormLull more numbers are drawn.
	stormGusts, stormLull = 90, 100
	// ledgerKillEvery spaces out the one fault that takes a second to recover from.
	ledgerKillEvery = 30
)

// A storm is a seeded run of faults while processes on two primaries draw throughout.
type storm struct {
	*stage
	random    *rand.Rand
	primaries []*redistest.Server
	link      *link
	drawers   [stormProcesses]*drawer
	ended     []*process
}

// A drawer is a process with callers of its own.
type drawer struct {
	*process
	stop func()
}

func (s *storm) replace(i int, crash bool) {
	if old := s.drawers[i]; old != nil {
		old.stop()
		if crash {
			old.Kill()
		}
		_ = old.Exit() // in a storm its hand-back may fail
		s.ended = append(s.ended, old.process)
	}
	s.ledgerOptions.StandIn = s.random.IntN(2) == 0
	p := s.startOn(s.primaries[i%2])
	ctx, cancel := context.WithCancel(s.Context())
	var callers sync.WaitGroup
	// Callers that give up make the allocator hand serials back while it runs.
	for wait, rule := range map[time.Duration]string{patience: "orders", patience / 2: "tickets", 20 * time.Millisecond: "tickets"} {
		callers.Go(func() {
			for ctx.Err() == nil {
				call, done := context.WithTimeout(ctx, wait)
				_, err := p.take(call, rule)
				if done(); err != nil && ctx.Err() == nil && !errors.Is(err, allocator.ErrUnavailable) {
					s.Errorf("a call failed: %v", err)
					return
				}
			}
		})
	}
	s.drawers[i] = &drawer{p, func() { cancel(); callers.Wait() }}
}

func (s *storm) gust(number int) {
	primary := s.primaries[s.random.IntN(2)]
	switch choice := s.random.IntN(10); {
	case number%ledgerKillEvery == ledgerKillEvery/2 && s.book != nil:
		s.venue.restart()
	case choice < 4:
		primary.Do("FLUSHALL")
	case choice < 5:
		primary.Restart()
	case choice < 8:
		s.replace(s.random.IntN(stormProcesses), choice < 7)
	case s.link != nil:
		var left atomic.Int64
		left.Store(1 + s.random.Int64N(12))
		s.link.loseIf(func() bool { return left.Add(-1) >= 0 })
	}
}

// runStorm ends early once enough says so.
func runStorm(stage *stage, enough func(harness.Totals) bool) *storm {
	s := &storm{stage: stage, random: rand.New(rand.NewPCG(*stormSeed, 0)), primaries: []*redistest.Server{stage.redis, redistest.Start(stage)}}
	if s.book != nil {
		s.link = startLink(s.T, s.venue)
		s.ledgerURL = s.link.url
	}
	for i := range s.drawers {
		s.replace(i, false)
	}
	defer func() {
		for _, d := range s.drawers {
			d.stop()
			d.Kill()
			s.ended = append(s.ended, d.process)
		}
	}()
	for number := 0; number < stormGusts && !enough(s.tally.Totals()) && !s.Failed(); number++ {
		s.gust(number)
		before := s.tally.Totals().Issued
		redistest.Await(s, "numbers are drawn again", func() bool { return s.tally.Totals().Issued > before+stormLull || enough(s.tally.Totals()) })
	}
	return s
}

func repeats(v harness.Totals) bool { return v.Duplicates > 0 }

func TestStormWithoutALedgerRepeatsNumbers(t *testing.T) {
	assert.Positive(t, runStorm(newControl(t), repeats).tally.Totals().Duplicates)
}

func TestStorm(t *testing.T) {
	t.Parallel()
	for kind, start := range venues {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			v := start(t)
			t.Run("whole", func(t *testing.T) {
				s := runStorm(newStage(t, v), repeats)
				s.clean()
				s.allClaimed()
				var overlaps, resends, losses int64
				for _, p := range s.ended {
					overlaps, resends, losses = overlaps+p.claims.Stats().Overlaps, resends+p.claims.Stats().Resends, losses+p.Stats().Losses
					assert.Zero(t, p.Stats().Skipped, "with a ledger nothing is skipped")
				}
				t.Logf("%d losses, %d overlaps, %d lost replies, %d claims sent again, %d processes; %d of %d order serials were issued",
					losses, overlaps, s.link.lost.Load(), resends, len(s.ended), len(s.tally.Serials()[keyOf("orders")]), s.tally.Highest(keyOf("orders")))
				assert.Positive(t, min(losses, overlaps, resends), "the storm must reach every step of the protocol")
			})
			t.Run("without the floor", func(t *testing.T) {
				s := newStage(t, v)
				s.protocol = withoutFloor
				s.options.Defaults.OnLoss = rules.LossSkip // or a ledger that knows so little would stop the numbers
				assert.Positive(t, runStorm(s, func(v harness.Totals) bool { return v.OutOfOrder > 0 }).tally.Totals().OutOfOrder)
			})
			t.Run("without the claim", func(t *testing.T) {
				s := newStage(t, v)
				s.protocol = withoutClaim
				assert.Positive(t, runStorm(s, repeats).tally.Totals().Duplicates)
			})
		})
	}
}
