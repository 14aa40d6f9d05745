package harness

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

// A Service is a process that serves HTTP on loopback. It is killed when the test ends.
type Service struct {
	Cmd  *exec.Cmd
	Addr string

	t      testing.TB
	log    string // the path of its standard error
	client *http.Client
}

// Serve starts "seqlease serve" with further arguments.
func (c Command) Serve(args ...string) *Service {
	c.t.Helper()
	addr := "127.0.0.1:" + redistest.FreePort(c.t)
	cmd := exec.Command(c.Program, append([]string{"serve", "--listen", addr}, args...)...)
	cmd.Env = c.Env
	return StartService(c.t, addr, cmd)
}

// StartService runs any server, and returns once it has logged that it listens on addr.
func StartService(t testing.TB, addr string, cmd *exec.Cmd) *Service {
	t.Helper()
	s := &Service{Cmd: cmd, Addr: addr, t: t, log: filepath.Join(t.TempDir(), "log")}
	s.client = &http.Client{Transport: &http.Transport{}, Timeout: time.Minute}
	log, err := os.Create(s.log)
	require.NoError(t, err)
	defer log.Close()
	cmd.Stderr = log
	require.NoError(t, cmd.Start())
	t.Cleanup(s.Kill)
	s.AwaitLog("listening")
	return s
}

// Log returns what the service has logged.
func (s *Service) Log() string {
	log, _ := os.ReadFile(s.log)
	return string(log)
}

// AwaitLog waits until the log holds text. If it never does, the log is shown.
func (s *Service) AwaitLog(text string) {
	s.t.Helper()
	defer func() {
		if log := s.Log(); !strings.Contains(log, text) {
			s.t.Log(log)
		}
	}()
	redistest.Await(s.t, "the service logs "+text, func() bool { return strings.Contains(s.Log(), text) })
}

// Terminate sends SIGTERM, and does not wait.
func (s *Service) Terminate() { require.NoError(s.t, s.Cmd.Process.Signal(syscall.SIGTERM)) }

// Stop ends the service as a deploy does. The error is its exit status.
func (s *Service) Stop() error {
	s.Terminate()
	return s.Cmd.Wait()
}

// Kill ends the service as kill -9 does.
func (s *Service) Kill() {
	_ = s.Cmd.Process.Kill()
	_ = s.Cmd.Wait()
}

// A Response is an answer that has been read whole.
type Response struct {
	Status int
	Header http.Header
	Body   string
}

// Send makes a request, given as "METHOD /path" or "METHOD /path BODY", with "Name: value" headers.
func (s *Service) Send(request string, headers ...string) (Response, error) {
	method, rest, _ := strings.Cut(request, " ")
	path, body, _ := strings.Cut(rest, " ")
	r, err := http.NewRequest(method, "http://"+s.Addr+path, strings.NewReader(body))
	if err != nil {
		return Response{}, err
	}
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		r.Header.Set(name, value)
	}
	response, err := s.client.Do(r)
	if err != nil {
		return Response{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return Response{response.StatusCode, response.Header, string(text)}, err
}
