// Package redistest starts real Redis servers on loopback for tests and
// benchmarks, and stops them when the test ends.
//
// It runs redis-server from PATH, or the program that SEQLEASE_TEST_REDIS_SERVER names:
// Redis 6.2 or later, or Valkey.
// Without one a test is skipped, or fails if CI is true.
package redistest

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/testproc"
)

// Server is one redis-server process. It has no persistence unless its config asks for it.
type Server struct {
	Addr string
	Port string

	t        testing.TB
	program  string
	dir      string
	args     []string
	password string
	process  *testproc.Process
}

// Start starts a server with the given lines of redis.conf.
func Start(t testing.TB, config ...string) *Server {
	t.Helper()
	return start(t, FreePort(t), nil, serverConfig(config))
}

func serverConfig(config []string) []string {
	return append([]string{`save ""`, "repl-diskless-sync-delay 0", "dir ."}, config...)
}

func start(t testing.TB, port string, flags, config []string) *Server {
	t.Helper()
	s := &Server{t: t, program: findProgram(t), dir: t.TempDir(), Port: port}
	s.Addr = "127.0.0.1:" + s.Port
	for _, line := range config {
		if password, ok := strings.CutPrefix(line, "requirepass "); ok {
			s.password = password
		}
	}
	path := filepath.Join(s.dir, "redis.conf")
	config = append([]string{"bind 127.0.0.1", "port " + s.Port}, config...)
	require.NoError(t, os.WriteFile(path, []byte(strings.Join(config, "\n")+"\n"), 0o600))
	s.args = append([]string{path}, flags...)
	t.Cleanup(s.Kill)
	s.Restart()
	return s
}

func findProgram(t testing.TB) string {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv("SEQLEASE_TEST_REDIS_SERVER"), "redis-server"))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs a real Redis: %v", err)
	} else if err != nil {
		t.Skipf("this test needs a real Redis: %v", err)
	}
	return program
}

// URL returns the server's address as a Redis URL, with its password.
func (s *Server) URL() string {
	if s.password != "" {
		return "redis://:" + s.password + "@" + s.Addr
	}
	return "redis://" + s.Addr
}

// Kill ends the server and its forks as kill -9 does. Its files stay.
func (s *Server) Kill() {
	if s.process != nil {
		s.process.Kill()
	}
}

func (s *Server) killed() bool {
	_, ended := s.process.Ended()
	return ended
}

// Restart kills the process if it runs, and starts it again on the same port and files.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	cmd := exec.Command(s.program, s.args...)
	cmd.Dir = s.dir
	s.process = testproc.Start(s.t, cmd)
	Await(s.t, "the server answers", func() bool {
		if log, ended := s.process.Ended(); ended {
			s.t.Fatalf("redis-server stopped:\n%s", log)
		}
		_, err := s.Try("PING")
		return err == nil
	})
}

// Try runs one command on a fresh connection and returns its reply as text.
// The elements of an array stand one to a line.
func (s *Server) Try(command string, args ...string) (string, error) {
	reply, err := s.send(command, args)
	return flatten(reply), err
}

func (s *Server) send(command string, args []string) (any, error) {
	conn, err := redis.Dial("tcp", s.Addr, redis.DialPassword(s.password), redis.DialReadTimeout(5*time.Second))
	if err != nil {
		return nil, err
	}
	reply, err := conn.Do(command, redis.Args{}.AddFlat(args)...)
	return reply, errors.Join(err, conn.Close())
}

func flatten(reply any) string {
	switch reply := reply.(type) {
	case nil:
		return ""
	case []byte:
		return string(reply)
	case []any:
		lines := make([]string, len(reply))
		for i, element := range reply {
			lines[i] = flatten(element)
		}
		return strings.Join(lines, "\n")
	}
	return fmt.Sprint(reply)
}

// Do is Try for a command that must succeed.
func (s *Server) Do(command string, args ...string) string {
	s.t.Helper()
	reply, err := s.Try(command, args...)
	require.NoError(s.t, err, "%s %v", command, args)
	return reply
}

// Strings is Do for a reply that is an array, whose elements may hold line breaks.
func (s *Server) Strings(command string, args ...string) []string {
	s.t.Helper()
	elements, err := redis.Strings(s.send(command, args))
	require.NoError(s.t, err, "%s %v", command, args)
	return elements
}

// Int is Do for a reply that is a number.
func (s *Server) Int(command string, args ...string) int64 {
	s.t.Helper()
	n, err := strconv.ParseInt(s.Do(command, args...), 10, 64)
	require.NoError(s.t, err)
	return n
}

// Info returns one field of INFO, or "" if the server does not answer.
func (s *Server) Info(field string) string {
	info, _ := s.Try("INFO", "everything")
	_, rest, _ := strings.Cut(info, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

// Major returns the server's major version, as Redis counts them. Valkey says 7.
func (s *Server) Major() (major int) {
	_, _ = fmt.Sscanf(s.Info("redis_version"), "%d.", &major)
	return major
}

// Calls returns how often the server has run a command, in scripts too.
func (s *Server) Calls(command string) (calls int) {
	_, _ = fmt.Sscanf(s.Info("cmdstat_"+command), "calls=%d", &calls)
	return calls
}

// Await polls, on the test's goroutine, until done is true. It fails the test after 60 seconds.
func Await(t testing.TB, what string, done func() bool) {
	t.Helper()
	poll := time.NewTicker(5 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(60 * time.Second); !done(); <-poll.C {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
