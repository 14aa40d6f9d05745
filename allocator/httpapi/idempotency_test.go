package httpapi_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/rules"
)

const nextInvoice = "POST /v1/rules/invoice/next"

func keyed(key string) string { return "Idempotency-Key: " + key }

func invoices(serials ...int) string {
	var quoted []string
	for _, serial := range serials {
		quoted = append(quoted, fmt.Sprintf(`"INV/../%03d"`, serial))
	}
	return `{"numbers":[` + strings.Join(quoted, ",") + "]}\n"
}

func TestARetryGetsTheSameNumbersOnAnyServer(t *testing.T) {
	// The rights that a service needs to issue numbers are enough.
	server := redistest.Start(t, "user app on >pw ~seqlease:* ~{seqlease:* +ping +select +eval +evalsha +type +get +hget +hmget +hgetall +hset +incrby +pttl +pexpireat +persist +time +info +wait +role +hdel +zadd +zrem +zrangebylex +zlexcount")
	url := "redis://app:pw@" + server.Addr
	require.NoError(t, (&config.Config{Redis: config.Redis{URL: server.URL()}}).Init(t.Context(), config.InitOptions{}))
	one, other := serveWithoutInit(t, url, httpapi.Options{}, withInvoices), serveWithoutInit(t, url, httpapi.Options{})

	first := one.call(nextInvoice, `{"count":2}`, keyed("k"))
	assert.Equal(t, []string{invoices(1, 2), "false"}, []string{first.Body.String(), first.Header().Get("Idempotency-Replayed")})
	retry := other.call(nextInvoice, `{ "vars": {}, "count": 2 }`, keyed(`"k"`))
	assert.Equal(t, []string{invoices(1, 2), "true"}, []string{retry.Body.String(), retry.Header().Get("Idempotency-Replayed")}, "even with no such rule")

	for _, request := range [][2]string{
		{nextInvoice, ""}, {nextInvoice, `{"count":2,"at":"2026-01-01"}`}, {nextInvoice, `{"count":2,"vars":{"a":"b"}}`},
		{"POST /v1/rules/order/next", `{"count":2}`}, {drawInvoice, ""},
	} {
		one.fails(422, "idempotency_key_reused", request[0], request[1], keyed("k"))
	}
	for _, headers := range [][]string{{keyed("")}, {keyed("a"), keyed("b")}, {keyed(strings.Repeat("x", 256))}} {
		one.fails(400, "invalid_request", nextInvoice, "", headers...)
	}
	one.fails(400, "invalid_variable", nextInvoice, `{"vars":{"a":"b"}}`, keyed("{mended} *"))
	assert.Equal(t, invoices(3), one.ok(nextInvoice, "", keyed("{mended} *")), "a refused request leaves its key free")

	assert.Empty(t, one.ok("HEAD /seqno?seqName=invoice", "", keyed("text")))
	assert.Equal(t, "INV/../004", one.ok(drawInvoice, "", keyed("text")))
	assert.Equal(t, "INV/../004", other.ok("POST /seqno", "seqName=invoice&_=1", asForm, keyed("text")))
	one.fails(422, "idempotency_key_reused", drawInvoice+"&iVar=1", "", keyed("text"))
}

func TestAQuoteWithinAKeyIsPartOfIt(t *testing.T) {
	s := serve(t, httpapi.Options{}, withInvoices)
	for i, key := range []string{`pipe-12`, `pipe-12"`, `"pipe-12`, `""pipe-12""`, `"`} {
		assert.Equal(t, invoices(i+1), s.ok(nextInvoice, "", keyed(key)), key)
	}
	s.fails(400, "invalid_request", nextInvoice, "", keyed(`""`))
}

func TestParametersAreNoPartOfAQuotedKey(t *testing.T) {
	s := serve(t, httpapi.Options{}, withInvoices)
	for _, key := range []string{`"abc"`, `"abc";v=1`, `"abc"; v=2;new`, `"abc";note="x;\"y"`, `abc`} {
		assert.Equal(t, invoices(1), s.ok(nextInvoice, "", keyed(key)), key)
	}
	for i, key := range []string{`abc;v=1`, `abc;v=2`, `"abc;v=3"`, `"abc";`, `"abc";"def"`} {
		assert.Equal(t, invoices(i+2), s.ok(nextInvoice, "", keyed(key)), key)
	}
}

