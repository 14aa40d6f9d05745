//go:build unix

package e2e

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

func TestTerminationDrainsRequestsAndHandsStockBack(t *testing.T) {
	server := redistest.Start(t)
	s := startService(t, "--config", writeConfig(t, server, serviceRules))
	c := dial(t, s)
	require.Equal(t, "N000000000001", c.must(t, "GET /seqno?seqName=r"))
	assert.Contains(t, c.must(t, "GET /metrics"), `seqlease_issued_total{rule="r"} 1`)

	// The 100 Continue proves that the handler is running when the signal comes.
	_, err := io.WriteString(c, "POST /v1/rules/r/next HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	require.NoError(t, err)
	_, err = c.reply()
	require.NoError(t, err)
	s.Terminate()
	s.AwaitLog("draining")
	_, err = io.WriteString(c, "{}")
	require.NoError(t, err)
	body, err := c.reply()
	require.NoError(t, err)
	assert.Contains(t, body, "N000000000002")

	require.NoError(t, s.Cmd.Wait())
	assert.EqualValues(t, 2, server.Int("GET", "seqlease:n:N"))
}

func TestEmbeddedServiceWarnsAndDropsSilentClients(t *testing.T) {
	t.Parallel()
	s := startService(t, "--embedded")
	s.AwaitLog("counters are not kept")
	silent, slow := dial(t, s), dial(t, s)
	_, err := io.WriteString(slow, "POST /v1/rules/order/next HTTP/1.1\r\nHost: test\r\nContent-Length: 99\r\n\r\n{")
	require.NoError(t, err)
	assert.Regexp(t, `^SO\d{8}000001$`, dial(t, s).must(t, "GET /seqno?seqName=order"))
	for _, c := range []caller{silent, slow} {
		_, err := io.ReadAll(c)
		assert.NoError(t, err, "the server hangs up first")
	}
}

func TestEmbeddedServiceHasSomethingForEveryView(t *testing.T) {
	t.Parallel()
	// Nothing listens there: a trial must not touch the stores that its environment names.
	absent := "redis://127.0.0.1:" + redistest.FreePort(t)
	s := harness.Seqlease(t, "SEQLEASE_REDIS_URL="+absent, "SEQLEASE_LEDGER_URL="+absent).Serve("--embedded")
	c := dial(t, s)
	for path, want := range map[string]string{
		"/":                                     "<html",
		"/v1/overview":                          `"state":"filling"`,
		"/v1/counters?prefix=BR":                `"total":2`,
		"/v1/counters/claims?key=seqlease:n:C-": `"state":"claimed"`,
		"/v1/events":                            `"kind":"leased"`,
		"/v1/explain?number=c-0000a":            `"holder":`,
		"/v1/rules/invoice/history":             `"action":"created"`,
		"/v1/doctor":                            `"findings":[{`,
		"/metrics":                              "seqlease_ledger_claims_total",
		"/readyz":                               "ok",
	} {
		assert.Contains(t, c.must(t, "GET "+path), want)
	}
	assert.Equal(t, c.must(t, "GET /seqno?seqName=invoice", "Idempotency-Key: k"), c.must(t, "GET /seqno?seqName=invoice", "Idempotency-Key: k"))

	path := regexp.MustCompile(`admin_token_file=(\S+)`).FindStringSubmatch(s.Log())
	require.NotNil(t, path)
	token, err := os.ReadFile(path[1])
	require.NoError(t, err)
	token = bytes.TrimSpace(token)
	assert.NotContains(t, s.Log(), string(token))
	assert.Contains(t, c.must(t, "GET /v1/access", "Authorization: Bearer "+string(token)), `"edit":true`)
}

func TestServiceOnLoopbackRefusesPagesAndForeignHosts(t *testing.T) {
	t.Parallel()
	path := writeConfig(t, redistest.Start(t), serviceRules)
	plain := dial(t, startService(t, "--config", path))
	proxied := dial(t, startService(t, "--config", path, "--allow-host", "numbers.example.com", "--allow-origin", "https://erp.example.com"))
	for _, header := range []string{"Host: numbers.example.com", "Origin: https://erp.example.com"} {
		_, err := plain.call("POST /v1/rules/r/next", header)
		assert.ErrorContains(t, err, "403")
		proxied.must(t, "POST /v1/rules/r/next", header)
	}
}

func TestTokensComeFromFiles(t *testing.T) {
	t.Parallel()
	env := []string{}
	for name, token := range map[string]string{"SEQLEASE_TOKEN": "draw", "SEQLEASE_ADMIN_TOKEN": "admin"} {
		path := filepath.Join(t.TempDir(), "token")
		require.NoError(t, os.WriteFile(path, []byte("\uFEFF"+token+"\r\n"), 0o600))
		env = append(env, name+"_FILE="+path)
	}
	c := dial(t, harness.Seqlease(t, env...).Serve("--embedded"))
	_, err := c.call("GET /seqno?seqName=order")
	assert.ErrorContains(t, err, "401")
	c.must(t, "GET /seqno?seqName=order", "Authorization: Bearer draw")
	assert.Contains(t, c.must(t, "GET /v1/access", "Authorization: Bearer admin"), `"edit":true`)
}

func TestAConnectionPastTheLimitWaitsItsTurn(t *testing.T) {
	t.Parallel()
	s := startService(t, "--embedded", "--max-connections", "1")
	first := dial(t, s)
	first.must(t, "GET /healthz")
	second := dial(t, s)
	require.NoError(t, second.send("GET /healthz", ""))
	require.NoError(t, second.SetReadDeadline(time.Now().Add(200*time.Millisecond)))
	_, err := second.replies.Peek(1)
	require.ErrorIs(t, err, os.ErrDeadlineExceeded)

	require.NoError(t, second.SetReadDeadline(time.Now().Add(time.Minute)))
	require.NoError(t, first.Close())
	body, err := second.reply()
	require.NoError(t, err)
	assert.Equal(t, "ok", body)
}
