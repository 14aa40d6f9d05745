//go:build faults

package ledgerfaults

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
)

// patience keeps a loaded machine from looking like an outage.
const patience = time.Minute

const leaseSize = 20

var specs = map[string]rules.Spec{
	"orders":   {Pattern: "SO{serial:10}", Lease: rules.Lease{Size: leaseSize}},
	"default":  {Pattern: "DE{serial:10}"},
	"narrow":   {Pattern: "NA{serial:4}", Lease: rules.Lease{Size: leaseSize}},
	"sites":    {Pattern: "SI-{var:site}-{serial:6}"},
	"tickets":  {Pattern: "TI{serial:10}", Ordered: true},
	"invoices": {Pattern: "INV{serial:5}", Ordered: true, OnLoss: rules.LossRefuse},
}

// A stage is where one story runs: a Redis, a fresh ledger, and the settings of the processes that it starts.
type stage struct {
	*testing.T
	tally *harness.Tally
	venue venue
	redis *redistest.Server
	// book is the test's own way to the ledger.
	book ledger.Ledger

	ledgerURL     string // empty for a control, which has no ledger
	protocol      protocol
	ledgerOptions ledger.Options
	options       allocator.Options
}

// newControl returns a stage with no ledger, whose processes skip after a loss and so can repeat numbers.
func newControl(t *testing.T) *stage {
	s := &stage{T: t, tally: &harness.Tally{}, redis: redistest.Start(t), protocol: whole}
	s.options.Defaults.OnLoss = rules.LossSkip
	return s
}

func newStage(t *testing.T, v venue) *stage {
	s := newControl(t)
	s.options.Defaults = rules.Defaults{}
	v.wipe()
	s.venue, s.ledgerURL, s.book = v, v.url, openLedger(t, v.url)
	s.init(s.redis)
	return s
}

// init is seqlease init with the stage's ledger.
func (s *stage) init(server *redistest.Server) {
	cfg := &config.Config{Redis: config.Redis{URL: server.URL(), Timeout: rules.Duration(patience)}, Ledger: config.Ledger{Own: s.book}, Logger: quiet}
	require.NoError(s, cfg.Init(s.Context(), config.InitOptions{}))
}

// A process stands for one instance of a service: an allocator with its own connections.
type process struct {
	*harness.Process
	stage  *stage
	claims *ledger.Leaser
}

func (s *stage) counters(server *redistest.Server) *leaser.Redis {
	counters, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{URL: server.URL(), Timeout: patience}, Logger: quiet})
	require.NoError(s, err)
	s.Cleanup(func() { _ = counters.Close() })
	return counters
}

func (s *stage) start() *process { return s.startOn(s.redis) }

func (s *stage) startOn(server *redistest.Server) *process {
	p, counters, options := &process{stage: s}, s.counters(server), s.options
	var from leaser.Leaser = counters
	options.AfterClose = counters.Close
	var err error
	if s.ledgerURL != "" {
		book, claiming := openLedger(s.T, s.ledgerURL), s.ledgerOptions
		claiming.Logger, claiming.Timeout = quiet, cmp.Or(claiming.Timeout, patience)
		p.claims, err = ledger.NewLeaser(counters, s.protocol(book), claiming)
		require.NoError(s, err)
		from = p.claims
		options.AfterClose = func() error { return errors.Join(p.claims.Close(), book.Close(), counters.Close()) }
	}
	options.Logger, options.MaxWait = quiet, patience
	p.Process = harness.Start(s, s.tally, from, specs, options)
	return p
}

// take draws one number and shows it to the tally.
func (p *process) take(ctx context.Context, rule string, vars ...rules.Var) (int64, error) {
	seq, err := p.Sequence(ctx, rule, vars...)
	if err != nil {
		return 0, err
	}
	var mustPass int64
	if specs[rule].Ordered {
		mustPass = p.stage.tally.Highest(keyOf(rule))
	}
	return p.TakeFrom(ctx, seq.Take, mustPass)
}

// draw takes count numbers and returns the last serial. It may run on any goroutine.
func (p *process) draw(rule string, count int, vars ...rules.Var) (last int64) {
	for range count {
		var err error
		if last, err = p.take(p.stage.Context(), rule, vars...); !assert.NoError(p.stage, err) {
			break
		}
	}
	return last
}

func keyOf(rule string) string {
	text, _, _ := strings.Cut(specs[rule].Pattern, "{")
	return rules.DefaultKeyPrefix + text
}

func (s *stage) startMany(count int) (processes []*process) {
	for range count {
		processes = append(processes, s.start())
	}
	return processes
}

// together runs work on all processes at once.
func together(processes []*process, work func(i int, p *process)) {
	var running sync.WaitGroup
	for i, p := range processes {
		running.Go(func() { work(i, p) })
	}
	running.Wait()
}

// clean checks that no number came twice or out of order.
func (s *stage) clean() {
	s.Helper()
	totals := s.tally.Totals()
	s.Logf("%+v", totals)
	assert.Equal(s, harness.Totals{Issued: totals.Issued}, totals)
}

// allClaimed checks that the ledger has every number that was issued.
func (s *stage) allClaimed() {
	s.Helper()
	var count int
	redistest.Await(s, "the ledger answers", func() bool {
		var err error
		count, err = unrecorded(s.Context(), s.tally, s.book)
		return err == nil
	})
	assert.Zero(s, count, "numbers were issued with no claim")
}
