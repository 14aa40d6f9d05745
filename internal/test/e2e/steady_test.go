//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

// BenchmarkSteady holds many connections, on each of which a caller draws again as soon as it has
// its answer. The service and a bare net/http handler take turns, so that a noisy moment hits both.
// One run is all the turns, so use -benchtime 1x.
func BenchmarkSteady(b *testing.B) {
	const turns, length = 3, 3 * time.Second
	for _, wanted := range []int{64, 20_000} {
		b.Run(fmt.Sprintf("callers=%d", wanted), func(b *testing.B) {
			callers := min(wanted, mostCallers(b))
			if callers < wanted {
				b.Logf("this machine's limit on open files (ulimit -Hn) allows %d callers", callers)
			}
			var own, bare load
			for range turns {
				own.add(b, startService(b, "--config", writeConfig(b, redistest.Start(b), serviceRules)), callers, length)
				bare.add(b, startBare(b), callers, length)
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(float64(callers), "callers")
			own.report(b, "")
			bare.report(b, "bare-")
			b.ReportMetric(own.rate()/bare.rate(), "x-bare-rate")
			b.ReportMetric(float64(own.duplicates), "duplicates")
			assert.Zero(b, own.duplicates)
		})
	}
}

func TestSteadyCallersGetNoNumberTwice(t *testing.T) {
	var own, bare load
	own.add(t, startService(t, "--config", writeConfig(t, redistest.Start(t), serviceRules)), 200, 100*time.Millisecond)
	bare.add(t, startBare(t), 2, time.Millisecond)
	assert.Zero(t, own.duplicates)
	assert.Positive(t, bare.duplicates, "the count sees a server that repeats itself")
}

// mostCallers leaves the load and the server some files for other uses.
func mostCallers(t testing.TB) int {
	var limit syscall.Rlimit
	require.NoError(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	return int(min(limit.Cur, 1<<20)) - 100
}

func startBare(t testing.TB) *harness.Service {
	addr, cmd := "127.0.0.1:"+redistest.FreePort(t), exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), bareEnv+"="+addr)
	return harness.StartService(t, addr, cmd)
}

// serveBare answers with a constant of the same length as the service's answer, with no routing and no timeouts.
func serveBare(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	log.Print("listening")
	return http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"numbers":["N000000000001"]}`+"\n")
	}))
}

// A load sums up the turns of one kind of server.
type load struct {
	latencies  []time.Duration
	took       time.Duration
	duplicates int
	peakMiB    float64
}

// add loads the server for about length, and then ends it. Connecting and each caller's first request are not timed.
func (l *load) add(t testing.TB, s *harness.Service, callers int, length time.Duration) {
	drawers := connect(s.Addr, callers)
	for _, d := range drawers {
		if d.conn != nil {
			defer d.conn.Close()
		}
	}
	var drawing sync.WaitGroup
	var began time.Time
	barrier := make(chan struct{})
	for _, d := range drawers {
		drawing.Go(func() {
			<-barrier
			d.drawUntil(began, began.Add(length))
		})
	}
	began = time.Now()
	close(barrier)
	drawing.Wait()
	l.took += time.Since(began)

	var serials []int64
	for _, d := range drawers {
		require.NoError(t, d.err)
		serials, l.latencies = append(serials, d.serials...), append(l.latencies, d.latencies...)
	}
	slices.Sort(serials)
	l.duplicates += len(serials) - len(slices.Compact(serials))
	l.peakMiB = max(l.peakMiB, weighAndEnd(s, func() {
		require.NoError(t, s.Cmd.Process.Kill())
		_ = s.Cmd.Wait()
	}))
}

// connect works in lots, so that the first caller has not idled out by the time that the last is ready.
func connect(addr string, callers int) []*drawer {
	// Linux gives even ports to connect and odd ones to bind, and searches slowly once either kind runs out.
	dialers := [2]net.Dialer{{}, {LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}}
	drawers := make([]*drawer, callers)
	for lot := range slices.Chunk(drawers, 500) {
		var connecting sync.WaitGroup
		for i := range lot {
			lot[i] = &drawer{}
			connecting.Go(func() { lot[i].err = lot[i].connect(&dialers[i%2], addr) })
		}
		connecting.Wait()
	}
	return drawers
}

func (l *load) rate() float64 { return float64(len(l.latencies)) / l.took.Seconds() }

func (l *load) report(b *testing.B, prefix string) {
	slices.Sort(l.latencies)
	b.ReportMetric(l.rate(), prefix+"requests/s")
	b.ReportMetric(1000*l.latencies[len(l.latencies)*99/100].Seconds(), prefix+"p99-ms")
	b.ReportMetric(l.peakMiB, prefix+"MiB")
}

// A drawer is a caller that does as little as it can, since its work hides the difference between two servers.
type drawer struct {
	conn      net.Conn
	buffer    [512]byte
	serials   []int64
	latencies []time.Duration
	err       error
}

var drawRequest = []byte("POST /v1/rules/r/next HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")

func (d *drawer) connect(dialer *net.Dialer, addr string) (err error) {
	if d.conn, err = dialer.Dial("tcp", addr); err != nil {
		return err
	}
	// With no TIME_WAIT, the next turn finds its ports free.
	return errors.Join(d.conn.(*net.TCPConn).SetLinger(0), d.conn.SetDeadline(time.Now().Add(2*time.Minute)), d.draw())
}

// drawUntil times each request from the end of the one before, so that no waiting goes uncounted.
func (d *drawer) drawUntil(last, end time.Time) {
	for d.err == nil && last.Before(end) {
		d.err = d.draw()
		now := time.Now()
		d.latencies, last = append(d.latencies, now.Sub(last)), now
	}
}

func (d *drawer) draw() error {
	if _, err := d.conn.Write(drawRequest); err != nil {
		return err
	}
	var answer []byte
	for !bytes.HasSuffix(answer, []byte("}\n")) && len(answer) < len(d.buffer) {
		n, err := d.conn.Read(d.buffer[len(answer):])
		if err != nil {
			return err
		}
		answer = d.buffer[:len(answer)+n]
	}
	_, number, _ := bytes.Cut(answer, []byte(`["N`))
	serial, err := strconv.ParseInt(string(bytes.TrimSuffix(number, []byte("\"]}\n"))), 10, 64)
	if err != nil {
		return fmt.Errorf("the answer holds no number: %s", answer)
	}
	d.serials = append(d.serials, serial)
	return nil
}
