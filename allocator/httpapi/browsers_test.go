package httpapi_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/httpapi"
)

const (
	onLoopback = "Host: 127.0.0.1:8080"
	asBrowser  = "User-Agent: Mozilla/5.0"
)

var draws = []string{"POST /v1/rules/order/next", "POST /seqno?seqName=order", "GET /seqno?seqName=order"}

func TestAWebPageCannotDrawWithoutAToken(t *testing.T) {
	s := serve(t, httpapi.Options{Hosts: []string{"numbers.example.com"}})
	for _, headers := range [][]string{
		{onLoopback, "Sec-Fetch-Site: cross-site"},
		{onLoopback, "Sec-Fetch-Site: same-site"}, // another port of this machine
		{onLoopback, "Origin: https://other.example"},
		{onLoopback, "Origin: null"},
		{"Host: other.example:8080", "Sec-Fetch-Site: same-origin"},
		{"Host: other.example:8080"},
		{"Host: localhost.other.example"},
		{"Host: other.example", "X-Forwarded-Host: localhost"},
		{"Host: 0.0.0.0:8080", asBrowser},
	} {
		for _, line := range draws {
			s.fails(403, "forbidden", line, "", headers...)
		}
	}
	s.fails(403, "forbidden", "GET /v1/counters", "", "Host: other.example")
	s.ok("GET /healthz", "", "Host: other.example")
	assert.Equal(t, "SO001", s.ok("GET /seqno?seqName=order", "", onLoopback))
}

func TestScriptsProxiesAndTheConsoleStillDraw(t *testing.T) {
	origins := http.NewCrossOriginProtection()
	require.NoError(t, origins.AddTrustedOrigin("https://erp.example.com"))
	s := serve(t, httpapi.Options{Hosts: []string{"a.example.com", "Numbers.Example.com"}, CrossOrigin: origins, AdminToken: "admin"})
	for _, headers := range [][]string{
		{onLoopback}, {"Host: localhost"}, {"Host: [::1]:8080"}, {"Host: 0.0.0.0:8080"}, {"Host: seqlease:8080"}, {"Host: "},
		{"Host: numbers.example.com.:443", asBrowser},
		{onLoopback, asBrowser, "Sec-Fetch-Site: same-origin", "Origin: http://127.0.0.1:8080"},
		{onLoopback, asBrowser, "Sec-Fetch-Site: none"},
		{onLoopback, asBrowser, "Origin: http://front.example.com", "X-Forwarded-Host: front.example.com"},
		{onLoopback, asBrowser, "Sec-Fetch-Site: cross-site", "Origin: https://erp.example.com"},
		{"Host: other.example", "Sec-Fetch-Site: cross-site", asAdmin},
	} {
		for _, line := range draws {
			s.ok(line, "", headers...)
		}
	}
}

func TestAMountedHandlerAnswersToAnyHostButNotToAnyPage(t *testing.T) {
	s := serve(t, httpapi.Options{})
	s.ok(draws[0], "", "Host: shop.example.com")
	s.fails(403, "forbidden", draws[0], "", "Host: shop.example.com", "Sec-Fetch-Site: cross-site")
}
