// Package httpapi serves an allocator's numbers and rules over HTTP.
//
// The routes are described in docs/http.md and in openapi.yaml beside this
// file. The handler sets no timeouts; the server that mounts it should.
package httpapi

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/rules/store"
)

// Options configures the handler. The zero value lets anyone draw and nobody edit.
type Options struct {
	// Store backs the routes that list, get and edit rules. Nil makes them answer 501.
	Store *store.Store
	// Token is the bearer token to draw and read. Zero means that none is needed.
	Token string
	// AdminToken is the bearer token to edit rules; it can also draw and read. Zero turns edits off.
	AdminToken string
	// Metrics, if set, answers GET /metrics for those who may read.
	Metrics http.Handler
}

type api struct {
	allocator *allocator.Allocator
	store     *store.Store
	metrics   http.Handler
}

type route struct {
	method, path string
	needs        right
	serve        func(http.ResponseWriter, *http.Request) error
}

func (a *api) routes() []route {
	return []route{
		{http.MethodPost, "/v1/rules/{id}/next", draw, a.next},
		{http.MethodGet, "/seqno", draw, a.seqno},
		{http.MethodPost, "/seqno", draw, a.seqno},
		{http.MethodGet, "/v1/rules", draw, a.withStore(a.list)},
		{http.MethodGet, "/v1/rules/{id}", draw, a.withStore(a.get)},
		{http.MethodPut, "/v1/rules/{id}", edit, a.withStore(a.put)},
		{http.MethodDelete, "/v1/rules/{id}", edit, a.withStore(a.delete)},
		{http.MethodGet, "/v1/rules/{id}/preview", draw, a.preview},
		{http.MethodGet, "/v1/rules/{id}/parse", draw, a.parse},
		{http.MethodGet, "/metrics", draw, a.scrape},
		{http.MethodGet, "/healthz", none, health},
		{http.MethodGet, "/readyz", none, a.ready},
	}
}

// New returns the handler. To mount it under a prefix, use [http.StripPrefix].
func New(a *allocator.Allocator, options Options) http.Handler {
	mux, guard := http.NewServeMux(), newGuard(options)
	allowed := map[string][]string{}
	for _, r := range (&api{allocator: a, store: options.Store, metrics: options.Metrics}).routes() {
		allowed[r.path] = append(allowed[r.path], r.method)
		mux.Handle(r.method+" "+r.path, handlerFunc(func(w http.ResponseWriter, req *http.Request) error {
			if err := guard.admit(req, r.needs); err != nil {
				return err
			}
			return r.serve(w, req)
		}))
	}
	// The mux's own 404 and 405 are plain text.
	for path, methods := range allowed {
		allow := strings.Join(methods, ", ")
		mux.Handle(path, handlerFunc(func(w http.ResponseWriter, _ *http.Request) error {
			w.Header().Set("Allow", allow)
			return &problem{Status: http.StatusMethodNotAllowed, Code: "method_not_allowed", Detail: "use " + allow}
		}))
	}
	mux.Handle("/", handlerFunc(func(http.ResponseWriter, *http.Request) error { return errNoRoute }))
	return mux
}

// handlerFunc is a handler whose error becomes a problem document.
type handlerFunc func(http.ResponseWriter, *http.Request) error

func (f handlerFunc) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := f(w, r); err != nil {
		writeProblem(w, err)
	}
}

func begin(w http.ResponseWriter, status int, contentType string) {
	header := w.Header()
	header["Content-Type"] = []string{contentType}
	header["Cache-Control"] = []string{"no-store"} // a cached number would be a repeated one
	header["X-Content-Type-Options"] = []string{"nosniff"}
	w.WriteHeader(status)
}

// The writers drop their errors: a failed write means that the caller has gone.

func writeJSON[T any](w http.ResponseWriter, status int, body T) error {
	begin(w, status, "application/json")
	_ = json.NewEncoder(w).Encode(body)
	return nil
}

func writeText(w http.ResponseWriter, text string) error {
	begin(w, http.StatusOK, "text/plain; charset=utf-8")
	_, _ = io.WriteString(w, text)
	return nil
}
