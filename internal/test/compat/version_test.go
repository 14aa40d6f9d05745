package compat_test

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

const adminToken = "admin-token-of-the-tests"

var buildToday func(testing.TB) string

func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "compat")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	buildToday = compat.Today(scratch)
	m.Run()
}

// A version is one build of the command, pointed at one Redis.
type version struct {
	t       *testing.T
	program string
	env     []string
}

func released(t *testing.T, redisURL string) version {
	t.Helper()
	return newVersion(t, compat.Command(t), redisURL)
}

func today(t *testing.T, redisURL string) version {
	t.Helper()
	return newVersion(t, buildToday(t), redisURL)
}

// apart gives each version a Redis of its own, so that the same steps must give the same answers.
func apart(t *testing.T) (old, current version) {
	t.Helper()
	return released(t, redistest.Start(t).URL()), today(t, redistest.Start(t).URL())
}

// offline points both versions at a port where nothing listens.
func offline(t *testing.T) (old, current version) {
	t.Helper()
	url := "redis://127.0.0.1:" + redistest.FreePort(t)
	return released(t, url), today(t, url)
}

// together puts both versions on one Redis.
func together(t *testing.T) (server *redistest.Server, old, current version) {
	t.Helper()
	server = redistest.Start(t)
	return server, released(t, server.URL()), today(t, server.URL())
}

func newVersion(t *testing.T, program, redisURL string) version {
	return version{t, program, []string{
		"SEQLEASE_CONFIG=testdata/seqlease.yaml", "SEQLEASE_REDIS_URL=" + redisURL, "SEQLEASE_ADMIN_TOKEN=" + adminToken,
	}}
}

type outcome struct {
	status         int
	stdout, stderr string
}

// try splits line at spaces.
func (v version) try(line string) outcome {
	v.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(v.t.Context(), v.program, strings.Fields(line)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = v.env, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(v.t, err, new(*exec.ExitError))
	}
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

// run is try for a line that must succeed. It returns the output.
func (v version) run(line string) string {
	v.t.Helper()
	result := v.try(line)
	require.Zero(v.t, result.status, "seqlease %s: %s", line, result.stderr)
	return strings.TrimSpace(result.stdout)
}

// A service is a running `seqlease serve`.
type service struct {
	url  string
	stop func()
}

func (v version) serve() service {
	v.t.Helper()
	cmd := exec.Command(v.program, "serve", "--listen", "127.0.0.1:0")
	cmd.Env = v.env
	stderr, err := cmd.StderrPipe()
	require.NoError(v.t, err)
	require.NoError(v.t, cmd.Start())
	var drained sync.WaitGroup
	stop := sync.OnceFunc(func() {
		assert.NoError(v.t, cmd.Process.Signal(os.Interrupt))
		drained.Wait()
		assert.NoError(v.t, cmd.Wait())
	})
	v.t.Cleanup(stop)

	var printed strings.Builder
	listening := regexp.MustCompile(`listening.*(http://[\d.:]+)`)
	for lines := bufio.NewScanner(stderr); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			drained.Go(func() { _, _ = io.Copy(io.Discard, stderr) })
			return service{match[1], stop}
		}
		fmt.Fprintln(&printed, lines.Text())
	}
	v.t.Fatalf("seqlease serve ended:\n%s", &printed)
	return service{}
}

// A request is sent with the admin token unless header replaces it.
type request struct{ method, path, body, header string }

type response struct {
	status int
	header http.Header
	body   string
}

func (s service) send(r request) (response, error) {
	req, err := http.NewRequest(r.method, s.url+r.path, strings.NewReader(r.body))
	if err != nil {
		return response{}, err
	}
	req.Header.Set("Authorization", "Bearer "+adminToken)
	if name, value, ok := strings.Cut(r.header, ": "); ok {
		req.Header.Set(name, value)
	}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		return response{}, err
	}
	body, err := io.ReadAll(res.Body)
	return response{res.StatusCode, res.Header, string(body)}, errors.Join(err, res.Body.Close())
}
