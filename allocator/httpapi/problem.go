package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// A problem is an RFC 9457 document. Clients act on Code, which never changes its meaning.
type problem struct {
	Title  string `json:"title"`
	Status int    `json:"status"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

func (p *problem) Error() string { return p.Detail }

var errNoRoute = &problem{Status: http.StatusNotFound, Code: "not_found", Detail: "there is no such route; numbers come from POST /v1/rules/{id}/next"}

func badRequest(format string, args ...any) error {
	return &problem{Status: http.StatusBadRequest, Code: "invalid_request", Detail: fmt.Sprintf(format, args...)}
}

var knownErrors = []struct {
	err    error
	status int
	code   string
}{
	{rules.ErrUnknownRule, http.StatusNotFound, "unknown_rule"},
	{rules.ErrInvalidRule, http.StatusBadRequest, "invalid_rule"},
	{rules.ErrInvalidVariable, http.StatusBadRequest, "invalid_variable"},
	{rules.ErrInvalidTime, http.StatusBadRequest, "invalid_time"},
	{rules.ErrInvalidNumber, http.StatusBadRequest, "invalid_number"},
	{leaser.ErrPeriodExpired, http.StatusBadRequest, "period_expired"},
	{leaser.ErrExhausted, http.StatusConflict, "exhausted"},
	{store.ErrConflict, http.StatusConflict, "conflict"},
	{leaser.ErrCounterLost, http.StatusServiceUnavailable, "counter_lost"},
	{leaser.ErrBadCounter, http.StatusServiceUnavailable, "bad_counter"},
	{leaser.ErrUnavailable, http.StatusServiceUnavailable, "unavailable"},
	{leaser.ErrRejected, http.StatusServiceUnavailable, "unavailable"},
	{allocator.ErrClosed, http.StatusServiceUnavailable, "unavailable"},
	{context.Canceled, http.StatusServiceUnavailable, "unavailable"},
}

func problemOf(err error) problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return *p
	}
	if _, ok := errors.AsType[*rules.OverlapError](err); ok {
		return problem{Status: http.StatusConflict, Code: "overlap", Detail: err.Error()}
	}
	for _, known := range knownErrors {
		if errors.Is(err, known.err) {
			return problem{Status: known.status, Code: known.code, Detail: err.Error()}
		}
	}
	return problem{Status: http.StatusInternalServerError, Code: "internal", Detail: err.Error()}
}

func writeProblem(w http.ResponseWriter, err error) {
	p := problemOf(err)
	switch p.Title = http.StatusText(p.Status); p.Status {
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	begin(w, p.Status, "application/problem+json")
	_ = json.NewEncoder(w).Encode(p)
}
