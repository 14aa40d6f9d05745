//go:build unix

package e2e

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
)

const serviceRules = "rules: {r: {pattern: 'N{serial:12}'}}"

func startService(t testing.TB, args ...string) *harness.Service {
	t.Helper()
	return harness.Seqlease(t).Serve(args...)
}

// A caller is one connection, kept open between requests.
type caller struct {
	net.Conn
	replies *bufio.Reader
}

func dial(t testing.TB, s *harness.Service) caller {
	t.Helper()
	conn, err := net.Dial("tcp", s.Addr)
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
