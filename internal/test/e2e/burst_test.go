//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// A burst is what came of callers that all asked at the same moment.
type burst struct {
	numbers   []string // sorted
	latencies []time.Duration
	firstErr  error
	peakMiB   float64 // of the largest server
}

// runBurst opens every connection to cold servers, holds them at a barrier, and releases them at once.
func runBurst(t testing.TB, servers, callers int) burst {
	path := writeConfig(t, redistest.Start(t), serviceRules)
	var services []*harness.Service
	for range servers {
		services = append(services, startService(t, "--config", path))
	}
	var result burst
	var mu sync.Mutex
	var released time.Time
	var calling sync.WaitGroup
	barrier := make(chan struct{})
	for i := range callers {
		c := dial(t, services[i%servers])
		calling.Go(func() {
			<-barrier
			body, err := c.call("POST /v1/rules/r/next")
			latency := time.Since(released)
			var answer struct{ Numbers []string }
			err = cmp.Or(err, json.Unmarshal([]byte(body), &answer))
			mu.Lock()
			defer mu.Unlock()
			result.numbers, result.latencies = append(result.numbers, answer.Numbers...), append(result.latencies, latency)
			result.firstErr = cmp.Or(result.firstErr, err)
		})
	}
	released = time.Now()
	close(barrier)
	calling.Wait()
	slices.Sort(result.numbers)
	for _, s := range services {
		result.peakMiB = max(result.peakMiB, stopAndWeigh(t, s))
	}
	return result
}

var peakLine = regexp.MustCompile(`VmHWM:\s*(\d+) kB`)

// stopAndWeigh returns the most memory that the process held, in MiB.
func stopAndWeigh(t testing.TB, s *harness.Service) float64 {
	return weighAndEnd(s, func() { require.NoError(t, s.Stop()) })
}

// weighAndEnd asks /proc where there is one, since on Linux a child's Maxrss starts at its parent's.
func weighAndEnd(s *harness.Service, end func()) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Cmd.Process.Pid))
	end()
	peak := float64(s.Cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)
	if line := peakLine.FindSubmatch(status); line != nil {
		peak, _ = strconv.ParseFloat(string(line[1]), 64)
	}
	if runtime.GOOS == "darwin" {
		return peak / (1 << 20)
	}
	return peak / (1 << 10)
}

func TestAThousandCallersAtOnceGetExactlyOneToAThousand(t *testing.T) {
	result := runBurst(t, 1, 1000)
	require.NoError(t, result.firstErr)
	require.Len(t, result.numbers, 1000)
	for i, number := range result.numbers {
		require.Equal(t, fmt.Sprintf("N%012d", i+1), number)
	}
}

// BenchmarkBurst makes one burst a run, so use -benchtime 1x. Latency counts from the release.
func BenchmarkBurst(b *testing.B) {
	for _, servers := range []int{1, 2} {
		for _, callers := range []int{500, 1000, 5000} {
			b.Run(fmt.Sprintf("servers=%d/callers=%d", servers, callers), func(b *testing.B) {
				result := runBurst(b, servers, callers)
				served := len(result.numbers)
				duplicates := served - len(slices.Compact(result.numbers))
				slices.Sort(result.latencies)
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(100*float64(served)/float64(callers), "success-%")
				b.ReportMetric(float64(duplicates), "duplicates")
				b.ReportMetric(result.peakMiB, "server-MiB")
				for unit, index := range map[string]int{"p50-ms": callers / 2, "p99-ms": callers * 99 / 100, "max-ms": callers - 1} {
					b.ReportMetric(1000*result.latencies[index].Seconds(), unit)
				}
				assert.NoError(b, result.firstErr)
				assert.Equal(b, callers, served)
				assert.Zero(b, duplicates)
				assert.Less(b, result.peakMiB, 256.0)
			})
		}
	}
}

// BenchmarkBurstInAnOutage reports how long after max_wait the last of many callers is refused. Use -benchtime 1x.
func BenchmarkBurstInAnOutage(b *testing.B) {
	const maxWait = 2 * time.Second
	server := redistest.Start(b)
	s := startService(b, "--config", writeYAML(b, fmt.Sprintf("redis: {url: %q}\nmax_wait: %s\n%s", server.URL(), maxWait, serviceRules)))
	callers := make([]caller, min(10_000, mostCallers(b)))
	for i := range callers {
		callers[i] = dial(b, s)
		callers[i].must(b, "GET /healthz")
	}
	server.Freeze()
	late := make([]time.Duration, len(callers))
	var calling sync.WaitGroup
	for i, c := range callers {
		calling.Go(func() {
			began := time.Now()
			_, err := c.call("POST /v1/rules/r/next")
			late[i] = time.Since(began) - maxWait
			assert.ErrorContains(b, err, `"code":"unavailable"`)
		})
	}
	calling.Wait()
	server.Thaw()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(callers)), "callers")
	b.ReportMetric(1000*slices.Max(late).Seconds(), "max-late-ms")
	b.ReportMetric(stopAndWeigh(b, s), "server-MiB")
}

// BenchmarkBurstThatIsNeverRead reports the memory held for callers who ask for a full batch and read none of it. Use -benchtime 1x.
func BenchmarkBurstThatIsNeverRead(b *testing.B) {
	s := startService(b, "--config", writeConfig(b, redistest.Start(b), serviceRules))
	callers := make([]caller, min(2000, mostCallers(b)))
	for i := range callers {
		callers[i] = dial(b, s)
		require.NoError(b, callers[i].Conn.(*net.TCPConn).SetReadBuffer(4<<10))
		require.NoError(b, callers[i].send("POST /v1/rules/r/next", `{"count":10000}`))
	}
	watcher := dial(b, s)
	redistest.Await(b, "every batch is drawn", func() bool {
		return strings.Contains(watcher.must(b, "GET /v1/stats"), fmt.Sprintf(`"issued":%d,`, 10_000*len(callers)))
	})
	for _, c := range callers {
		require.NoError(b, c.Close())
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(len(callers)), "callers")
	b.ReportMetric(stopAndWeigh(b, s), "server-MiB")
}
