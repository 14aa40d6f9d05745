//go:build faults

package ledgerfaults

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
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
	*witness
	venue venue
	redis *redistest.Server
	// book is the test's own way to the ledger.
	book ledger.Ledger

	ledgerURL     string // empty for a control, which has no ledger
	protocol      protocol
	ledgerOptions ledger.Options
	options       allocator.Options
}

// newControl returns a stage with no ledger.
func newControl(t *testing.T) *stage {
	return &stage{T: t, witness: newWitness(), redis: redistest.Start(t), protocol: whole}
}

func newStage(t *testing.T, v venue) *stage {
	s := newControl(t)
	v.wipe()
	s.venue, s.ledgerURL, s.book = v, v.url, openLedger(t, v.url)
	require.NoError(t, s.book.Init(t.Context()))
	return s
}

// A process stands for one instance of a service: an allocator with its own connections.
type process struct {
	*allocator.Allocator
	stage  *stage
	claims *ledger.Leaser
	killed atomic.Bool
}

// mortal is a leaser that hands nothing back once its process is killed.
type mortal struct {
	leaser.Leaser
	leaser.Prober
	killed *atomic.Bool
}

func (m mortal) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	if m.killed.Load() {
		return false, nil
	}
	return m.Leaser.HandBack(ctx, key, tail)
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
	from := mortal{counters, counters, &p.killed}
	options.AfterClose = counters.Close
	var err error
	if s.ledgerURL != "" {
		book, claiming := openLedger(s.T, s.ledgerURL), s.ledgerOptions
		claiming.Logger, claiming.Timeout = quiet, cmp.Or(claiming.Timeout, patience)
		p.claims, err = ledger.NewLeaser(counters, s.protocol(book), claiming)
		require.NoError(s, err)
		from.Leaser, from.Prober = p.claims, p.claims
		options.AfterClose = func() error { return errors.Join(p.claims.Close(), book.Close(), counters.Close()) }
	}
	options.Logger, options.MaxWait = quiet, patience
	p.Allocator, err = allocator.New(from, specs, options)
	require.NoError(s, err)
	s.Cleanup(p.kill)
	return p
}

// kill ends the process as a crash would: its stock is lost.
func (p *process) kill() {
	p.killed.Store(true)
	_ = p.Close(context.Background())
}

// take draws one number and shows it to the witness.
func (p *process) take(ctx context.Context, rule string, vars ...rules.Var) (int64, error) {
	seq, err := p.Sequence(ctx, rule, vars...)
	if err != nil {
		return 0, err
	}
	var mustPass int64
	if specs[rule].Ordered {
		mustPass = p.stage.soFar(keyOf(rule))
	}
	number, err := seq.Take(ctx)
	if err == nil {
		p.stage.saw(number.Key(), number.Serial(), mustPass)
	}
	return number.Serial(), err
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
	totals := s.totals()
	s.Logf("%+v", totals)
	assert.Equal(s, verdict{issued: totals.issued}, totals)
}

// allClaimed checks that the ledger has every number that was issued.
func (s *stage) allClaimed() {
	s.Helper()
	var unrecorded int
	redistest.Await(s, "the ledger answers", func() bool {
		var err error
		unrecorded, err = s.unrecorded(s.Context(), s.book)
		return err == nil
	})
	assert.Zero(s, unrecorded, "numbers were issued with no claim")
}
