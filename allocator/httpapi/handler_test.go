package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/httpapi"
)

func TestAQueryWithNoParameterIsNoQuery(t *testing.T) {
	assert.Contains(t, serve(t, httpapi.Options{}).ok("POST /v1/rules/order/next?&", ""), "SO001")
}

func TestNext(t *testing.T) {
	s := serve(t, httpapi.Options{})
	assert.JSONEq(t, `{"numbers":["SO001"]}`, s.ok("POST /v1/rules/order/next", ""))
	assert.JSONEq(t, `{"numbers":["SO002","SO003"]}`, s.ok("POST /v1/rules/order/next", "\uFEFF{\"count\": 2}\r\n"))
	yesterday := time.Now().UTC().AddDate(0, 0, -1)
	body := s.ok("POST /v1/rules/daily/next", `{"vars":{"site":"<b>上海"},"at":"`+yesterday.Format(time.DateOnly)+`"}`)
	assert.JSONEq(t, `{"numbers":["D`+yesterday.Format("20060102")+`-<b>上海-01"]}`, body)
	assert.NotContains(t, body, "<b>")
}

func TestATimeMayHaveSmallLetters(t *testing.T) {
	s, today := serve(t, httpapi.Options{}), time.Now().UTC()
	body := s.ok("POST /v1/rules/daily/next", `{"vars":{"site":"SH"},"at":"`+today.Format(time.DateOnly)+`t00:00:00z"}`)
	assert.Contains(t, body, today.Format("D20060102-SH-")+"01")
}

func TestRefusedRequestsUseNoNumber(t *testing.T) {
	s := serve(t, httpapi.Options{})
	const next = "POST /v1/rules/order/next"
	for _, body := range []string{`{`, `[]`, `null`, `{"cuont":2}`, `{"count":0}`, `{"count":10001}`, `{"count":"2"}`, `{"count":1.5}`, `{} {}`, "{\"at\":\"\xff\"}", "count=2"} {
		s.fails(400, "invalid_request", next, body)
	}
	s.fails(400, "invalid_request", next+"?count=2", "")
	s.fails(413, "too_large", next, strings.Repeat(" ", 64<<10)+"{}")
	s.fails(413, "too_large", "POST /seqno", "seqName=order&x="+strings.Repeat("x", 64<<10), asForm)
	s.fails(400, "invalid_variable", next, `{"vars":{"site":"SH"}}`)
	s.fails(400, "invalid_variable", "POST /v1/rules/daily/next", `{"vars":{"site":"a\r\nSet-Cookie:x"}}`)
	s.fails(400, "invalid_time", next, `{"at":""}`)
	s.fails(400, "period_expired", "POST /v1/rules/daily/next", `{"vars":{"site":"SH"},"at":"2020-01-01"}`)
	s.fails(409, "exhausted", next, `{"count":1000}`)
	s.fails(404, "unknown_rule", "POST /v1/rules/nope/next", "")
	s.fails(404, "not_found", "GET /v2", "")
	s.fails(400, "invalid_request", "GET /seqno", "")
	s.fails(400, "invalid_request", "POST /seqno?seqName=order", "seqName=daily", asForm)
	s.fails(400, "invalid_variable", "GET /seqno?sysTemNo=ERP&seqName=WH-ZONE-ID", "")
	assert.Equal(t, "POST", s.fails(405, "method_not_allowed", "HEAD /v1/rules/order/next", "").Header().Get("Allow"))
	assert.Empty(t, s.ok("HEAD /seqno?seqName=order", ""))
	assert.Equal(t, "SO001", s.ok("GET /seqno?seqName=order", ""))
}

func TestSeqnoForExistingClients(t *testing.T) {
	s := serve(t, httpapi.Options{})
	const fields = "sysTemNo=ERP&seqName=WH-ZONE-ID&iVar=00"
	assert.Equal(t, "Z00-0001", s.ok("GET /seqno?"+fields, ""))
	assert.Equal(t, "Z00-0002", s.ok("POST /seqno?", fields, asForm+"; charset=UTF-8"))
	assert.Equal(t, "Z00-0003", s.ok("POST /seqno?"+fields, fields, asForm))
	assert.Equal(t, "SO001", s.ok("POST /seqno?sysTemNo=&seqName=order&iVar=00&_=1", ""))
	multipart := "--b\r\nContent-Disposition: form-data; name=\"seqName\"\r\n\r\norder\r\n--b--\r\n"
	assert.Equal(t, "SO002", s.ok("POST /seqno", multipart, "Content-Type: multipart/form-data; boundary=b"))
}

