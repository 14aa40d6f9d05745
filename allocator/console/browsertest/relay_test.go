package browsertest

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// A relay stands between the browser and a server, and holds back or loses answers. The server has always done the work.
type relay struct {
	t   *testing.T
	url string
	// meddle, if set, sees each answer first. An error loses the answer.
	meddle atomic.Pointer[func(*http.Response) error]
}

func (s *server) relayed() *relay {
	s.t.Helper()
	target, err := url.Parse(s.url)
	require.NoError(s.t, err)
	r, proxy := &relay{t: s.t}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(answer *http.Response) error {
		if meddle := r.meddle.Load(); meddle != nil {
			return (*meddle)(answer)
		}
		return nil
	}
	front := httptest.NewServer(proxy)
	s.t.Cleanup(front.Close)
	r.url = front.URL
	return r
}

func (r *relay) open(address string) *page {
	r.t.Helper()
	return open(r.t, r.url, "/"+address)
}

// hold keeps back the answers to a route until release. It returns a channel that is closed when the first is held.
func (r *relay) hold(method, pathEnd string) (held <-chan struct{}, release func()) {
	arrived, released := make(chan struct{}), make(chan struct{})
	arrive, release := sync.OnceFunc(func() { close(arrived) }), sync.OnceFunc(func() { close(released) })
	r.t.Cleanup(release)
	r.meddle.Store(new(func(answer *http.Response) error {
		if answers(answer, method, pathEnd) {
			arrive()
			<-released
		}
		return nil
	}))
	return arrived, release
}

// loseOnce loses the next answer to a route.
func (r *relay) loseOnce(method, pathEnd string) {
	var lost atomic.Bool
	r.meddle.Store(new(func(answer *http.Response) error {
		if answers(answer, method, pathEnd) && !lost.Swap(true) {
			return http.ErrAbortHandler
		}
		return nil
	}))
}

func answers(answer *http.Response, method, pathEnd string) bool {
	return answer.Request.Method == method && strings.HasSuffix(answer.Request.URL.Path, pathEnd)
}
