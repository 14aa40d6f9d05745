package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"

	"github.com/seqlease/seqlease/allocator/explain"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/rules"
)

// serialBound is above every serial.
const serialBound = 1e15

func (a *api) explain(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "number", "rule", "var")
	if err != nil {
		return err
	}
	if query.Get("number") == "" {
		return badRequest("number is missing; give the number to explain")
	}
	explainer := explain.Explainer{Store: a.store, Counters: a.system.Redis, Ledger: a.system.Ledger}
	explanation, err := explainer.Explain(r.Context(), query.Get("number"), explain.Options{
		Rule: query.Get("rule"), Scope: varParameters(query), HideSerials: func(rule *rules.Rule) bool { return a.hidesSerials(r, rule) },
	})
	if errors.Is(err, rules.ErrCheckDigits) {
		return refuse(codeWrongCheck, "%v", err)
	}
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, explanation)
}

func (a *api) claims(w http.ResponseWriter, r *http.Request) error {
	query, err := readCounterQuery(r, "after", "limit")
	if err != nil {
		return err
	}
	q := ledger.Query{Limit: defaultPageSize}
	if err := intParameter(query, "limit", maxPageSize, &q.Limit); err != nil {
		return err
	}
	if q.After, err = strconv.ParseInt(cmp.Or(query.Get("after"), "0"), 10, 64); err != nil || q.After < 0 || q.After >= serialBound {
		return badRequest(`after must be a serial, such as the last page's "next"`)
	}
	if a.system.Ledger == nil {
		return refuse(codeNoLedger, "this server has no ledger, so no claims are on record; set ledger.url")
	}
	statement, err := ledger.Account(r.Context(), a.system.Ledger, query.Get("key"), q)
	if err != nil {
		return blameKey(err)
	}
	return writeJSON(w, http.StatusOK, statement)
}
