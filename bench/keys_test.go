package bench_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

var perSite = rules.Spec{Pattern: "SO{var:site}{date:yyyyMMdd}{serial:6}"}

// forEachKey has so many callers share the keys.
func forEachKey(b *testing.B, callers, keys int, do func(key int) error) {
	var running sync.WaitGroup
	for caller := range callers {
		running.Go(func() {
			for key := caller; key < keys; key += callers {
				if err := do(key); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	running.Wait()
}

func site(key int) rules.Var { return rules.Var{Name: "site", Value: fmt.Sprintf("%06d", key)} }

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the first only ages what pools hold
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// BenchmarkLiveKeys keeps a handle on each key, and counts the handle and the connections too.
func BenchmarkLiveKeys(b *testing.B) {
	for _, keys := range []int{10_000, 100_000} {
		b.Run(fmt.Sprint(keys), func(b *testing.B) {
			a, handles := benchtest.Open(b, redistest.Start(b).URL(), perSite), make([]*allocator.Sequence, keys)
			heap, goroutines := liveHeap(), runtime.NumGoroutine()
			forEachKey(b, 256, keys, func(key int) (err error) {
				if handles[key], err = a.Sequence(b.Context(), "r", site(key)); err == nil {
					_, err = handles[key].Take(b.Context())
				}
				return err
			})
			require.Equal(b, keys, a.Stats().Keys)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric((liveHeap()-heap)/float64(keys), "bytes/key")
			b.ReportMetric(float64(runtime.NumGoroutine()-goroutines), "goroutines")
			benchtest.Keep(handles)
		})
	}
}

// distances are how far away Redis is. On loopback its own CPU is the limit, and further away the round trips are.
var distances = []time.Duration{0, time.Millisecond}

func redisAt(b *testing.B, distance time.Duration) (url string, proxy *redistest.Proxy) {
	server := redistest.Start(b)
	if distance == 0 {
		return server.URL(), nil
	}
	proxy = redistest.StartProxy(b, server)
	return proxy.URL(), proxy
}

// BenchmarkColdStart makes the first call on each of 10,000 keys, all at once.
func BenchmarkColdStart(b *testing.B) {
	const keys = 10_000
	for _, distance := range distances {
		b.Run(distance.String(), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				url, proxy := redisAt(b, distance)
				a := benchtest.Open(b, url, perSite)
				if proxy != nil {
					proxy.Delay(distance)
				}
				ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
				b.StartTimer()
				forEachKey(b, keys, keys, func(key int) error {
					_, err := a.Next(ctx, "r", site(key))
					return err
				})
				cancel()
			}
		})
	}
}

// BenchmarkClose hands back the stock of 100,000 keys.
func BenchmarkClose(b *testing.B) {
	const keys = 100_000
	for _, distance := range distances {
		b.Run(distance.String(), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				url, proxy := redisAt(b, distance)
				a := benchtest.Open(b, url, perSite)
				forEachKey(b, 256, keys, func(key int) error {
					_, err := a.Next(b.Context(), "r", site(key))
					return err
				})
				if proxy != nil {
					proxy.Delay(distance)
				}
				ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
				b.StartTimer()
				require.NoError(b, a.Close(ctx))
				cancel()
				require.EqualValues(b, 9*keys, a.Stats().HandedBack)
			}
		})
	}
}

// BenchmarkTooManyKeys draws from more keys than max_keys, in turn.
func BenchmarkTooManyKeys(b *testing.B) {
	const maxKeys = 10_000
	for _, times := range []int{3, 30} {
		b.Run(fmt.Sprint(times, " times"), func(b *testing.B) {
			a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{"r": perSite}, allocator.Options{MaxKeys: maxKeys})
			require.NoError(b, err)
			heap := liveHeap()
			for call := range 3 * times * maxKeys {
				_, err := a.Next(b.Context(), "r", site(call%(times*maxKeys)))
				require.NoError(b, err)
			}
			stats := a.Stats()
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(100*float64(stats.Wasted)/float64(stats.Leased), "%-wasted")
			b.ReportMetric((liveHeap()-heap)/(1<<20), "MiB")
			require.NoError(b, a.Close(b.Context()))
		})
	}
}

// down is a store that cannot be reached.
type down struct{ leaser.Memory }

func (*down) Lease(context.Context, leaser.Request) (leaser.Grant, error) {
	return leaser.Grant{}, leaser.ErrUnavailable
}

// BenchmarkWaiters has callers queue through an outage, and reports how long after their one deadline the last returns.
func BenchmarkWaiters(b *testing.B) {
	for _, callers := range []int{200_000, 2_000_000} {
		b.Run(fmt.Sprint(callers), func(b *testing.B) {
			a, err := allocator.New(&down{}, map[string]rules.Spec{"r": perSite}, allocator.Options{Logger: slog.New(slog.DiscardHandler)})
			require.NoError(b, err)
			deadline, only := time.Now().Add(time.Duration(callers)*20*time.Microsecond), site(0) // enough for all to arrive
			forEachKey(b, callers, callers, func(int) error {
				ctx, cancel := context.WithDeadline(context.Background(), deadline)
				defer cancel()
				if _, err := a.Next(ctx, "r", only); !errors.Is(err, allocator.ErrUnavailable) {
					return fmt.Errorf("the store is down, but the error is %w", err)
				}
				return nil
			})
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(time.Since(deadline).Seconds(), "s-late")
			b.ReportMetric(float64(a.Stats().Waits), "waited")
			require.NoError(b, a.Close(b.Context()))
		})
	}
}
