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
	t    *testing.T
	url  string
	trap atomic.Pointer[trap]
}

// A trap catches the answers to one route.
type trap struct {
	method, pathEnd string
	wait            func()
	losesNext       atomic.Bool
}

func (s *server) relayed() *relay {
	s.t.Helper()
	target, err := url.Parse(s.url)
	require.NoError(s.t, err)
	r, proxy := &relay{t: s.t}, httputil.NewSingleHostReverseProxy(target)
	proxy.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy.ModifyResponse = func(answer *http.Response) error {
		trap := r.trap.Load()
		if trap == nil || answer.Request.Method != trap.method || !strings.HasSuffix(answer.Request.URL.Path, trap.pathEnd) {
			return nil
		}
		trap.wait()
		if trap.losesNext.Swap(false) {
			return http.ErrAbortHandler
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
	r.trap.Store(&trap{method: method, pathEnd: pathEnd, wait: func() {
		arrive()
		<-released
	}})
	return arrived, release
}

// loseOnce loses the next answer to a route.
func (r *relay) loseOnce(method, pathEnd string) {
	loss := &trap{method: method, pathEnd: pathEnd, wait: func() {}}
	loss.losesNext.Store(true)
	r.trap.Store(loss)
}
