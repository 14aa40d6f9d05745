package httpapi

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// A deafClient never reads: a write to it blocks until it hangs up.
type deafClient struct {
	*httptest.ResponseRecorder
	hangUp <-chan struct{}
}

func (c deafClient) Write(unsent []byte) (int, error) {
	defer runtime.KeepAlive(unsent)
	if c.Code == http.StatusOK {
		<-c.hangUp
	}
	return 0, errors.New("the client has gone")
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestAClientThatNeverReadsHoldsOneChunkOfItsBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clients = 200
		a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{"r": {Pattern: "N{serial:15}"}}, allocator.Options{})
		require.NoError(t, err)
		handler, hangUp, before := New(a, Options{}), make(chan struct{}), liveHeap()
		for range clients {
			go handler.ServeHTTP(deafClient{httptest.NewRecorder(), hangUp}, httptest.NewRequest(http.MethodPost, "/v1/rules/r/next", strings.NewReader(`{"count":10000}`)))
			synctest.Wait()
		}
		assert.EqualValues(t, clients*10_000, a.Stats().Issued)
		assert.Less(t, (liveHeap()-before)/clients, int64(32<<10), "each answer has 190 KB")
		close(hangUp)
		require.NoError(t, a.Close(t.Context()))
	})
}

func TestUnreadLargeAnswersAreBoundedAndSmallOnesStillGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		large := strings.Repeat("x", 1<<20)
		handler := bulk(func(w http.ResponseWriter, r *http.Request) error {
			if r.URL.Path == "/small" {
				return writeText(w, "x")
			}
			return writeText(w, large)
		})
		status := func(path string) int {
			w := httptest.NewRecorder()
			handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
			return w.Code
		}
		hangUp := make(chan struct{})
		var ended atomic.Int64
		for range 40 {
			go func() {
				handler.ServeHTTP(deafClient{httptest.NewRecorder(), hangUp}, httptest.NewRequest(http.MethodGet, "/large", nil))
				ended.Add(1)
			}()
			synctest.Wait()
		}
		assert.EqualValues(t, 40-16, ended.Load())
		assert.Equal(t, []int{503, 200}, []int{status("/large"), status("/small")})
		close(hangUp)
		synctest.Wait()
		assert.Equal(t, 200, status("/large"))
	})
}

func TestFewLargeAnswersAreBuiltAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var building, refused atomic.Int64
		handler := bulk(func(http.ResponseWriter, *http.Request) error {
			building.Add(1)
			time.Sleep(time.Minute)
			return nil
		})
		var calling sync.WaitGroup
		for range 10 {
			calling.Go(func() {
				if errors.Is(handler(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)), errBusy) {
					refused.Add(1)
				}
			})
		}
		calling.Wait()
		assert.Equal(t, []int64{4, 6}, []int64{building.Load(), refused.Load()})
	})
}

func TestLeasesDoNotPushALossOutOfTheEvents(t *testing.T) {
	var events Events
	events.Record(allocator.Event{Kind: allocator.EventLoss})
	for serial := range int64(5000) {
		events.Record(allocator.Event{Kind: allocator.EventLeased, Range: leaser.Range{First: serial, Last: serial}})
	}
	kept := events.newest(5000, func(allocator.Event) bool { return true })
	require.Len(t, kept, 1001)
	assert.Equal(t, []any{int64(4999), int64(4000), "loss"}, []any{kept[0].First, kept[999].First, kept[1000].Kind})
}

func TestALengthyRouteOutlastsTheServersTimeouts(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) error {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return err
		}
		return writeText(w, string(body))
	}
	post := func(route handlerFunc) error {
		server := httptest.NewUnstartedServer(route)
		server.Config.ReadHeaderTimeout, server.Config.WriteTimeout = time.Minute, time.Nanosecond
		server.Start()
		defer server.Close()
		response, err := server.Client().Post(server.URL, "text/csv", strings.NewReader("N1"))
		if err != nil {
			return err
		}
		return response.Body.Close()
	}
	assert.Error(t, post(echo))
	assert.NoError(t, post(lengthy(echo)))
}

// A reusedWriter costs nothing, so that only the handler's allocations count.
type reusedWriter struct{ header http.Header }

func (w reusedWriter) Header() http.Header       { return w.header }
func (reusedWriter) WriteHeader(int)             {}
func (reusedWriter) Write(p []byte) (int, error) { return len(p), nil }

func TestAPlainDrawAllocatesLittle(t *testing.T) {
	a, err := allocator.New(&leaser.Memory{}, map[string]rules.Spec{"r": {Pattern: "N{serial:15}", Lease: rules.Lease{Size: 10_000}}}, allocator.Options{})
	require.NoError(t, err)
	defer a.Close(t.Context())
	handler, w, r := New(a, Options{Hosts: []string{"localhost"}}), reusedWriter{http.Header{}}, httptest.NewRequest(http.MethodPost, "http://127.0.0.1:8080/v1/rules/r/next", nil)
	assert.LessOrEqual(t, testing.AllocsPerRun(1000, func() { handler.ServeHTTP(w, r) }), 2.0)
	assert.EqualValues(t, 1001, a.Stats().Issued)
}
