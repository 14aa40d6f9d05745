//go:build unix

package e2e

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

const workerEnv = "SEQLEASE_TEST_WORKER_CONFIG"

// bareEnv holds the address of a server that does nothing but answer, the baseline of the load benchmarks.
const bareEnv = "SEQLEASE_TEST_BARE_SERVER"

// TestMain turns this binary into a worker or a bare server when a test starts it as one.
func TestMain(m *testing.M) {
	if addr := os.Getenv(bareEnv); addr != "" {
		log.Fatal(serveBare(addr))
	}
	if path := os.Getenv(workerEnv); path != "" {
		if err := work(path); err != nil {
			log.Fatal(err)
		}
		return
	}
	for _, name := range []string{"REDIS_URL", "LEDGER_URL", "CONFIG", "TOKEN", "ADMIN_TOKEN"} {
		_, _ = os.Unsetenv("SEQLEASE_"+name), os.Unsetenv("SEQLEASE_"+name+"_FILE")
	}
	harness.Main(m)
}

// work answers each line "callers count" with one line of numbers from the rule "r" for each caller.
func work(path string) error {
	ctx := context.Background()
	cfg, err := config.Load(path)
	if err != nil {
		return err
	}
	a, err := cfg.Open(ctx)
	if err != nil {
		return err
	}
	seq, err := a.Sequence(ctx, "r")
	for callers, count := 0, 0; err == nil; {
		if _, err := fmt.Scanln(&callers, &count); err != nil {
			break
		}
		lines, errs := make([]string, callers), make([]error, callers)
		var drawing sync.WaitGroup
		for i := range callers {
			drawing.Go(func() {
				numbers := make([]string, count)
				for j := 0; j < count && errs[i] == nil; j++ {
					numbers[j], errs[i] = seq.Next(ctx)
				}
				lines[i] = strings.Join(numbers, " ")
			})
		}
		drawing.Wait()
		if err = cmp.Or(errs...); err == nil {
			fmt.Println(strings.Join(lines, "\n"))
		}
	}
	return cmp.Or(err, a.Close(ctx))
}

// writeConfig sets long limits, or a starved Redis would pass for one that is away, and cost a lease.
func writeConfig(t testing.TB, server *redistest.Server, rest string) string {
	t.Helper()
	return writeYAML(t, fmt.Sprintf("redis: {url: %q, timeout: 1m}\nmax_wait: 1m\nzone: UTC\n%s", server.URL(), rest))
}

// writeYAML writes a config, and sets its Redis up.
func writeYAML(t testing.TB, text string) string {
	t.Helper()
	path := harness.File(t, text)
	cfg, err := config.Load(path)
	require.NoError(t, err)
	require.NoError(t, cfg.Init(t.Context(), config.InitOptions{}))
	return path
}

// A worker is a process that imports the library.
type worker struct {
	t       *testing.T
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	pending int // lines asked for and not yet read
}

func startWorker(t *testing.T, configPath string) *worker {
	t.Helper()
	w := &worker{t: t, cmd: exec.Command(os.Args[0])}
	w.cmd.Env, w.cmd.Stderr = append(os.Environ(), workerEnv+"="+configPath), t.Output()
	out, err := w.cmd.StdoutPipe()
	require.NoError(t, err)
	w.in, err = w.cmd.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, w.cmd.Start())
	w.out = bufio.NewReader(out)
	t.Cleanup(w.kill)
	return w
}

func (w *worker) ask(callers, count int) *worker {
	_, err := fmt.Fprintln(w.in, callers, count)
	require.NoError(w.t, err)
	w.pending += callers
	return w
}

// answers returns each caller's numbers. A failed call ends the worker, and so fails the test.
func (w *worker) answers() (numbers [][]string) {
	w.t.Helper()
	for ; w.pending > 0; w.pending-- {
		line, err := w.out.ReadString('\n')
		require.NoError(w.t, err)
		numbers = append(numbers, strings.Fields(line))
	}
	return numbers
}

// last draws count numbers and returns the last.
func (w *worker) last(count int) string { return w.ask(1, count).answers()[0][count-1] }

func (w *worker) close() {
	require.NoError(w.t, w.in.Close())
	require.NoError(w.t, w.cmd.Wait())
}

func (w *worker) kill() {
	_ = w.cmd.Process.Kill()
	_ = w.cmd.Wait()
}
