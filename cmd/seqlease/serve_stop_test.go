package main

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func TestServeStartsBeforeInitAndNeedsNoRestart(t *testing.T) {
	c := newCLI(t, redistest.Start(t).URL())
	s := startService(t, "serve", "--redis", c.url)
	assert.Equal(t, "200 ok", s.get("/healthz"))
	assert.Regexp(t, `^503 .*counter_lost.*seqlease init`, s.get("/readyz"))
	assert.Regexp(t, `^503 .*counter_lost.*seqlease recover`, s.get("/seqno?seqName=order"))
	c.ok("init")
	assert.Equal(t, "200 ok", s.get("/readyz"))
	assert.Regexp(t, `^200 SO\d{8}000001$`, s.get("/seqno?seqName=order"))
}

func TestAQuietServiceShowsAStopWhileItHasStock(t *testing.T) {
	server := redistest.Start(t)
	c := newCLI(t, server.URL())
	c.ok("init")
	t.Setenv("SEQLEASE_ADMIN_TOKEN", "s3cret")
	s := startService(t, "serve", "--redis", c.url)
	s.token = "s3cret"
	const drawOne = "/seqno?seqName=order"
	assert.Regexp(t, `^200 .*000001$`, s.get(drawOne))
	assert.Contains(t, s.get("/metrics"), "\nseqlease_stopped 0\n")

	server.Do("FLUSHALL")
	redistest.Await(t, "the log shows the stop", func() bool { return strings.Contains(s.logged(), "leases are stopped") })
	assert.Contains(t, s.get("/metrics"), "\nseqlease_stopped 1\n")
	assert.Equal(t, "200 ok", s.get("/readyz"))
	assert.Regexp(t, `^200 .*000002$`, s.get(drawOne))
	const drawPastStock = `{"count":10000}`
	assert.Regexp(t, `^503 .*counter_lost.*seqlease recover`, s.ask(http.MethodPost, "/v1/rules/order/next", drawPastStock))
	assert.Contains(t, s.get("/metrics"), `seqlease_stopped_counters{rule="order"} 1`)

	var stop struct{ Server string }
	require.NoError(t, json.Unmarshal([]byte(strings.TrimPrefix(s.get("/v1/recovery"), "200 ")), &stop))
	assert.Regexp(t, `^200 `, s.ask(http.MethodPost, "/v1/recovery", `{"server":"`+stop.Server+`","skip":50000}`))
	assert.Regexp(t, `^200 \{"numbers":\["SO\d{8}05\d{4}"`, s.ask(http.MethodPost, "/v1/rules/order/next", drawPastStock)[:60])
	assert.Contains(t, s.get("/metrics"), `seqlease_stopped_counters{rule="order"} 0`)
	assert.NotContains(t, s.logged(), "s3cret")
}
