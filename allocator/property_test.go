package allocator_test

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seqlease/seqlease/allocator"
	_ "github.com/seqlease/seqlease/internal/test/seeded"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// process is one allocator of a simulation, with its kept handles.
type process struct {
	*allocator.Allocator
	handles      map[string]*allocator.Sequence
	locals       map[string]*allocator.Sequence
	highest      map[string]int64 // by the text before the serial, of the calls on shared handles
	localHighest map[string]int64
	source       source
	spec         rules.Spec
	events       journal
	issued       []rules.Number
}

type simulation struct {
	net       network
	spec      rules.Spec
	processes [3]*process
	issued    ledger
	closed    []allocator.Usage
}

func (s *simulation) start(t *rapid.T, i int) {
	p := &process{spec: s.spec, handles: map[string]*allocator.Sequence{}, locals: map[string]*allocator.Sequence{}, highest: map[string]int64{}}
	p.localHighest = map[string]int64{}
	var err error
	p.Allocator, err = allocator.New(&s.net, nil, allocator.Options{
		Source: &p.source, MaxKeys: rapid.IntRange(1, 6).Draw(t, "max keys"), MaxWait: time.Second, Logger: quiet,
		OnEvent: func(e allocator.Event) {
			if e.Kind != allocator.EventLeased {
				p.Stats() // takes every lock, so it would hang if one were held
			}
			p.events.add(e)
		},
	})
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Close(context.Background()) })
	p.edit(t)
	for _, value := range []string{"A", "B", "C"} {
		p.handles[value], err = p.Sequence(context.Background(), "r", site(value))
		require.NoError(t, err)
		p.locals[value] = p.handles[value].Local()
	}
	if s.processes[i] = p; s.spec.Ordered && i > 0 {
		p.highest = s.processes[0].highest
	}
}

// edit changes the lease size, which keeps the stock, and perhaps the start, which drops it.
func (p *process) edit(t *rapid.T) {
	p.spec.Lease = rapid.SampledFrom([]rules.Lease{{}, {Size: 1}, {Size: 7}, {Size: 3000}, {Min: 500}}).Draw(t, "lease")
	p.spec.Start = rapid.SampledFrom([]int64{1, 1, 3}).Draw(t, "start")
	p.source.put(t, p.spec)
	require.NoError(t, p.RefreshRules(context.Background()))
}

func (s *simulation) stop(t *rapid.T, i int) {
	// A lease slower than Close's patience is abandoned; the audit still has to add up.
	if err := s.processes[i].Close(context.Background()); err != nil {
		require.ErrorIs(t, err, context.DeadlineExceeded)
	}
	s.closed = append(s.closed, s.processes[i].Stats().Usage)
	requireAccountedFor(t, &s.processes[i].events, s.processes[i].issued)
}

// draw runs a few callers at once. Each one's serials must rise, from above all that came before.
func (s *simulation) draw(t *rapid.T) {
	p := s.processes[rapid.IntRange(0, 2).Draw(t, "process")]
	value := rapid.SampledFrom([]string{"A", "A", "B", "C"}).Draw(t, "site")
	firstIsLocal := rapid.IntRange(0, 3).Draw(t, "local") == 3
	got := make([][]rules.Number, rapid.IntRange(1, 3).Draw(t, "callers"))
	errs := make([]error, len(got))
	var callers sync.WaitGroup
	for i := range got {
		count, batch := rapid.SampledFrom([]int{1, 2, 12, 40, 400}).Draw(t, "count"), rapid.Bool().Draw(t, "batch")
		seq := p.handles[value]
		if i == 0 && firstIsLocal {
			if seq = p.locals[value]; count == 400 && p.spec.Lease.Size == 3000 && !p.spec.Ordered {
				count = 1200 // enough to earn a run
			}
		}
		callers.Go(func() {
			if batch {
				var b rules.Batch
				b, errs[i] = seq.TakeN(context.Background(), count)
				got[i] = slices.Collect(b.All())
			}
			for !batch && len(got[i]) < count && errs[i] == nil {
				var n rules.Number
				if n, errs[i] = seq.Take(context.Background()); errs[i] == nil {
					got[i] = append(got[i], n)
				}
			}
		})
	}
	callers.Wait()

	before := maps.Clone(p.highest)
	for i, numbers := range got {
		if errs[i] != nil && !errors.Is(errs[i], allocator.ErrUnavailable) {
			t.Fatal(errs[i])
		}
		p.issued = append(p.issued, numbers...)
		own, all := maps.Clone(before), p.highest
		if i == 0 && firstIsLocal && !p.spec.Ordered {
			own, all = p.localHighest, p.localHighest // a local handle's serials interleave with the others
		}
		for _, n := range numbers {
			text := n.String()
			s.issued.add(t, text)
			counter := text[:len(text)-9]
			if n.Serial() <= own[counter] {
				t.Fatalf("%s came after serial %d", text, own[counter])
			}
			own[counter], all[counter] = n.Serial(), max(all[counter], n.Serial())
		}
	}
}

func TestEverySerialIsUniqueInOrderAndAccountedFor(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			s := &simulation{spec: rules.Spec{
				Pattern: "{var:site}{date:yyMMddHH}{serial:9}", Reset: rules.Hourly, Zone: "UTC", Ordered: rapid.IntRange(0, 5).Draw(t, "ordered") == 5,
			}}
			for i := range s.processes {
				s.start(t, i)
			}
			for range 25 {
				switch rapid.IntRange(0, 10).Draw(t, "step") {
				case 9:
					s.processes[rapid.IntRange(0, 2).Draw(t, "edit")].edit(t)
				case 6:
					s.net.set(rapid.SampledFrom([]faults{{}, {delay: time.Millisecond}, {delay: 2 * time.Second}, {fail: errDown}, {loseReply: true}}).Draw(t, "faults"))
				case 7:
					toBoundary := time.Until(time.Now().Truncate(time.Hour).Add(time.Hour))
					time.Sleep(toBoundary - rapid.SampledFrom([]time.Duration{0, time.Millisecond, 3 * time.Second}).Draw(t, "short of the hour"))
				case 8:
					i := rapid.IntRange(0, 2).Draw(t, "restart")
					s.stop(t, i)
					s.start(t, i)
				default:
					s.draw(t)
				}
			}
			for i := range s.processes {
				s.stop(t, i)
			}
			synctest.Wait()
			s.audit(t)
		})
	})
}

// audit holds the allocators' books against the counters themselves.
func (s *simulation) audit(t *rapid.T) {
	var issued, wasted, counted int64
	for _, usage := range s.closed {
		requireBalanced(t, usage)
		require.Zero(t, usage.Stock+usage.PastStock)
		issued, wasted = issued+usage.Issued, wasted+usage.Wasted+usage.Passed
	}
	keys := map[string]bool{}
	for _, req := range s.net.seen() {
		keys[req.Key] = true
	}
	for key := range keys {
		next, err := s.net.Memory.Lease(context.Background(), leaser.Request{Key: key, Count: 1})
		require.NoError(t, err)
		counted += next.First - 1
	}
	require.EqualValues(t, len(s.issued.seen), issued)
	require.Equal(t, counted, issued+wasted+s.net.burnt)
}
