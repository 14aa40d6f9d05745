package httpapi

import (
	"errors"
	"net/http"
	"net/url"

	"github.com/seqlease/seqlease/internal/admin"
	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/leaser"
)

// A counter's key travels in the query or the body: it often holds slashes, which proxies rewrite in a path.

func (a *api) listCounters(w http.ResponseWriter, r *http.Request) error {
	query, err := readQuery(r, "prefix", "search", "after", "limit")
	if err != nil {
		return err
	}
	q := admin.Query{Prefix: query.Get("prefix"), Search: query.Get("search"), After: query.Get("after"), Limit: defaultPageSize}
	if err := intParameter(query, "limit", maxPageSize, &q.Limit); err != nil {
		return err
	}
	page, err := a.system.Admin.List(r.Context(), q)
	if err != nil {
		return err
	}
	return writeJSON(w, http.StatusOK, page)
}

func (a *api) showCounter(w http.ResponseWriter, r *http.Request) error {
	query, err := readCounterQuery(r)
	if err != nil {
		return err
	}
	found, err := a.system.Admin.Counter(r.Context(), query.Get("key"))
	if err != nil {
		return blameKey(err)
	}
	return writeJSON(w, http.StatusOK, found)
}

func readCounterQuery(r *http.Request, others ...string) (url.Values, error) {
	query, err := readQuery(r, append(others, "key")...)
	if err == nil && query.Get("key") == "" {
		err = badRequest("key is missing; GET /v1/counters lists the keys")
	}
	return query, err
}

type advanceRequest struct {
	Key    string `json:"key"`
	To     *int64 `json:"to"`
	Skip   *int64 `json:"skip"`
	DryRun bool   `json:"dry_run"`
	Force  bool   `json:"force"`
}

func (a *api) advance(w http.ResponseWriter, r *http.Request) error {
	var req advanceRequest
	if err := readJSON(w, r, &req); err != nil {
		return err
	}
	if req.Key == "" || req.To == nil {
		return badRequest(`give the counter's "key", and as "to" the highest serial that is already taken`)
	}
	advanced, err := a.system.Admin.Advance(r.Context(), req.Key, *req.To, admin.AdvanceOptions{Skip: req.Skip, DryRun: req.DryRun, Force: req.Force})
	if errors.Is(err, counter.ErrTooLow) {
		return refuse(codeAdvanceTooLow, "%v", err)
	}
	if err != nil {
		return blameKey(err)
	}
	return writeJSON(w, http.StatusOK, advanced)
}

// blameKey sorts an error about a key that the caller chose. Unlike a draw, such a request is not worth a retry.
func blameKey(err error) error {
	if errors.Is(err, leaser.ErrBadCounter) {
		return refuse(codeNotACounter, "%v", err)
	}
	return err
}