func TestAnswersKeptByReleaseD20dda7StillOpen(t *testing.T) {
	s := serve(t, httpapi.Options{})
	for _, kept := range []struct{ record, request, answer, key, line, body string }{
		{"982d9e3eb996f559e633f4d194def376", "8753def8dd6c11e0412a76b5c3dc6c8d", "SO002", "text", "GET /seqno?seqName=order", ""},
		{"a116c9ed46d6207734a43317d30fd88f", "410b6949e45741ec08c6c965097be6ff", `{"numbers":["SO001"]}`, "plain", "POST /v1/rules/order/next", ""},
		{
			"b3a2bd470cb2c4f99e2421d9fa793a89", "293997f9b3fb57c8423cd757b930229f", `{"numbers":["WZ-SH-0001","WZ-SH-0002"]}`,
			`"quoted"`, "POST /v1/rules/zone/next", `{"count":2,"vars":{"site":"SH"},"at":"2026-12-25"}`,
		},
	} {
		s.redis.HSet("{seqlease:n:}:replay:"+kept.record, "request", kept.request, "owner", "OSPJ3IAMSRQSOKWDJPBVCANANT", "answer", kept.answer)
		w := s.call(kept.line, kept.body, keyed(kept.key))
		assert.Equal(t, []string{kept.answer, "true"}, []string{w.Body.String(), w.Header().Get("Idempotency-Replayed")})
	}
}

func TestConcurrentRetriesDrawOnce(t *testing.T) {
	cluster := redistest.StartCluster(t, redistest.Setup{})
	for name, change := range map[string]func(*config.Config){
		"single":       func(cfg *config.Config) { cfg.Redis.URL = redistest.Start(t).URL() },
		"strict proxy": func(cfg *config.Config) { cfg.Redis.URL = redistest.StartStrictProxy(t, redistest.Start(t)).URL() },
		"go-redis": func(cfg *config.Config) {
			own := redis.NewClient(&redis.Options{Addr: redistest.Start(t).Addr})
			t.Cleanup(func() { _ = own.Close() })
			client, err := goredis.NewClient(own)
			require.NoError(t, err)
			cfg.Redis.Client = client
		},
		"cluster": func(cfg *config.Config) {
			cfg.Redis = config.Redis{URL: cluster.Primaries[0].URL(), Cluster: true, WaitReplicas: 1}
		},
	} {
		patient := func(cfg *config.Config) { cfg.MaxWait = rules.Duration(time.Minute) }
		one := serveOn(t, "", httpapi.Options{}, withInvoices, patient, change)
		servers := []service{one, serveOn(t, "", httpapi.Options{}, withInvoices, patient, func(cfg *config.Config) { cfg.Redis = one.system.Config.Redis })}
		const keys, retries = 10, 8
		var answers [keys][retries]string
		var calling sync.WaitGroup
		for key := range keys {
			for retry := range retries {
				calling.Go(func() {
					answers[key][retry] = servers[retry%2].call(nextInvoice, "", keyed(fmt.Sprint(key))).Body.String()
				})
			}
		}
		calling.Wait()
		var got, want []string
		for key, same := range answers {
			for _, answer := range same {
				assert.Equal(t, same[0], answer, name)
			}
			got, want = append(got, same[0]), append(want, invoices(key+1))
		}
		assert.ElementsMatch(t, want, got, name)
		assert.Equal(t, invoices(keys+1), one.ok(nextInvoice, ""), "%s: there is no gap", name)
	}
}

func TestALostReplyFromRedisCostsNoNumber(t *testing.T) {
	proxy := redistest.StartProxy(t, redistest.Start(t))
	s := serveOn(t, proxy.URL(), httpapi.Options{}, func(cfg *config.Config) { cfg.MaxWait = rules.Duration(time.Minute) })
	s.ok("GET /seqno?seqName=order", "", keyed("loads the script"))
	proxy.Drop(true)
	answer := make(chan string)
	go func() { answer <- s.call("GET /seqno?seqName=order", "", keyed("k")).Body.String() }()
	redistest.Await(t, "a reply is lost", func() bool { return proxy.Dropped() > 0 })
	proxy.Drop(false)
	assert.Equal(t, "SO002", <-answer)
}

// A stall holds a server's first lease, and so a draw whose key is reserved.
type stall struct{ reached, resume chan struct{} }

func newStall() stall { return stall{make(chan struct{}), make(chan struct{})} }

func (s stall) install(cfg *config.Config) {
	reach := sync.OnceFunc(func() { close(s.reached) })
	cfg.MaxWait = rules.Duration(time.Minute)
	cfg.HighWater = func(context.Context, allocator.HighWaterQuery) (int64, error) {
		reach()
		<-s.resume
		return 0, nil
	}
}

