//go:build faults

package ledgerfaults

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
)

// losses are stories in which Redis forgets. Each repeats numbers without a ledger.
var losses = map[string]func(*stage){
	"Redis and the process die, four times":  totalLosses,
	"a flush while ten processes hold stock": flushUnderStock,
	"many keys, and Redis is killed":         manyKeys,
	"two primaries at once":                  twoPrimaries,
	"a flush and a snapshot restored twice":  staleAndEmpty,
}

// stories need a ledger.
var stories = map[string]func(*stage){
	"an invoice goes on at 53":      invoiceGoesOn,
	"a clean restart leaves no gap": cleanRestart,
	"the reply to a claim is lost":  lostReply,
	"the ledger is killed":          func(s *stage) { ledgerAway(s, s.venue.kill, s.venue.restart) },
	"the ledger falls silent":       ledgerSilent,
	"the ledger alone is emptied":   ledgerEmptied,
	"counters from before":          adoption,
	"pruning under load":            pruningUnderLoad,
	"the ledger stands in":          standingIn,
}

func TestControlsRepeatNumbers(t *testing.T) {
	for name, story := range losses {
		t.Run(name, func(t *testing.T) {
			s := newControl(t)
			story(s)
			t.Logf("%+v", s.tally.Totals())
			assert.Positive(t, s.tally.Totals().Duplicates, "the control must repeat numbers, or the fault was not staged")
		})
	}
}

func TestStories(t *testing.T) {
	t.Parallel()
	for kind, start := range venues {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			v := start(t)
			for _, table := range []map[string]func(*stage){losses, stories} {
				for name, story := range table {
					t.Run(name, func(t *testing.T) {
						s := newStage(t, v)
						story(s)
						s.clean()
					})
				}
			}
		})
	}
}

func totalLosses(s *stage) {
	for range 5 {
		p := s.start()
		p.draw("default", 5000)
		p.Kill()
		s.redis.Restart()
	}
}

// flushUnderStock then draws the counter dry, so that any skipped serial shows.
func flushUnderStock(s *stage) {
	processes := s.startMany(10)
	together(processes, func(_ int, p *process) { p.draw("narrow", 50) })
	for _, p := range processes {
		redistest.Await(s, "no lease is due, so that the newcomer's is the first", func() bool { return p.Stats().Stock >= leaseSize*9/10 })
	}
	s.redis.Do("FLUSHALL")
	newcomer := s.start()
	newcomer.draw("narrow", 1)
	together(append(processes, newcomer), func(_ int, p *process) {
		var err error
		for err == nil {
			_, err = p.take(s.Context(), "narrow")
		}
		assert.ErrorIs(s, err, allocator.ErrExhausted)
	})
	if s.book != nil {
		assert.Equal(s, 9999, s.tally.Totals().Issued)
	}
}

// manyKeys gives each of 1,000 values to two processes before the fault, and to two others after it.
func manyKeys(s *stage) {
	s.options.MaxKeys = 100
	processes := s.startMany(16)
	round := func(shift int) {
		together(processes, func(i int, p *process) {
			for site := (i + shift) % 8; site < 1000; site += 8 {
				p.draw("sites", 1, rules.Var{Name: "site", Value: fmt.Sprint(site)})
			}
		})
	}
	round(0)
	s.redis.Restart()
	round(1)
}

func twoPrimaries(s *stage) {
	other := redistest.Start(s)
	together([]*process{s.start(), s.startOn(other), s.start(), s.startOn(other)}, func(_ int, p *process) {
		for range 40 {
			p.draw("tickets", 1)
			p.draw("orders", leaseSize/2)
		}
	})
}

func staleAndEmpty(s *stage) {
	asNewProcess := func() {
		p := s.start()
		p.draw("orders", 10*leaseSize)
		p.Kill()
	}
	asNewProcess()
	s.redis.Do("SAVE")
	for _, fault := range []func(){s.redis.Restart, s.redis.Restart, func() { s.redis.Do("FLUSHALL") }} {
		fault()
		asNewProcess()
	}
}

func invoiceGoesOn(s *stage) {
	p := s.start()
	p.draw("invoices", 10)
	s.redis.Do("SAVE")
	next := p.draw("invoices", 42) + 1
	require.EqualValues(s, 53, next)
	for _, newProcess := range []bool{true, false} {
		for _, fault := range []func(){
			s.redis.Restart, // from an old snapshot
			func() { s.redis.Do("SAVE"); s.redis.Restart() },
			func() { s.redis.Do("FLUSHALL") },
		} {
			if fault(); newProcess {
				p.Kill()
				p = s.start()
			}
			require.Equal(s, next, p.draw("invoices", 1))
			next++
		}
	}
}

func cleanRestart(s *stage) {
	for round, between := range []func(){func() {}, func() {}, s.redis.Restart} {
		between()
		p := s.start()
		assert.EqualValues(s, 27*round+1, p.draw("default", 1))
		p.draw("default", 26)
		require.NoError(s, p.Close(s.Context()))
	}
}

// lostReply loses the first reply that comes after the claim can be seen in the ledger.
func lostReply(s *stage) {
	key, link := keyOf("invoices"), startLink(s.T, s.venue)
	var done atomic.Bool
	link.loseIf(func() bool {
		marks, err := s.book.Marks(context.Background(), []string{key})
		return err == nil && marks[0].Known && !done.Swap(true)
	})
	s.ledgerURL = link.url
	p := s.start()
	assert.EqualValues(s, 1, p.draw("invoices", 1))
	assert.EqualValues(s, 1, link.lost.Load())
	assert.EqualValues(s, 1, p.claims.Stats().Resends)
	assert.EqualValues(s, 1, s.redis.Int("GET", key))
	records, err := s.book.Records(s.Context(), key, 0, 10)
	require.NoError(s, err)
	assert.Len(s, records.Claims, 1)
}

