package leaser_test

import (
	"errors"
	"fmt"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

// BenchmarkManyKeys leases from many new keys at once, hands all back and lists
// them. It reports how many times faster each is than in the first release,
// which it runs in turn on the same server.
func BenchmarkManyKeys(b *testing.B) {
	const keys = 10_000
	release := compat.Program(b, "testdata/onebyone")
	for _, distance := range []time.Duration{0, time.Millisecond} {
		b.Run(fmt.Sprint("redis ", distance, " away"), func(b *testing.B) {
			server := redistest.Start(b)
			url := server.URL()
			if distance > 0 {
				proxy := redistest.StartProxy(b, server)
				proxy.Delay(distance)
				url = proxy.URL()
			}
			l := connect(b, leaser.RedisOptions{Connection: leaser.Connection{URL: url, Timeout: time.Minute}})
			jobs := []struct {
				name           string
				run            func() error
				release, today time.Duration
			}{
				{name: "lease", run: func() error { return errors.Join(leaseMany(b.Context(), l, keys)...) }},
				{name: "handback", run: func() error { _, err := l.HandBackAll(b.Context(), tailsOfMany(keys)); return err }},
				{name: "list", run: func() error { _, err := l.List(b.Context(), leaser.Query{Prefix: "many"}); return err }},
			}
			for b.Loop() {
				server.Do("FLUSHALL")
				out, err := exec.Command(release, "-url", url, "-keys", fmt.Sprint(keys)).CombinedOutput()
				require.NoError(b, err, "%s", out)
				var took [3]time.Duration
				_, err = fmt.Sscan(string(out), &took[0], &took[1], &took[2])
				require.NoError(b, err)

				server.Do("FLUSHALL")
				for i := range jobs {
					began := time.Now()
					require.NoError(b, jobs[i].run())
					jobs[i].release, jobs[i].today = jobs[i].release+took[i], jobs[i].today+time.Since(began)
				}
			}
			for _, job := range jobs {
				b.ReportMetric(float64(job.release)/float64(job.today), job.name+"-times-faster")
				b.ReportMetric(float64(job.today.Microseconds())/float64(b.N*keys), job.name+"-µs/key")
			}
		})
	}
}
