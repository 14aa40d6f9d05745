package bench_test

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/internal/benchtest"
	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/rules"
)

var perSite = rules.Spec{Pattern: "SO{var:site}{date:yyyyMMdd}{serial:6}"}

// forEachKey has 256 callers share the keys, and returns how long they took.
func forEachKey(b *testing.B, keys int, do func(caller, key int) error) time.Duration {
	var next atomic.Int64
	var callers sync.WaitGroup
	began := time.Now()
	for caller := range 256 {
		callers.Go(func() {
			for key := int(next.Add(1)) - 1; key < keys; key = int(next.Add(1)) - 1 {
				if err := do(caller, key); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	callers.Wait()
	return time.Since(began)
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
			forEachKey(b, keys, func(_, key int) (err error) {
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

// BenchmarkColdStart compares a new allocator with callers that run the lease script on connections already open.
func BenchmarkColdStart(b *testing.B) {
	const keys = 10_000
	guard, err := os.ReadFile("../leaser/lua/guard.lua")
	require.NoError(b, err)
	lease, err := os.ReadFile("../leaser/lua/lease.lua")
	require.NoError(b, err)
	server, script := redistest.Start(b), redis.NewScript(2, string(guard)+string(lease))
	pool, expireAt := benchtest.NewPool(b, server), time.Now().Add(time.Hour).UnixMilli()
	var conns [256]redis.Conn
	for i := range conns {
		conns[i] = pool.Get()
		defer conns[i].Close()
		require.NoError(b, script.Load(conns[i]))
	}

	var bare, cold time.Duration
	for b.Loop() {
		server.Do("FLUSHALL")
		bare += forEachKey(b, keys, func(caller, key int) error {
			name := "bare:" + site(key).Value
			_, err := script.Do(conns[caller], name, "{"+name+"}:guard", 10, 1, 1, 999999, 0, expireAt, "false", 0, 10, 0)
			return err
		})
		require.EqualValues(b, 2*keys, server.Int("DBSIZE"))
		a := benchtest.Open(b, server.URL(), perSite)
		cold += forEachKey(b, keys, func(_, key int) error {
			_, err := a.Next(b.Context(), "r", site(key))
			return err
		})
		require.NoError(b, a.Close(b.Context()))
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(b.N*keys)/cold.Seconds(), "keys/s")
	b.ReportMetric(float64(bare)/float64(cold), "x-bare-script-rate")
}
