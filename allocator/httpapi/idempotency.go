package httpapi

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"time"

	"github.com/seqlease/seqlease/internal/backoff"
)

const (
	idempotencyHeader = "Idempotency-Key"
	replayedHeader    = "Idempotency-Replayed"
	maxIdempotencyKey = 255
	// largeDraw is the count above which a kept answer is worth a place in the bulk limit.
	largeDraw = 100
)

// Idempotency says how long, and in how much of Redis's memory, the answers
// to draws with an Idempotency-Key are kept. Give every server the same values.
type Idempotency struct {
	// Keep is how long a retry gets the same numbers. Zero means 24 hours; the least is a second.
	Keep time.Duration
	// MaxBytes bounds the kept answers of all servers together. Beyond it a draw
	// with a new key is refused, so that the counters never run short of memory. Zero means 256 MiB.
	MaxBytes int64
}

// A keyedDraw is what must be the same when a key is used again. How the request was spelt does not count.
// Its digest is stored, so its JSON must not change: a new field needs omitempty.
type keyedDraw struct {
	Rule    string
	Text    bool // the answer is that of /seqno
	Request nextRequest
}

func (d keyedDraw) digest() string {
	if len(d.Request.Vars) == 0 {
		d.Request.Vars = nil
	}
	text, _ := json.Marshal(d) // it holds nothing that can fail, and maps come out sorted
	return fmt.Sprintf("%.16x", sha256.Sum256(text))
}

func (d keyedDraw) contentType() []string {
	if d.Text {
		return typeText
	}
	return typeJSON
}

// isKeyed reports whether the draw is to be kept for retries. HEAD draws nothing.
func (a *api) isKeyed(r *http.Request) bool {
	return r.Header[idempotencyHeader] != nil && a.replays != nil && r.Method != http.MethodHead
}

// drawOnce answers with what draw answered to the first request with this key, on whichever server.
func (a *api) drawOnce(w http.ResponseWriter, r *http.Request, asked keyedDraw, draw handlerFunc) error {
	keys := r.Header[idempotencyHeader]
	key := unquote(keys[0])
	if len(keys) > 1 || key == "" || len(key) > maxIdempotencyKey {
		return badRequest("%s must be one value of 1 to %d bytes, such as a UUID", idempotencyHeader, maxIdempotencyKey)
	}
	serve := func(w http.ResponseWriter, r *http.Request) error {
		answer, replayed, err := answerOnce(r, a.replays.attempt(key, asked.digest()), draw)
		if err != nil {
			return err
		}
		w.Header().Set(replayedHeader, strconv.FormatBool(replayed))
		begin(w, http.StatusOK, asked.contentType())
		_, _ = io.WriteString(w, answer)
		return nil
	}
	if asked.Request.Count > largeDraw {
		return a.largeReplays.serve(w, r, serve)
	}
	return serve(w, r)
}

// keyWithParameters is a string with parameters, as in "abc";v=1 (RFC 9651, 3.1.2).
var keyWithParameters = regexp.MustCompile(`^"((?:[^"\\]|\\.)*)"(?:; *[a-z*][a-z0-9_.*-]*(?:=(?:%?"(?:[^"\\]|\\.)*"|[^\s";,]+))?)+$`)

// unquote reads a key that is sent bare or as a quoted string. Any other quote or semicolon
// is part of the key: two keys that were taken for one would get the same number.
func unquote(key string) string {
	if match := keyWithParameters.FindStringSubmatch(key); match != nil {
		return match[1]
	}
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		return key[1 : len(key)-1]
	}
	return key
}

// answerOnce reserves the key, draws, and records the answer. No number is sent before it is on record.
func answerOnce(r *http.Request, try attempt, draw handlerFunc) (answer string, replayed bool, err error) {
	// A caller who has gone will retry, so the draw goes on: stopping now could leave a gap.
	ctx := context.WithoutCancel(r.Context())
	found, err := awaitTurn(r.Context(), try)
	if err == nil && found.status == reserved {
		drawn := &heldAnswer{header: http.Header{}}
		if err = draw(drawn, r.WithContext(ctx)); err == nil {
			found, err = try.record(ctx, drawn.body.String())
		}
	}
	if err != nil {
		try.release(ctx)
		return "", false, err
	}
	switch found.status {
	case otherRequest:
		return "", false, refuse(codeKeyReused, "this %s belongs to another request; give each draw a key of its own", idempotencyHeader)
	case drawing:
		return "", false, refuse(codeKeyInProgress, "an earlier request with this %s is still drawing; try again", idempotencyHeader)
	case full:
		return "", false, refuse(codeKeysFull, "the answers kept for retries fill their room in Redis; wait for some to expire, or raise --idempotency-mib")
	}
	return found.answer, found.status == replayedAnswer, nil
}

// awaitTurn reserves the key, or waits a while for the request that holds it.
func awaitTurn(ctx context.Context, try attempt) (outcome, error) {
	for asked, began := 1, time.Now(); ; asked++ {
		found, err := try.reserve(ctx)
		if err != nil || found.status != drawing || time.Since(began) >= try.maxWait {
			return found, err
		}
		if !backoff.Sleep(backoff.Delay(asked), ctx.Done()) {
			return found, ctx.Err()
		}
	}
}
