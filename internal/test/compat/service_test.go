package compat_test

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/internal/test/compat"
)

var session = []request{
	{method: "GET", path: "/healthz"},
	{method: "GET", path: "/readyz"},
	{method: "POST", path: "/v1/rules/order/next"},
	{method: "POST", path: "/v1/rules/zone/next", body: `{"count": 2, "vars": {"site": "SH"}}`},
	{method: "POST", path: "/v1/rules/invoice/next", body: `{"at": "2026-03-31"}`, header: "Content-Type: application/x-www-form-urlencoded"},
	{method: "POST", path: "/v1/rules/zone/next"},
	{method: "POST", path: "/v1/rules/order/next", body: `{"count": 10001}`},
	{method: "POST", path: "/v1/rules/order/next", body: `{"at": "soon"}`},
	{method: "POST", path: "/v1/rules/tiny/next", body: `{"count": 10}`},
	{method: "POST", path: "/v1/rules/nobody/next"},
	{method: "GET", path: "/v1/rules/order/next"},
	{method: "GET", path: "/v1/nothing"},
	{method: "HEAD", path: "/seqno?seqName=order"},
	{method: "GET", path: "/seqno?seqName=order"},
	{method: "POST", path: "/seqno", body: "sysTemNo=ERP&seqName=WH&iVar=00", header: "Content-Type: application/x-www-form-urlencoded"},
	{method: "PUT", path: "/v1/rules/ticket", body: `{"pattern": "TK{serial:5}"}`, header: "Authorization: Bearer wrong"},
	{method: "PUT", path: "/v1/rules/ticket", body: `{"pattern": "TK{serial:5}"}`, header: "If-None-Match: *"},
	{method: "PUT", path: "/v1/rules/ticket", body: `{"pattern": "TK{serial:5}"}`, header: "If-None-Match: *"},
	{method: "PUT", path: "/v1/rules/ticket", body: `{"pattern": "TK{serial:5}", "name": "Ticket", "lease": {"size": 5}}`},
	{method: "PUT", path: "/v1/rules/year", body: `{"pattern": "Y{fy:yy}{serial:5}", "year_start": 4, "reset": "year", "zone": "UTC",
		"day_start": "04:00", "start": 10, "key": "years", "retain": "30d", "length": 8, "overflow": "error",
		"ordered": true, "allow_overlap": true, "on_loss": "skip", "loss_skip": 9}`},
	{method: "PUT", path: "/v1/rules/twin", body: `{"pattern": "TK{serial:5}", "key": "other"}`},
	{method: "PUT", path: "/v1/rules/bad", body: `{"pattern": "no serial"}`},
	{method: "POST", path: "/v1/rules/ticket/next"},
	{method: "GET", path: "/v1/rules/year"},
	{method: "GET", path: "/v1/rules/receipt"},
	{method: "GET", path: "/v1/rules"},
	{method: "GET", path: "/v1/rules?limit=2&after=invoice"},
	{method: "GET", path: "/v1/rules?prefix=t&reset=never&width_above=2&width_below=6"},
	{method: "GET", path: "/v1/rules?key=seq_payment"},
	{method: "GET", path: "/v1/rules/receipt/preview?at=2026-03-31"},
	{method: "GET", path: "/v1/rules/zone/preview?var=site=SH"},
	{method: "GET", path: "/v1/rules/receipt/parse?number=R260331-0500"},
	{method: "GET", path: "/v1/rules/zone/parse?number=WZ-SH-07"},
	{method: "GET", path: "/v1/rules/zone/parse?number=nonsense"},
	{method: "DELETE", path: "/v1/rules/ticket", header: `If-Match: "stale"`},
	{method: "DELETE", path: "/v1/rules/ticket?forget=true"},
	{method: "GET", path: "/metrics"},
}

func TestClientsGetTheSameAnswers(t *testing.T) {
	t.Parallel()
	old, current := apart(t)
	oldService, currentService := old.serve(), current.serve()
	for _, r := range session {
		step := r.method + " " + r.path + " " + r.body
		want, err := oldService.send(r)
		require.NoError(t, err, step)
		got, err := currentService.send(r)
		require.NoError(t, err, step)

		assert.Equal(t, want.status, got.status, "%s: %s", step, got.body)
		assert.Equal(t, want.header.Get("Content-Type"), got.header.Get("Content-Type"), step)
		assert.Equal(t, want.header.Get("ETag") != "", got.header.Get("ETag") != "", step)
		switch {
		case r.path == "/metrics":
			require.Contains(t, seriesOf(want.body), `seqlease_issued_total{rule="order"}`)
			assert.Subset(t, seriesOf(got.body), seriesOf(want.body))
		case strings.Contains(want.header.Get("Content-Type"), "json"):
			assertKeepsJSON(t, step, want.body, got.body, true)
		default:
			assert.Equal(t, want.body, got.body, step)
		}
	}
}

// seriesOf returns the type of each of seqlease's metrics, and each series with its labels.
func seriesOf(exposition string) []string {
	return regexp.MustCompile(`(?m)^(# TYPE seqlease_.*|seqlease_\S+)`).FindAllString(exposition, -1)
}

func TestSessionCoversEveryReleasedRoute(t *testing.T) {
	t.Parallel()
	text, err := fs.ReadFile(compat.Tree(t), "allocator/httpapi/openapi.yaml")
	require.NoError(t, err)
	var api struct{ Paths map[string]map[string]any }
	require.NoError(t, yaml.Unmarshal(text, &api))
	require.NotEmpty(t, api.Paths)
	for path, operations := range api.Paths {
		route := regexp.MustCompile("^" + strings.ReplaceAll(path, "{id}", "[^/]+") + `(\?|$)`)
		delete(operations, "parameters")
		for method := range operations {
			covered := slices.ContainsFunc(session, func(r request) bool { return strings.EqualFold(r.method, method) && route.MatchString(r.path) })
			assert.True(t, covered, "%s %s", method, path)
		}
	}
}
