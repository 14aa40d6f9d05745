package leaser

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/seqlease/seqlease/internal/test/redistest"
	_ "github.com/seqlease/seqlease/internal/test/seeded"
)

// A twin is one counter, kept both by the scripts in a real Redis and by a record.
type twin struct {
	server *redistest.Server
	redis  *Redis
	key    string
	record record
	scale  int64 // the order of size of its serials
	latest Range
}

func TestScriptsDoWhatTheRecordDoes(t *testing.T) {
	server := redistest.Start(t)
	l, err := NewRedis(RedisOptions{Connection: Connection{URL: server.URL()}})
	require.NoError(t, err)
	defer l.Close()
	runs := 0
	rapid.Check(t, func(rt *rapid.T) {
		runs++
		w := &twin{server: server, redis: l, key: fmt.Sprint("run", runs), scale: rapid.SampledFrom([]int64{99, 9999, 99_999_999, maxSerial}).Draw(rt, "scale")}
		steps := []func(*rapid.T){w.lease, w.lease, w.lease, w.lose, w.handBack, w.advance}
		for range 25 {
			rapid.SampledFrom(steps).Draw(rt, "step")(rt)
			w.compare(rt)
		}
	})
}

// serial is mostly zero or near the counter, where the branches meet.
func (w *twin) serial(rt *rapid.T, name string) int64 {
	near := rapid.Int64Range(max(w.record.top-2, 0), min(w.record.top+2, maxSerial))
	return rapid.OneOf(rapid.Just[int64](0), near, rapid.Int64Range(0, w.scale)).Draw(rt, name)
}

func rarely(rt *rapid.T, name string) bool { return rapid.IntRange(0, 7).Draw(rt, name) == 5 }

func (w *twin) lease(rt *rapid.T) {
	req := Request{
		Key: w.key, Count: rapid.Int64Range(1, 30).Draw(rt, "count"), Floor: w.serial(rt, "floor"),
		Limit: rapid.SampledFrom([]int64{w.scale, w.scale / 3, maxSerial}).Draw(rt, "limit"), CanRaiseFloor: rarely(rt, "can raise"),
		Rule: rapid.SampledFrom([]string{"", "order"}).Draw(rt, "rule"), Fingerprint: w.record.fingerprint,
		OnLoss: LossPolicy{
			Refuse: rarely(rt, "refuse"), Exact: rarely(rt, "exact"), LeaseSize: rapid.Int64Range(0, w.scale/50).Draw(rt, "lease size"),
			Width: rapid.SampledFrom([]int{0, 1, 4, 40}).Draw(rt, "width"), Radix: rapid.SampledFrom([]int{0, 32, 36}).Draw(rt, "radix"),
		},
	}
	req.AtLeast = rapid.Int64Range(0, req.Count).Draw(rt, "at least")
	if rarely(rt, "starts") {
		req.Start = rapid.Int64Range(1, req.Limit).Draw(rt, "start")
	}
	if rarely(rt, "skips") {
		req.OnLoss.Skip = rapid.Int64Range(1, w.scale).Draw(rt, "skip")
	}
	if rarely(rt, "prints otherwise") {
		req.Fingerprint = rapid.SampledFrom([]string{"", "a", "b"}).Draw(rt, "fingerprint")
	}
	got, err := w.redis.Lease(rt.Context(), req)
	req, invalid := req.Complete()
	require.NoError(rt, invalid)
	want := w.record.lease(req)
	require.Equal(rt, want.Grant, got)
	require.Equal(rt, fmt.Sprint(want.err(req)), fmt.Sprint(err))
	if err == nil {
		w.latest = got.Range
	}
}

func (w *twin) handBack(rt *rapid.T) {
	tail := Range{First: w.latest.First + rapid.Int64Range(0, 2).Draw(rt, "used"), Last: w.latest.Last}
	taken, err := w.redis.HandBack(rt.Context(), w.key, tail)
	require.NoError(rt, err)
	require.Equal(rt, tail.valid() && w.record.handBack(tail), taken)
}

func (w *twin) advance(rt *rapid.T) {
	a := Advance{Key: w.key, To: w.serial(rt, "to"), Force: rarely(rt, "force"), DryRun: rarely(rt, "dry run")}
	if rarely(rt, "limited") {
		a.Limit = w.serial(rt, "limit")
	}
	before := w.record.describe(w.key)
	got := w.redis.AdvanceAll(rt.Context(), []Advance{a})[0]
	want := a.answer(w.record.advance(a), before, got.New)
	require.Equal(rt, fmt.Sprint(want), fmt.Sprint(got))
}

func (w *twin) lose(rt *rapid.T) {
	switch rapid.SampledFrom([]string{"both", "counter", "guard", "server", "value", "copy"}).Draw(rt, "loss") {
	case "both":
		w.server.Do("DEL", w.key, guardKey(w.key))
		w.record = record{}
	case "counter":
		w.server.Do("DEL", w.key)
		w.record.counter = 0
	case "guard":
		w.server.Do("DEL", guardKey(w.key))
		w.record = record{counter: w.record.counter}
	case "server":
		if w.record.vouched {
			w.server.Do("HSET", guardKey(w.key), "replid", "another")
			w.record.otherServer = true
		}
	case "copy": // it loses its guard, and is then restored in doubt
		w.server.Do("DEL", w.key, guardKey(w.key))
		n := min(w.record.counter, maxSerial-1)
		_, err := w.redis.CopyIn(rt.Context(), []Copy{{Counter: Counter{Key: w.key, Value: n}, PrintUnknown: true}}, CopyInOptions{})
		require.NoError(rt, err)
		w.record = record{counter: n, guarded: true, last: n + 1, top: n, advanced: n, copiedBare: true}
	case "value":
		w.record.counter = w.serial(rt, "value")
		w.server.Do("SET", w.key, fmt.Sprint(w.record.counter))
	}
}

func (w *twin) compare(rt *rapid.T) {
	got, err := w.redis.Counter(rt.Context(), w.key)
	if err != nil {
		require.ErrorIs(rt, err, ErrNoCounter)
		got.Key = w.key
	}
	require.Equal(rt, w.record.describe(w.key), got)
}
