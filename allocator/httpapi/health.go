package httpapi

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/seqlease/seqlease/leaser"
)

// readyTimeout answers before a probe's usual limit of one second.
const readyTimeout = 900 * time.Millisecond

func health(w http.ResponseWriter, _ *http.Request) error { return writeText(w, "ok") }

func (a *api) ready(w http.ResponseWriter, r *http.Request) error {
	ctx, cancel := context.WithTimeout(r.Context(), readyTimeout)
	defer cancel()
	// This route needs no token, so it keeps the cause and its addresses to itself.
	switch err := a.allocator.Ready(ctx); {
	case errors.Is(err, leaser.ErrCounterLost):
		return refuse(codeCounterLost, "there is no stock, and leases are stopped; run seqlease recover, or seqlease init if this Redis is new")
	case err != nil:
		return refuse(codeUnavailable, "there is no stock, and none can be leased; run seqlease doctor")
	}
	return writeText(w, "ok")
}

func (a *api) scrape(w http.ResponseWriter, r *http.Request) error {
	if a.metrics == nil {
		return errNoRoute
	}
	w.Header()["Cache-Control"] = noStore
	a.metrics.ServeHTTP(w, r)
	return nil
}
