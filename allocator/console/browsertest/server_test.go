package browsertest

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/internal/test/testproc"
)

const adminToken, drawToken, readToken = "the-admin-token-of-the-test", "the-draw-token-of-the-test", "the-read-token-of-the-test"

// fileRules lease ten serials at a time, so that counters stand where a test expects them.
const fileRules = `
zone: UTC
lease: {size: 10}
rules:
  order: {name: Sales order, pattern: "SO{date:yyyyMMdd}{serial:6}"}
  ticket: {pattern: "TK-{serial:4}", on_loss: refuse}
  site: {pattern: "WZ-{var:site}-{serial:4}"}
  tenant: {pattern: "N-{serial:4}", scope: [tenant]}
`

// patientLimits keep a starved Redis from passing for one that is away, which would cost a lease and leave a gap.
const patientLimits = "redis: {timeout: 1m}\nmax_wait: 1m\n"

// A server is "seqlease serve" on a Redis of its own.
type server struct {
	t        *testing.T
	url      string
	redis    *redistest.Server
	ledger   *redistest.Server // nil without one
	postgres *sqltest.Server   // nil without one
	dir      string
	env      []string
	stop     func()
}

// newServer does not start the server. Each setting is a NAME=value for its environment.
func newServer(t *testing.T, config string, settings ...string) *server {
	t.Helper()
	browser(t) // to skip early
	s := &server{t: t, redis: redistest.Start(t), dir: t.TempDir(), url: "http://127.0.0.1:" + redistest.FreePort(t)}
	s.env = append([]string{"SEQLEASE_REDIS_URL=" + s.redis.URL(), "SEQLEASE_ADMIN_TOKEN=" + adminToken}, settings...)
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "seqlease.yaml"), []byte(patientLimits+config), 0o600))
	s.run("init")
	return s
}

func startServer(t *testing.T, settings ...string) *server {
	t.Helper()
	return newServer(t, fileRules, settings...).start()
}

// withLedger gives the server a second Redis as its ledger.
func (s *server) withLedger() *server {
	s.t.Helper()
	s.ledger = redistest.Start(s.t)
	s.env = append(s.env, "SEQLEASE_LEDGER_URL="+s.ledger.URL())
	s.run("init")
	return s
}

// withPostgres gives the server a ledger on PostgreSQL.
func (s *server) withPostgres() *server {
	s.t.Helper()
	s.postgres = sqltest.Start(s.t, sqltest.Postgres)
	s.env = append(s.env, "SEQLEASE_LEDGER_URL="+s.postgres.URL())
	s.run("init")
	return s
}

func (s *server) command(args ...string) *exec.Cmd {
	s.t.Helper()
	program, err := buildCommand()
	require.NoError(s.t, err)
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = s.dir, s.env
	return cmd
}

// run runs another seqlease process on the same stores.
func (s *server) run(args ...string) {
	s.t.Helper()
	output, err := s.command(args...).CombinedOutput()
	require.NoError(s.t, err, "%s", output)
}

func (s *server) start(flags ...string) *server {
	s.t.Helper()
	process := testproc.Start(s.t, s.command(append([]string{"serve", "--listen", strings.TrimPrefix(s.url, "http://")}, flags...)...))
	s.stop = process.Kill
	s.t.Cleanup(func() {
		process.Kill()
		log, _ := process.Ended()
		s.t.Log(log)
	})
	redistest.Await(s.t, "the server answers", func() bool {
		_, ended := process.Ended()
		require.False(s.t, ended, "the server stopped")
		status, _ := s.try(http.MethodGet, "/healthz", "")
		return status == http.StatusOK
	})
	return s
}

// try calls the API as the admin. The status is 0 if there is no answer.
func (s *server) try(method, path, body string, header ...string) (status int, answer string) {
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header.Set("Authorization", "Bearer "+adminToken)
	for i := 0; i < len(header); i += 2 {
		request.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (s *server) call(method, path, body string, header ...string) string {
	s.t.Helper()
	status, answer := s.try(method, path, body, header...)
	require.Equal(s.t, 2, status/100, "%s %s: %s", method, path, answer)
	return answer
}

func rulePath(id string) string { return "/v1/rules/" + url.PathEscape(id) }

func (s *server) draw(id, body string) {
	s.t.Helper()
	s.call(http.MethodPost, rulePath(id)+"/next", body)
}

func (s *server) putRule(id, rule string) {
	s.t.Helper()
	s.call(http.MethodPut, rulePath(id), rule, "Seqlease-Editor", "night-shift")
}

func (s *server) rule(id string) string {
	s.t.Helper()
	return s.call(http.MethodGet, rulePath(id), "")
}

// stopTicket makes Redis forget part of the counter of the rule "ticket", which then refuses to go on.
func (s *server) stopTicket() {
	s.t.Helper()
	s.draw("ticket", `{"count": 50}`)
	s.redis.Do("SET", "seqlease:n:TK-", "5")
	redistest.Await(s.t, "the counter refuses", func() bool {
		status, _ := s.try(http.MethodPost, rulePath("ticket")+"/next", `{"count": 30}`)
		return status == http.StatusServiceUnavailable
	})
}
