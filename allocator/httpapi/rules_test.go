package httpapi_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/rules"
)

func TestABrokenRuleIsNeverTheCallersFault(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	s.redis.HSet("seqlease:rules", "broken", "nonsense", "twin", "prefix:SO,seq:other,seq_len:3")
	s.ok("GET /seqno?seqName=order", "")
	s.fails(409, "broken_rule", "GET /v1/rules/broken", "")
	for _, id := range []string{"broken", "twin"} {
		for _, line := range []string{"POST /v1/rules/ID/next", "GET /seqno?seqName=ID", "GET /v1/rules/ID/preview", "GET /v1/rules/ID/parse?number=1"} {
			s.fails(409, "broken_rule", strings.Replace(line, "ID", id, 1), "")
		}
	}
	s.fails(409, "broken_rule", "PUT /v1/rules/broken", `{"pattern":"B{serial:4}"}`, asAdmin)

	ifMatch := "If-Match: " + s.call("GET /v1/rules/broken", "").Header().Get("ETag")
	s.ok("DELETE /v1/rules/broken", "", asAdmin, ifMatch)
	s.ok("PUT /v1/rules/broken", `{"pattern":"B{serial:4}"}`, asAdmin)
	assert.Equal(t, "B0001", s.ok("GET /seqno?seqName=broken", ""))
}

func TestConditionsAndMethodsFollowRFC9110(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	const path, rule = " /v1/rules/a", `{"pattern":"A{serial:4}"}`
	tag := s.call("PUT"+path, rule, asAdmin).Header().Get("ETag")
	for _, held := range []string{tag, "W/" + tag, `"old", W/` + tag, "*"} {
		for _, method := range []string{"GET", "HEAD"} {
			w := s.call(method+path, "", "If-None-Match: "+held)
			assert.Equal(t, []any{304, tag, ""}, []any{w.Code, w.Header().Get("ETag"), w.Body.String()}, held)
		}
		s.fails(412, "precondition_failed", "PUT"+path, rule, asAdmin, "If-None-Match: "+held)
		s.fails(412, "precondition_failed", "DELETE"+path, "", asAdmin, "If-None-Match: "+held)
	}
	assert.JSONEq(t, rule, s.ok("GET"+path, "", `If-None-Match: W/"old"`))
	s.fails(412, "precondition_failed", "GET"+path, "", `If-Match: "old"`)
	s.fails(412, "precondition_failed", "PUT"+path, rule, asAdmin, "If-Match: W/"+tag)
	s.fails(404, "unknown_rule", "GET /v1/rules/nope", "", "If-None-Match: *")
	s.ok("GET /v1/rules/order", "", "If-Match: *")

	assert.Equal(t, "GET, HEAD, PUT, DELETE", s.fails(405, "method_not_allowed", "POST"+path, "").Header().Get("Allow"))
	assert.Equal(t, "GET, HEAD, POST", s.fails(405, "method_not_allowed", "OPTIONS /seqno", "").Header().Get("Allow"))
}

func TestHistorySaysWhoEditedAndWhen(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	s.ok("PUT /v1/rules/a", `{"pattern":"A{serial:4}"}`, asAdmin, "Seqlease-Editor: Zo%C3%AB")
	s.ok("PUT /v1/rules/a", `{"pattern":"A{serial:4}","name":"n"}`, asAdmin)
	long := strings.Repeat("क्\u200dष", 25)
	s.ok("PUT /v1/rules/b", `{"pattern":"B{serial:4}"}`, asAdmin, "Seqlease-Editor: "+url.PathEscape(long))
	assert.Contains(t, s.ok("GET /v1/rules/b/history", ""), long)
	for _, name := range []string{"a%0Ab", "%E2%80%AEx", "%ff", "100%", strings.Repeat("x", 101)} {
		s.fails(400, "invalid_request", "DELETE /v1/rules/a", "", asAdmin, "Seqlease-Editor: "+name)
	}
	s.ok("DELETE /v1/rules/a", "", asAdmin, "Seqlease-Editor: Li Wei")

	var got []string
	for _, edit := range read[struct {
		Edits []struct {
			Action, By string
			Time       time.Time
		}
	}](s, "GET /v1/rules/a/history", "").Edits {
		got = append(got, edit.Action+" by "+edit.By)
		assert.WithinDuration(t, time.Now(), edit.Time, time.Hour)
	}
	assert.Equal(t, []string{"deleted by Li Wei (HTTP, 192.0.2.1)", "updated by admin (HTTP, 192.0.2.1)", "created by Zoë (HTTP, 192.0.2.1)"}, got)
	s.ok("GET /v1/rules/order/history", "")
	s.fails(404, "unknown_rule", "GET /v1/rules/nope/history", "")
}

