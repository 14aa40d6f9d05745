package httpapi_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/rules"
)

const (
	asAdmin = "Authorization: Bearer admin"
	asForm  = "Content-Type: application/x-www-form-urlencoded"
)

// A service is a handler on a whole system. Every answer that it gives is held to the OpenAPI file.
type service struct {
	t       *testing.T
	redis   *miniredis.Miniredis // nil on a real server
	system  *config.System
	handler http.Handler
}

func serve(t *testing.T, options httpapi.Options, changes ...func(*config.Config)) service {
	server := miniredis.RunT(t)
	s := serveOn(t, "redis://"+server.Addr(), options, append(changes, onMiniredis)...)
	s.redis = server
	return s
}

// onMiniredis waives the identity, which that server does not have.
func onMiniredis(cfg *config.Config) { cfg.Redis.Durable = true }

func serveOn(t *testing.T, url string, options httpapi.Options, changes ...func(*config.Config)) service {
	initialize := func(cfg *config.Config) { require.NoError(t, cfg.Init(t.Context(), config.InitOptions{})) }
	return serveWithoutInit(t, url, options, append(changes, initialize)...)
}

func serveWithoutInit(t *testing.T, url string, options httpapi.Options, changes ...func(*config.Config)) service {
	options.Events = &httpapi.Events{}
	cfg := config.Config{
		Redis: config.Redis{URL: url}, Zone: "UTC", Logger: slog.New(slog.DiscardHandler), OnEvent: options.Events.Record,
		Rules: map[string]rules.Spec{
			"order":          {Pattern: "SO{serial:3}", Lease: rules.Lease{Size: 1000}},
			"daily":          {Pattern: "D{date:yyyyMMdd}-{var:site}-{serial:2}"},
			"ERP.WH-ZONE-ID": {Pattern: "Z{var:iVar}-{serial:4}"},
		},
	}
	for _, change := range changes {
		change(&cfg)
	}
	system, err := cfg.Assemble(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = system.Close(context.Background()) })
	options.System = system
	return service{t: t, system: system, handler: httpapi.New(system.Allocator, options)}
}

func withRule(id string, spec rules.Spec) func(*config.Config) {
	return func(cfg *config.Config) { cfg.Rules[id] = spec }
}

func newRequest(line, body string, headers ...string) *http.Request {
	method, target, _ := strings.Cut(line, " ")
	r := httptest.NewRequest(method, target, strings.NewReader(body))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if r.Header.Add(name, value); name == "Host" {
			r.Host = value
		}
	}
	return r
}

// call sends "METHOD /path" with a body and "Name: value" headers. It may run on any goroutine.
func (s service) call(line, body string, headers ...string) *httptest.ResponseRecorder {
	s.t.Helper()
	r, w := newRequest(line, body, headers...), httptest.NewRecorder()
	s.handler.ServeHTTP(w, r)
	assert.Equal(s.t, "no-store", w.Header().Get("Cache-Control"), line)
	assert.NoError(s.t, checkAgainstOpenAPI(r, w), line)
	return w
}

func (s service) ok(line, body string, headers ...string) string {
	s.t.Helper()
	w := s.call(line, body, headers...)
	require.Less(s.t, w.Code, 300, "%s: %s", line, w.Body)
	return w.Body.String()
}

// read is ok for an answer that a test looks into.
func read[T any](s service, line, body string, headers ...string) (answer T) {
	s.t.Helper()
	require.NoError(s.t, json.Unmarshal([]byte(s.ok(line, body, headers...)), &answer))
	return answer
}

func (s service) fails(status int, code, line, body string, headers ...string) *httptest.ResponseRecorder {
	s.t.Helper()
	w := s.call(line, body, headers...)
	var problem struct {
		Status       int
		Code, Detail string
	}
	require.NoError(s.t, json.Unmarshal(w.Body.Bytes(), &problem), "%s: %s", line, w.Body)
	assert.Equal(s.t, "application/problem+json", w.Header().Get("Content-Type"))
	assert.True(s.t, w.Code == status && problem.Status == status && problem.Code == code && problem.Detail != "", "%s %.80s %s: %s", line, body, headers, w.Body)
	return w
}
