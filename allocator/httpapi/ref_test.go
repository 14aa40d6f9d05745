package httpapi_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/rules"
)

var withBills = withRule("bill", rules.Spec{Pattern: "B{var:site}-{serial:2}", Gapless: true, DatesRise: true})

func TestARefGetsItsGaplessNumberEvenWithRedisAway(t *testing.T) {
	database := sqltest.Start(t, sqltest.Postgres)
	s := serve(t, httpapi.Options{AdminToken: "admin"}, withBills, func(cfg *config.Config) { cfg.Ledger.URL = database.URL() })
	const next, first = "POST /v1/rules/bill/next", `{"vars":{"site":"A"},"ref":"order-1"}`
	assert.Contains(t, s.ok("GET /v1/access", ""), `"sql_ledger":true`)
	assert.JSONEq(t, `{"numbers":["BA-01"]}`, s.ok(next, first))
	s.fails(400, "ref_needed", next, `{"vars":{"site":"A"}}`)
	s.fails(400, "invalid_request", next, `{"vars":{"site":"A"},"ref":""}`)
	s.fails(400, "invalid_request", next, `{"vars":{"site":"A"},"ref":"order-2","count":2}`)
	s.fails(400, "invalid_time", next, `{"vars":{"site":"A"},"ref":"order-2","at":"soon"}`)
	s.fails(409, "date_out_of_order", next, `{"vars":{"site":"A"},"ref":"order-2","at":"2020-01-01"}`)
	s.fails(409, "ref_conflict", next, `{"vars":{"site":"B"},"ref":"order-1"}`)
	s.fails(400, "invalid_request", "POST /v1/rules/order/next", `{"ref":"order-1"}`)

	const void = `{"number":"BA-01","reason":"=typo"}`
	assert.Contains(t, s.ok("POST /v1/void", void, asAdmin), `"already":false`)
	s.fails(409, "not_issued", "POST /v1/void", `{"number":"BA-02","reason":"typo"}`, asAdmin)
	s.fails(400, "invalid_request", "POST /v1/void", `{"number":"BA-01"}`, asAdmin)
	assert.Contains(t, s.ok("GET /v1/rules/bill/audit", ""), `"total":1,"void":1,"net":0`)
	assert.Contains(t, s.ok("POST /v1/rules/bill/audit", "BA-01\nBA-01\nBA-07\n"), `"cause":"twice"`)
	assert.Contains(t, s.ok("GET /v1/rules/bill/audit?format=csv", ""), "BA-01")

	s.redis.Close()
	s.ok("GET /readyz", "")
	assert.JSONEq(t, `{"numbers":["BA-01"]}`, s.ok(next, first, keyed("k")))
	assert.JSONEq(t, `{"numbers":["BA-02"]}`, s.ok(next, `{"vars":{"site":"A"},"ref":"order-2"}`))
}

func TestAGaplessRuleNeedsASQLLedger(t *testing.T) {
	s := serve(t, httpapi.Options{AdminToken: "admin"})
	s.redis.HSet("seqlease:rules", "bill", `{"version":2,"pattern":"B{serial:2}","gapless":true}`)
	s.fails(501, "no_ledger", "POST /v1/rules/bill/next", `{"ref":"order-1"}`)
	s.fails(501, "no_ledger", "POST /v1/void", `{"number":"B01","reason":"typo"}`, asAdmin)
}
