//go:build faults

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

const movingConfig = `max_wait: 200ms
rules:
  order: {pattern: "SO{serial:8}", lease: {size: 20}}
  invoice: {pattern: "INV{serial:8}", ordered: true, on_loss: refuse}
  tenant: {pattern: "T{var:id}-{serial:5}"}
`

// A fleet is four servers, two of them of the first release, each with a caller that never rests.
type fleet struct {
	t       *testing.T
	members []*member
	tenant  atomic.Int64 // all callers ask for this one, so each new value is a counter that first appears then

	mu     sync.Mutex
	issued map[string]int
}

type member struct {
	program string
	process *exec.Cmd
	url     atomic.Pointer[string]
	rounds  atomic.Int64
}

func (f *fleet) start(m *member) {
	process := exec.Command(m.program, "serve", "--listen", "127.0.0.1:0")
	log, err := process.StderrPipe()
	require.NoError(f.t, err)
	require.NoError(f.t, process.Start())
	f.t.Cleanup(func() { _ = process.Process.Kill(); _ = process.Wait() })
	m.process = process
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if url := regexp.MustCompile(`http://[\d.:]+`).FindString(lines.Text()); url != "" {
			m.url.Store(&url)
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return
		}
	}
	f.t.Fatal("the server did not start")
}

func (f *fleet) restart(m *member) {
	require.NoError(f.t, m.process.Process.Signal(syscall.SIGTERM))
	_ = m.process.Wait()
	f.start(m)
}

func (f *fleet) call(ctx context.Context, m *member) {
	for ; ctx.Err() == nil; m.rounds.Add(1) {
		for _, rule := range []string{"order", "invoice", "stored"} {
			f.draw(m, rule, "")
		}
		f.draw(m, "tenant", fmt.Sprintf(`{"vars": {"id": "%d"}}`, f.tenant.Load()))
	}
}

func (f *fleet) draw(m *member, rule, body string) {
	response, err := http.Post(*m.url.Load()+"/v1/rules/"+rule+"/next", "application/json", strings.NewReader(body))
	if err != nil {
		return
	}
	defer response.Body.Close()
	var answer struct{ Numbers []string }
	_ = json.NewDecoder(response.Body).Decode(&answer)
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, number := range answer.Numbers {
		f.issued[number]++
	}
}

// work brings in a new tenant, and waits until every caller has had a whole round with it.
func (f *fleet) work() {
	f.tenant.Add(1)
	for _, m := range f.members {
		goal := m.rounds.Load() + 2
		redistest.Await(f.t, "a caller goes round", func() bool { return m.rounds.Load() >= goal })
	}
}

func (f *fleet) count(prefix string) (issued, repeated int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for number, times := range f.issued {
		if strings.HasPrefix(number, prefix) {
			issued, repeated = issued+times, repeated+times-1
		}
	}
	return issued, repeated
}

// documentedSteps returns the commands of the manual's procedure, up to the restart.
func documentedSteps(t *testing.T) (steps []string) {
	page, err := os.ReadFile("../../docs/backup.md")
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## Moving to another Redis")
	section, _, _ = strings.Cut(section, "\nBetween step 2")
	for _, found := range regexp.MustCompile(`(?m)^(?:\$ )?((?:seqlease|export) .*)$`).FindAllStringSubmatch(section, -1) {
		steps = append(steps, found[1])
	}
	require.Equal(t, "seqlease serve", steps[len(steps)-1])
	return steps
}

func moveUnderLoad(t *testing.T, today string, steps []string) *fleet {
	oldServer, newServer, config := redistest.Start(t), redistest.Start(t), filepath.Join(t.TempDir(), "seqlease.yaml")
	require.NoError(t, os.WriteFile(config, []byte(movingConfig), 0o600))
	operator := newCLI(t, "")
	t.Setenv("SEQLEASE_CONFIG", config)
	t.Setenv("SEQLEASE_REDIS_URL", oldServer.URL())
	operator.ok("rules put stored --pattern ST{serial:8}")

	f := &fleet{t: t, issued: map[string]int{}}
	ctx, stop := context.WithTimeout(t.Context(), 3*time.Minute)
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for _, program := range []string{today, compat.Command(t), today, compat.Command(t)} {
		m := &member{program: program}
		f.start(m)
		f.members = append(f.members, m)
		callers.Go(func() { f.call(ctx, m) })
	}
	redistest.Await(t, "the load is on", func() bool { issued, _ := f.count("INV"); return issued > 200 })

	for _, step := range steps {
		step = strings.ReplaceAll(step, "redis://new-redis:6379", newServer.URL())
		if setting, ok := strings.CutPrefix(step, "export "); ok {
			name, value, _ := strings.Cut(setting, "=")
			t.Setenv(name, value)
		} else if step != "seqlease serve" {
			operator.ok(strings.TrimPrefix(step, "seqlease "))
		}
		f.work()
	}
	for _, m := range f.members {
		f.restart(m)
		f.work()
	}
	for _, prefix := range []string{"SO", "INV", "ST", "T"} {
		before, _ := f.count(prefix)
		redistest.Await(t, prefix+" goes on", func() bool { issued, _ := f.count(prefix); return issued > before+100 })
	}
	return f
}

func TestMoveUnderLoad(t *testing.T) {
	today, steps := compat.Today(t.TempDir())(t), documentedSteps(t)
	t.Run("by the manual", func(t *testing.T) {
		issued, repeated := moveUnderLoad(t, today, steps).count("")
		t.Logf("%d numbers, %d repeated", issued, repeated)
		assert.Zero(t, repeated)
	})
	t.Run("control: counters that appear later are not stopped", func(t *testing.T) {
		for i, step := range steps {
			steps[i] = strings.Replace(step, "seqlease move", "seqlease move --services-stopped", 1)
		}
		f := moveUnderLoad(t, today, steps)
		_, repeated := f.count("")
		_, ofNewTenants := f.count("T")
		t.Logf("%d repeated", repeated)
		assert.Positive(t, ofNewTenants)
		assert.Equal(t, ofNewTenants, repeated, "the marks alone stop every counter that exists")
	})
}
