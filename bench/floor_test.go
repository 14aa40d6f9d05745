package bench_test

import (
	"sync/atomic"
	"testing"

	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// A bareCounter has no rules, no limit and no digits.
type bareCounter struct {
	serial atomic.Int64
	_      [120]byte
}

// Like Take, whose slow path is a call, these are not inlined.
//
//go:noinline
func (c *bareCounter) take() int64 { return c.serial.Add(1) }

//go:noinline
func (c *bareCounter) next() string {
	var text [20]byte
	text[19] = byte(c.serial.Add(1))
	return string(text[:])
}

// BenchmarkFloor times the least that Take and Next could do, to show how much of their cost is their own.
func BenchmarkFloor(b *testing.B) {
	counter := new(bareCounter)
	b.Run("Take", func(b *testing.B) {
		benchtest.Run(b, func(n int) error {
			var sum int64
			for range n {
				sum += counter.take()
			}
			benchtest.Keep(sum)
			return nil
		}, benchtest.AtomicAdd())
	})
	b.Run("Next", func(b *testing.B) {
		benchtest.Run(b, func(n int) error {
			var text string
			for range n {
				text = counter.next()
			}
			benchtest.Keep(text)
			return nil
		}, benchtest.AtomicAdd(), benchtest.IncrExpire(b, redistest.Start(b)))
	})
}