func TestEveryFieldOfARuleTravelsAndTheSecretDoesNot(t *testing.T) {
	const secret = "a secret that no route serves"
	s := serve(t, httpapi.Options{AdminToken: "admin"}, withSecret(secret))
	const fields = `"pattern":"W{fy:yy}Q{quarter}-{serial:4:base32}","reset":"quarter","start":10,"end":9000,"scramble":true,` +
		`"scope":["tenant"],"vars":{"tenant":{"values":["acme","zenith"]}}`
	stored := s.ok("PUT /v1/rules/w", `{"year_start":"04-06",`+fields+`}`, asAdmin)
	assert.JSONEq(t, `{"year_start":4,"year_start_day":6,`+fields+`}`, stored)
	assert.JSONEq(t, stored, s.ok("PUT /v1/rules/w", s.ok("GET /v1/rules/w", ""), asAdmin), "an answer can be sent back")

	number := read[struct{ Numbers []string }](s, "POST /v1/rules/w/next", `{"vars":{"tenant":"acme"}}`).Numbers[0]
	assert.EqualValues(t, 10, read[rules.Parsed](s, "GET /v1/rules/w/parse?var=tenant=acme&number="+number, "").Serial)
	s.fails(400, "invalid_variable", "GET /v1/rules/w/parse?number="+number, "")
	s.fails(400, "invalid_variable", "POST /v1/rules/w/next", `{"vars":{"tenant":"other"}}`)
	for _, field := range []string{`"end":0`, `"year_start":"13-01"`, `"start":9,"end":8`} {
		s.fails(400, "invalid_rule", "PUT /v1/rules/x", `{"pattern":"X{serial:4}",`+field+`}`, asAdmin)
	}
	assert.Contains(t, s.fails(400, "invalid_request", "PUT /v1/rules/x", `{"scramble":"yes"}`, asAdmin).Body.String(), `field \"scramble\"`)

	for _, path := range []string{"rules", "rules/w", "rules/w/history", "rules/w/preview?var=tenant=acme", "overview", "doctor", "counters", "events", "explain?var=tenant=acme&number=" + number} {
		assert.NotContains(t, s.ok("GET /v1/"+path, "", asAdmin), secret)
	}
	assert.NotContains(t, s.ok("POST /v1/preview", `{"id":"w","rule":`+stored+`}`), secret)
	assert.NotContains(t, s.redis.Dump(), secret)

	serve(t, httpapi.Options{AdminToken: "admin"}).fails(400, "invalid_rule", "PUT /v1/rules/w", stored, asAdmin)
}

func TestWarningsReachTheCaller(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	w := s.call("PUT /v1/rules/a", `{"pattern":"销%Y{serial:4}"}`, asAdmin)
	require.Equal(t, 201, w.Code)
	require.Len(t, w.Header().Values("Seqlease-Warning"), 1)
	warning, err := url.PathUnescape(w.Header().Get("Seqlease-Warning"))
	require.NoError(t, err)
	assert.Contains(t, warning, "%Y")

	type warned struct{ Warnings []string }
	assert.Equal(t, []string{warning}, read[warned](s, "GET /v1/rules/a/preview", "").Warnings)
	assert.Equal(t, []warned{{[]string{warning}}}, read[struct{ Rules []warned }](s, "GET /v1/rules?prefix=a", "").Rules)
	assert.NotEmpty(t, read[warned](s, "GET /v1/rules/daily/preview?var=site=S%E2%80%8BH", "").Warnings)
}

func TestLooseParsing(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	typed := "number=" + url.QueryEscape(" so 00７")
	s.fails(400, "invalid_number", "GET /v1/rules/order/parse?"+typed, "")
	s.fails(400, "invalid_request", "GET /v1/rules/order/parse?loose=maybe&"+typed, "")
	assert.JSONEq(t, `{"serial":7,"number":"SO007","key":"seqlease:n:SO"}`, s.ok("GET /v1/rules/order/parse?loose=true&"+typed, ""))

	s.ok("PUT /v1/rules/a", `{"pattern":"A{serial:4}"}`, asAdmin)
	s.ok("POST /v1/rules/a/next", "")
	s.ok("PUT /v1/rules/a", `{"pattern":"B{serial:4}"}`, asAdmin)
	s.fails(400, "invalid_number", "GET /v1/rules/a/parse?number=A0003", "")
	assert.JSONEq(t, `{"serial":3,"number":"A0003","key":"seqlease:n:A","earlier_pattern":"A{serial:4}"}`, s.ok("GET /v1/rules/a/parse?loose=true&number=a0003", ""))
}