func TestEditingRules(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	const path, first, second = " /v1/rules/%E9%94%80%2F1", `{"pattern":"A{serial:4}","start":7}`, `{"pattern":"B{serial:4}"}`
	s.fails(404, "unknown_rule", "POST"+path+"/next", "")
	s.fails(412, "precondition_failed", "PUT"+path, first, asAdmin, "If-Match: *")
	assert.Equal(t, 201, s.call("PUT"+path, first, asAdmin, "If-None-Match: *").Code)
	assert.Contains(t, s.ok("POST"+path+"/next", ""), "A0007", "an edit holds at once")

	got := s.call("GET"+path, "")
	assert.JSONEq(t, first, got.Body.String())
	ifMatch := "If-Match: " + got.Header().Get("ETag")
	s.fails(412, "precondition_failed", "PUT"+path, second, asAdmin, "If-None-Match: *")
	s.fails(409, "overlap", "PUT"+path, `{"pattern":"SO{serial:3}","key":"k"}`, asAdmin)
	s.fails(409, "conflict", "PUT /v1/rules/order", second, asAdmin)
	for _, body := range []string{"", `{"pattern":"{x}"}`, `{"pattern":"B{serial:4}","start":0}`} {
		s.fails(400, "invalid_rule", "PUT"+path, body, asAdmin)
	}
	s.fails(400, "invalid_request", "PUT"+path, `{"pattern":"B{serial:4}","retain":30}`, asAdmin)
	s.ok("PUT"+path, second, asAdmin, ifMatch)
	s.fails(412, "precondition_failed", "PUT"+path, first, asAdmin, ifMatch)
	s.fails(412, "precondition_failed", "DELETE"+path, "", asAdmin, ifMatch)
	assert.Contains(t, s.ok("POST"+path+"/next", ""), "B0001")

	s.ok("DELETE"+path, "", asAdmin)
	s.fails(404, "unknown_rule", "POST"+path+"/next", "")
	s.redis.HSet("seqlease:rules", "broken", "nonsense")
	assert.NotEmpty(t, s.fails(409, "broken_rule", "GET /v1/rules/broken", "").Header().Get("ETag"))
}

func TestABadValueNamesItsField(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	for field, setting := range map[string]string{
		"retain": `"retain":"30"`, "lease.horizon": `"retain":"30d","lease":{"min":1,"horizon":"soon"}`, "reset": `"reset":"fortnight"`,
	} {
		rule := `{"pattern":"B{serial:4}",` + setting + `}`
		assert.Contains(t, s.fails(400, "invalid_request", "PUT /v1/rules/b", rule, asAdmin).Body.String(), `\"`+field+`\"`)
		assert.Contains(t, s.fails(400, "invalid_request", "POST /v1/preview", `{"rule":`+rule+`}`).Body.String(), `\"rule.`+field+`\"`)
	}
}

func TestListPreviewAndParse(t *testing.T) {
	s := serve(t, httpapi.Options{})
	before := s.redis.Dump()
	assert.JSONEq(t, `{"total":2,"next":"ERP.WH-ZONE-ID","rules":[{"id":"ERP.WH-ZONE-ID","source":"file","rule":{"pattern":"Z{var:iVar}-{serial:4}"}}]}`,
		s.ok("GET /v1/rules?reset=never&limit=1", ""))
	assert.JSONEq(t, `{"total":0,"rules":[]}`, s.ok("GET /v1/rules?width_above=2&width_below=4&prefix=d", ""))
	for _, query := range []string{"limit=0", "reset=x", "page=2"} {
		s.fails(400, "invalid_request", "GET /v1/rules?"+query, "")
	}
	assert.JSONEq(t, `{"sample":"D20260331-SH-01","key":"seqlease:n:D20260331-SH-","capacity":99,"reset":"day","next_reset":"2026-04-01T00:00:00Z"}`,
		s.ok("GET /v1/rules/daily/preview?at=2026-03-31&var=site=SH", ""))
	assert.JSONEq(t, `{"date":"2026-03-31","time":"2026-03-31T00:00:00Z","vars":{"site":"SH"},"serial":7}`,
		s.ok("GET /v1/rules/daily/parse?number=D20260331-SH-07", ""))
	s.fails(400, "invalid_number", "GET /v1/rules/daily/parse?number=x", "")
	assert.Equal(t, before, s.redis.Dump())
}

func TestReadyWhileThereIsStock(t *testing.T) {
	s := serve(t, httpapi.Options{})
	s.ok("GET /readyz", "")
	s.ok("POST /v1/rules/order/next", "")
	s.redis.Close()
	s.ok("GET /readyz", "")
	s.ok("POST /v1/rules/order/next", `{"count":998}`)
	assert.Equal(t, "1", s.fails(503, "unavailable", "GET /readyz", "").Header().Get("Retry-After"))
	s.fails(503, "unavailable", "GET /v1/rules", "")
	s.ok("GET /healthz", "")
}

func TestABatchIsPrintedWholeAcrossChunks(t *testing.T) {
	s := serve(t, httpapi.Options{})
	for _, value := range []string{"plain", `a"b\c`} {
		numbers := read[struct{ Numbers []string }](s, "POST /v1/rules/ERP.WH-ZONE-ID/next", fmt.Sprintf(`{"count":9999,"vars":{"iVar":%q}}`, value)).Numbers
		require.Len(t, numbers, 9999)
		for i, number := range numbers {
			require.Equal(t, fmt.Sprintf("Z%s-%04d", value, i+1), number)
		}
	}
}

func TestAHandlerWithOnlyAnAllocatorStillDraws(t *testing.T) {
	s := serve(t, httpapi.Options{})
	s.handler = httpapi.New(s.system.Allocator, httpapi.Options{})
	for _, want := range []string{"SO001", "SO002"} {
		w := s.call("GET /seqno?seqName=order", "", "Idempotency-Key: k")
		assert.Equal(t, want, w.Body.String())
		assert.Empty(t, w.Header().Values("Idempotency-Replayed"), "the key was not honoured, and the answer does not say that it was")
	}
	s.fails(501, "no_store", "GET /v1/rules", "")
	for _, line := range []string{"GET /v1/counters", "GET /v1/overview", "GET /v1/doctor", "GET /v1/events", "GET /v1/explain?number=1", "POST /v1/preview"} {
		s.fails(501, "no_system", line, "")
	}
	s.fails(400, "invalid_number", "GET /v1/rules/order/parse?loose=true&number=x", "")
	s.ok("GET /v1/stats", "")
}