func TestADrawOutlivesItsCaller(t *testing.T) {
	stalled := newStall()
	s := serve(t, httpapi.Options{}, withInvoices, stalled.install)
	impatient := serveOn(t, "redis://"+s.redis.Addr(), httpapi.Options{}, withInvoices, onMiniredis, func(cfg *config.Config) { cfg.MaxWait = rules.Duration(time.Millisecond) })
	ctx, hangUp := context.WithCancel(t.Context())
	var first sync.WaitGroup
	first.Go(func() {
		s.handler.ServeHTTP(httptest.NewRecorder(), newRequest(nextInvoice, "", keyed("k")).WithContext(ctx))
	})
	<-stalled.reached
	hangUp()
	assert.Equal(t, "1", impatient.fails(409, "idempotency_in_progress", nextInvoice, "", keyed("k")).Header().Get("Retry-After"))
	close(stalled.resume)
	first.Wait()

	retry := impatient.call(nextInvoice, "", keyed("k"))
	assert.Equal(t, []string{invoices(1), "true"}, []string{retry.Body.String(), retry.Header().Get("Idempotency-Replayed")})
}

func TestTheFirstAnswerStandsWhenAReservationLapses(t *testing.T) {
	stalled := newStall()
	slow := serve(t, httpapi.Options{}, withInvoices, stalled.install)
	other := serveOn(t, "redis://"+slow.redis.Addr(), httpapi.Options{}, withInvoices, onMiniredis)
	late := make(chan string)
	go func() { late <- slow.call(nextInvoice, "", keyed("k")).Body.String() }()
	<-stalled.reached
	slow.redis.FastForward(5 * time.Minute)
	assert.Equal(t, invoices(1), other.ok(nextInvoice, "", keyed("k")))
	close(stalled.resume)
	assert.Equal(t, invoices(1), <-late)
}

func TestNoNumberIsSentBeforeItIsOnRecord(t *testing.T) {
	stalled := newStall()
	server := redistest.Start(t)
	s := serveOn(t, server.URL(), httpapi.Options{}, withInvoices, stalled.install)
	status := make(chan int)
	go func() { status <- s.call(nextInvoice, "", keyed("k")).Code }()
	<-stalled.reached
	server.Do("ACL", "SETUSER", "default", "resetkeys", "~seqlease:*", "~{seqlease:n:INV*", "~{seqlease:n:}:register", "~{seqlease:n:}:versions")
	close(stalled.resume)
	assert.Equal(t, 503, <-status)
	assert.EqualValues(t, 1, server.Int("GET", invoiceKey), "the number was drawn")
}

func TestKeptAnswersAreBoundedInTimeAndSize(t *testing.T) {
	s := serve(t, httpapi.Options{Idempotency: httpapi.Idempotency{MaxBytes: 4000}}, withInvoices)
	now := time.Now()
	pass := func(d time.Duration) {
		now = now.Add(d)
		s.redis.SetTime(now)
		s.redis.FastForward(d)
	}
	pass(0)
	assert.Equal(t, invoices(1), s.ok(nextInvoice, "", keyed("old")))
	pass(23*time.Hour + 59*time.Minute)
	large := s.ok(nextInvoice, `{"count":300}`, keyed("large"))

	s.fails(503, "idempotency_full", nextInvoice, "", keyed("new"))
	assert.Equal(t, invoices(1), s.ok(nextInvoice, "", keyed("old")), "a retry needs no room")
	assert.Equal(t, invoices(302), s.ok(nextInvoice, ""), "nor does a draw with no key")

	pass(2 * time.Hour)
	s.fails(503, "idempotency_full", nextInvoice, "", keyed("old"))
	assert.Equal(t, large, s.ok(nextInvoice, `{"count":300}`, keyed("large")))
	pass(23 * time.Hour)
	assert.Equal(t, invoices(303), s.ok(nextInvoice, "", keyed("old")))
	pass(25 * time.Hour)
	for _, key := range s.redis.Keys() {
		assert.NotContains(t, key, ":replay", "nothing of the answers is left")
	}
}

func TestTheBoundCoversWhatRedisReallySpends(t *testing.T) {
	const room = 200 << 10
	server := redistest.Start(t)
	s := serveOn(t, server.URL(), httpapi.Options{Idempotency: httpapi.Idempotency{MaxBytes: room}}, withRule("r", rules.Spec{Pattern: "N{serial:12}"}))
	kept := 0
	for ; s.call("POST /v1/rules/r/next", "", keyed(fmt.Sprint(kept))).Code == 200; kept++ {
		require.Less(t, kept, 1000)
	}
	spent := server.Int("EVAL", `local sum = 0
		for _, key in ipairs(redis.call('KEYS', '*:replay*')) do sum = sum + redis.call('MEMORY', 'USAGE', key) end
		return sum`, "0")
	assert.True(t, room/3 < spent && spent < room, "%d answers take %d bytes", kept, spent)
}
