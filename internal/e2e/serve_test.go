//go:build unix

package e2e

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
)

func TestTerminationDrainsRequestsAndHandsStockBack(t *testing.T) {
	server := redistest.Start(t)
	s := startService(t, "--config", writeConfig(t, server, serviceRules))
	c := s.dial(t)
	require.Equal(t, "N000000000001", c.must(t, "GET /seqno?seqName=r"))
	assert.Contains(t, c.must(t, "GET /metrics"), `seqlease_issued_total{rule="r"} 1`)

	// The 100 Continue proves that the handler is running when the signal comes.
	_, err := io.WriteString(c, "POST /v1/rules/r/next HTTP/1.1\r\nHost: test\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n")
	require.NoError(t, err)
	_, err = c.reply()
	require.NoError(t, err)
	s.terminate(t)
	s.awaitLog(t, "draining")
	_, err = io.WriteString(c, "{}")
	require.NoError(t, err)
	body, err := c.reply()
	require.NoError(t, err)
	assert.Contains(t, body, "N000000000002")

	require.NoError(t, s.cmd.Wait())
	assert.EqualValues(t, 2, server.Int("GET", "seqlease:n:N"))
}

func TestEmbeddedServiceWarnsAndDropsSilentClients(t *testing.T) {
	t.Parallel()
	s := startService(t, "--embedded")
	s.awaitLog(t, "counters are not kept")
	silent, slow := s.dial(t), s.dial(t)
	_, err := io.WriteString(slow, "POST /v1/rules/order/next HTTP/1.1\r\nHost: test\r\nContent-Length: 99\r\n\r\n{")
	require.NoError(t, err)
	assert.Regexp(t, `^SO\d{8}000001$`, s.dial(t).must(t, "GET /seqno?seqName=order"))
	for _, c := range []caller{silent, slow} {
		_, err := io.ReadAll(c)
		assert.NoError(t, err, "the server hangs up first")
	}
}