// ledgerAway checks that stock is served, that calls then fail, and that the outage burns nothing.
func ledgerAway(s *stage, leave, comeBack func()) {
	p := s.start()
	p.draw("invoices", 3)
	last := p.draw("orders", 5)
	stock := p.Stats().Stock
	require.Positive(s, stock)
	leave()
	require.Equal(s, last+stock, p.draw("orders", int(stock)))

	for _, rule := range []string{"orders", "invoices"} {
		errorsBefore := p.Stats().Errors
		redistest.Await(s, "leases fail again and again", func() bool {
			ctx, cancel := context.WithTimeout(s.Context(), 50*time.Millisecond)
			defer cancel()
			serial, err := p.take(ctx, rule)
			// A lease that was confirmed as the ledger left may add to the stock.
			if err == nil && rule == "orders" {
				stock = serial - last
				return false
			}
			require.ErrorIs(s, err, allocator.ErrUnavailable)
			return p.Stats().Errors > errorsBefore+2 && strings.Contains(err.Error(), "the ledger")
		})
	}
	require.Error(s, p.Ready(s.Context()))

	comeBack()
	assert.EqualValues(s, 4, p.draw("invoices", 1))
	assert.Equal(s, last+stock+3*leaseSize, p.draw("orders", 3*leaseSize))
	s.allClaimed()
}

func ledgerSilent(s *stage) {
	link := startLink(s.T, s.venue)
	s.ledgerURL, s.ledgerOptions.Timeout = link.url, 2*time.Second
	speak := sync.OnceFunc(link.silence.Unlock)
	ledgerAway(s, func() { link.silence.Lock(); s.Cleanup(speak) }, speak)
}

func ledgerEmptied(s *stage) {
	processes := s.startMany(3)
	work := func(_ int, p *process) {
		p.draw("orders", 3*leaseSize)
		p.draw("invoices", 3)
	}
	together(processes, work)
	s.venue.wipe()
	_, err := processes[0].take(s.Context(), "invoices")
	require.ErrorIs(s, err, ledger.ErrNotInitialized)

	// The tables come back empty, as from a migration tool, and nobody has adopted the counters yet.
	require.NoError(s, s.book.Init(s.Context()))
	for _, p := range processes {
		for _, rule := range []string{"orders", "invoices"} {
			redistest.Await(s, "the process stops giving its last error", func() bool {
				_, err := p.take(s.Context(), rule)
				return err == nil
			})
		}
	}
	processes = append(processes, s.start())
	together(processes, work)
	// Only init makes it cover a loss of Redis again.
	s.init(s.redis)
	s.redis.Do("FLUSHALL")
	together(append(processes, s.start()), work)
}

func adoption(s *stage) {
	url := s.ledgerURL
	s.venue.wipe()
	s.redis.Do("FLUSHALL")
	require.NoError(s, s.counters(s.redis).Init(s.Context()))
	s.ledgerURL = ""
	old := s.start()
	old.draw("default", 41_000)
	require.NoError(s, old.Close(s.Context()))
	s.redis.Do("INCRBY", keyOf("orders"), "41000") // another system's, with no guard

	s.init(s.redis)
	s.redis.Do("FLUSHALL")
	s.ledgerURL = url
	p := s.start()
	assert.EqualValues(s, 41_001, p.draw("default", 1))
	assert.EqualValues(s, 41_001, p.draw("orders", 1))
}

// pruningUnderLoad folds each claim as soon as it can, while processes on two primaries claim and hand back.
func pruningUnderLoad(s *stage) {
	primaries := []*redistest.Server{s.redis, redistest.Start(s)}
	ctx, stop := context.WithCancel(s.Context())
	var pruners sync.WaitGroup
	var pruned atomic.Int64
	for range 2 {
		pruners.Go(func() {
			for ctx.Err() == nil {
				removed, err := s.book.Prune(s.Context(), 0)
				assert.NoError(s, err)
				pruned.Add(int64(removed))
			}
		})
	}
	for round := range 5 {
		together([]*process{s.startOn(primaries[0]), s.startOn(primaries[1]), s.startOn(primaries[0])}, func(_ int, p *process) {
			p.draw("orders", 3*leaseSize+1)
			p.draw("tickets", 5)
			assert.NoError(s, p.Close(s.Context()))
		})
		primaries[round%2].Do("FLUSHALL")
	}
	stop()
	pruners.Wait()
	assert.Positive(s, pruned.Load())
	s.allClaimed()
}

func standingIn(s *stage) {
	s.ledgerOptions.StandIn = true
	processes := s.startMany(4)
	work := func(_ int, p *process) {
		p.draw("orders", 4*leaseSize)
		p.draw("invoices", 10)
	}
	together(processes, work)
	s.redis.Do("SAVE")
	together(processes, work)
	s.redis.Kill()
	together(append(processes, s.start()), work)
	assert.Positive(s, processes[0].claims.Stats().StandIns)

	s.redis.Restart()
	redistest.Await(s, "Redis has caught up", func() bool {
		return processes[0].draw("invoices", 1) == s.redis.Int("GET", keyOf("invoices")) || s.Failed()
	})
	together(processes, work)
	s.allClaimed()
}
