package benchtest

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/rules"
)

// Subject is an allocator with default settings on a real Redis of its own, and a handle on its rule.
type Subject struct {
	Server    *redistest.Server
	Allocator *allocator.Allocator
	Sequence  *allocator.Sequence
}

// NewSubject starts cold, so its leases grow while it is timed.
func NewSubject(b *testing.B, spec rules.Spec, adjust ...func(*config.Config)) Subject {
	s := Subject{Server: redistest.Start(b)}
	s.Allocator = Open(b, s.Server.URL(), spec, adjust...)
	var err error
	s.Sequence, err = s.Allocator.Sequence(b.Context(), "r")
	require.NoError(b, err)
	return s
}

// Take is a [Loop].
func (s Subject) Take(n int) error {
	ctx, seq := context.Background(), s.Sequence
	var sum int64
	for range n {
		number, err := seq.Take(ctx)
		if err != nil {
			return err
		}
		sum += number.Serial()
	}
	Keep(sum)
	return nil
}

// TakeAndAppend is a [Loop].
func (s Subject) TakeAndAppend(n int) error {
	ctx, seq := context.Background(), s.Sequence
	buf := make([]byte, 0, 64)
	for range n {
		number, err := seq.Take(ctx)
		if err != nil {
			return err
		}
		buf = number.AppendTo(buf[:0])
	}
	Keep(buf)
	return nil
}

// TakeAt is a [Loop] that back-dates to moments of yesterday.
func (s Subject) TakeAt(n int) error {
	ctx, seq := context.Background(), s.Sequence
	year, month, day := time.Now().Date()
	var moments [16]time.Time
	for i := range moments {
		moments[i] = time.Date(year, month, day-1, 4+i*7%len(moments), 0, 0, 0, time.Local)
	}
	var sum int64
	for i := range n {
		number, err := seq.TakeAt(ctx, moments[i%len(moments)])
		if err != nil {
			return err
		}
		sum += number.Serial()
	}
	Keep(sum)
	return nil
}

// Next is a [Loop].
func (s Subject) Next(n int) (err error) {
	ctx, seq := context.Background(), s.Sequence
	var text string
	for i := 0; i < n && err == nil; i++ {
		text, err = seq.Next(ctx)
	}
	Keep(text)
	return err
}

// NextByName is a [Loop].
func (s Subject) NextByName(n int) (err error) {
	ctx := context.Background()
	var text string
	for i := 0; i < n && err == nil; i++ {
		text, err = s.Allocator.Next(ctx, "r")
	}
	Keep(text)
	return err
}

// TakeNAndAppend is [Subject.TakeN] with each number printed.
func (s Subject) TakeNAndAppend(n int) error {
	buf := make([]byte, 0, 64)
	for ; n > 0; n -= 1000 {
		batch, err := s.Sequence.TakeN(context.Background(), min(n, 1000))
		if err != nil {
			return err
		}
		for number := range batch.All() {
			buf = number.AppendTo(buf[:0])
		}
	}
	Keep(buf)
	return nil
}

// TakeN is a [Loop] over the serials of batches of 1,000.
func (s Subject) TakeN(n int) error {
	var sum int64
	for ; n > 0; n -= 1000 {
		batch, err := s.Sequence.TakeN(context.Background(), min(n, 1000))
		if err != nil {
			return err
		}
		for number := range batch.All() {
			sum += number.Serial()
		}
	}
	Keep(sum)
	return nil
}

// OnLocals returns a [Loop] that runs loop on a local handle, of which there is one for each core.
func (s Subject) OnLocals(loop func(Subject, int) error) Loop {
	free := make(chan Subject, runtime.GOMAXPROCS(0))
	for range cap(free) {
		free <- Subject{Sequence: s.Sequence.Local()}
	}
	return func(n int) error {
		own := <-free
		defer func() { free <- own }()
		return loop(own, n)
	}
}

// RequireQuiet fails the benchmark if a has opened a window by its end.
func RequireQuiet(b *testing.B, a *allocator.Allocator) {
	b.Cleanup(func() { require.Zero(b, a.Stats().Windows, "a window opened, so this was not the quiet path") })
}