type draft struct {
	Sample   string
	Vars     map[string]string
	Warnings []string
	Clashes  []struct{ Rule, Example, Detail string }
}

func TestPreviewOfARuleThatIsNotSaved(t *testing.T) {
	s := serve(t, httpapi.Options{})
	before := s.redis.Dump()
	assert.JSONEq(t, `{"sample":"N2603-SH-001","key":"seqlease:n:N2603-SH-","capacity":999,"reset":"month","next_reset":"2026-04-01T00:00:00Z",
		"vars":{"site":"SH"},"warnings":[],"clashes":[]}`,
		s.ok("POST /v1/preview", `{"rule":{"pattern":"N{date:yyMM}-{var:site}-{serial:3}"},"vars":{"site":"SH"},"at":"2026-03-31"}`))

	guessed := read[draft](s, "POST /v1/preview", `{"rule":{"pattern":"N%m{var:site}-{serial:3}"}}`)
	assert.Equal(t, "N%m"+guessed.Vars["site"]+"-001", guessed.Sample)
	assert.Len(t, guessed.Warnings, 1)

	clashing := read[draft](s, "POST /v1/preview", `{"id":"twin","rule":{"pattern":"SO{serial:3}","key":"k"}}`)
	require.Len(t, clashing.Clashes, 1)
	assert.Equal(t, []string{"SO001", "order"}, []string{clashing.Sample, clashing.Clashes[0].Rule})
	assert.Regexp(t, `^SO\d{3}$`, clashing.Clashes[0].Example)
	assert.Len(t, read[draft](s, "POST /v1/preview", `{"id":"order","rule":{"pattern":"X{serial:3}"}}`).Clashes, 1, "the id is the config file's")

	for _, body := range []string{"", `{"rule":{"pattern":"{x}"}}`, `{"rule":{"pattern":"X{serial:3}","start":0}}`} {
		s.fails(400, "invalid_rule", "POST /v1/preview", body)
	}
	s.fails(400, "invalid_request", "POST /v1/preview", `{"pattern":"X{serial:3}"}`)
	s.fails(400, "invalid_variable", "POST /v1/preview", `{"rule":{"pattern":"X{serial:3}"},"vars":{"site":"SH"}}`)
	assert.Equal(t, before, s.redis.Dump())
}

func TestPreviewWarnsOfAnEditThatRepeatsNumbers(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	s.ok("PUT /v1/rules/p", `{"pattern":"PRO-{date:yyyyMM}-{serial:3}"}`, asAdmin)
	s.ok("POST /v1/rules/p/next", "")
	const edit = `{"pattern":"PRO-{date:yyyyMM}-{serial:3}","reset":"year","allow_overlap":true}`
	assert.Contains(t, strings.Join(read[draft](s, "POST /v1/preview", `{"id":"p","rule":`+edit+`}`).Warnings, ""), "counters advance")
	assert.Contains(t, strings.Join(s.call("PUT /v1/rules/p", edit, asAdmin).Header().Values("Seqlease-Warning"), ""), "counters advance")
}

func TestEveryRecipeCanBeSaved(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"}, withSecret("sixteen bytes or more"), func(cfg *config.Config) { cfg.Rules = nil })
	recipes := read[struct {
		Recipes []struct {
			ID   string
			Spec json.RawMessage
		}
	}](s, "GET /v1/recipes", "").Recipes
	require.NotEmpty(t, recipes)
	for _, recipe := range recipes {
		assert.Empty(t, read[draft](s, "POST /v1/preview", `{"rule":`+string(recipe.Spec)+`}`).Clashes, recipe.ID)
		s.ok("PUT /v1/rules/"+recipe.ID, string(recipe.Spec), asAdmin)
	}
}

func withSecret(secret string) func(*config.Config) {
	return func(cfg *config.Config) { cfg.ScrambleSecret = rules.NewSecret(secret) }
}
