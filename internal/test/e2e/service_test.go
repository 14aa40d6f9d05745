//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

const serviceRules = "rules: {r: {pattern: 'N{serial:12}'}}"

var binaryDir string

var buildBinary = sync.OnceValues(func() (path string, err error) {
	if binaryDir, err = os.MkdirTemp("", "seqlease"); err != nil {
		return "", err
	}
	path = filepath.Join(binaryDir, "seqlease")
	if output, err := exec.Command("go", "build", "-o", path, "../../../cmd/seqlease").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w: %s", err, output)
	}
	return path, nil
})

// A service is the real binary, serving on loopback.
type service struct {
	cmd  *exec.Cmd
	addr string
	log  string // the path of its standard error
}

func startService(t testing.TB, args ...string) *service {
	t.Helper()
	return startServiceWith(t, nil, args...)
}

func startServiceWith(t testing.TB, env []string, args ...string) *service {
	t.Helper()
	binary, err := buildBinary()
	require.NoError(t, err)
	addr := "127.0.0.1:" + redistest.FreePort(t)
	cmd := exec.Command(binary, append([]string{"serve", "--listen", addr}, args...)...)
	cmd.Env = append(os.Environ(), env...)
	return start(t, addr, cmd)
}

// start runs a server, and returns once it has logged that it listens on addr.
func start(t testing.TB, addr string, cmd *exec.Cmd) *service {
	t.Helper()
	s := &service{cmd: cmd, addr: addr, log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.log)
	require.NoError(t, err)
	defer log.Close()
	s.cmd.Stderr = log
	require.NoError(t, s.cmd.Start())
	t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		_ = s.cmd.Wait()
	})
	s.awaitLog(t, "listening")
	return s
}

func (s *service) awaitLog(t testing.TB, text string) {
	t.Helper()
	redistest.Await(t, "the service logs "+text, func() bool {
		log, _ := os.ReadFile(s.log)
		return strings.Contains(string(log), text)
	})
}

func (s *service) terminate(t testing.TB) { require.NoError(t, s.cmd.Process.Signal(syscall.SIGTERM)) }

// A caller is one connection, kept open between requests.
type caller struct {
	net.Conn
	replies *bufio.Reader
}

func (s *service) dial(t testing.TB) caller {
	t.Helper()
	conn, err := net.Dial("tcp", s.addr)
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(2*time.Minute)))
	t.Cleanup(func() { _ = conn.Close() })
	return caller{Conn: conn, replies: bufio.NewReaderSize(conn, 512)}
}

// send writes "METHOD /path" with a body and "Name: value" headers.
func (c caller) send(line, body string, headers ...string) error {
	if len(headers) == 0 || !strings.HasPrefix(headers[0], "Host:") {
		headers = append(headers, "Host: test")
	}
	_, err := fmt.Fprintf(c, "%s HTTP/1.1\r\n%s\r\nContent-Length: %d\r\n\r\n%s", line, strings.Join(headers, "\r\n"), len(body), body)
	return err
}

// call sends a request with no body, and returns the body of the answer.
func (c caller) call(line string, headers ...string) (string, error) {
	if err := c.send(line, "", headers...); err != nil {
		return "", err
	}
	return c.reply()
}

func (c caller) reply() (string, error) {
	response, err := http.ReadResponse(c.replies, nil)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode > http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, body)
	}
	return string(body), err
}

func (c caller) must(t testing.TB, line string, headers ...string) string {
	t.Helper()
	body, err := c.call(line, headers...)
	require.NoError(t, err)
	return body
}
