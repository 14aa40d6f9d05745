package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/internal/test/faults/worker"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
)

const replyTimeout = time.Second

func dropReplies(proxy *redistest.Proxy) { proxy.Drop(true) }

func delayReplies(proxy *redistest.Proxy) { proxy.Delay(3 * replyTimeout) }

func lostReplies(lose func(*redistest.Proxy)) func(*testing.T, setup) {
	return func(t *testing.T, s setup) {
		server := redistest.Start(t)
		proxy := redistest.StartProxy(t, server)
		f := startFleet(t, leaser.Connection{URL: proxy.URL(), Timeout: replyTimeout}, s.expecting(safe))
		mend := func() {
			proxy.Drop(false)
			proxy.Delay(0)
		}

		failures := f.plain.failures.Load()
		lose(proxy)
		f.everyone().awaitFailedLeases(t)
		redistest.Await(t, "a lease of the control fails", func() bool { return f.plain.failures.Load() > failures })
		mend()
		f.awaitProgress()

		// A first hand-back loads the script, or the reply that is lost would be NOSCRIPT.
		for _, status := range takeTheTop(f).exit(t) {
			assert.Empty(t, status.CloseError)
		}
		f.restart(0)
		leaving := takeTheTop(f)
		tops := f.counters(server)
		lose(proxy)
		for i, status := range leaving.exit(t) {
			c := f.crews[i]
			assert.NotEmpty(t, status.CloseError, c.name)
			if !c.narrow { // its Close may run out of time before it comes to that key
				assert.True(t, status.CloseUnavailable, "%s: %s", c.name, status.CloseError)
				redistest.Await(t, "the hand-back of "+c.name+" has run", func() bool { return server.Int("GET", c.keys[0]) < tops[i] })
			}
		}
		mend()
		f.restart(0)

		f.finish(controlStaysUnique)
		f.assertLosses(0)
	}
}

// takeTheTop leaves everyone held and each crew's first process with the counter's
// last range in stock, so that Redis will take its hand-back.
func takeTheTop(f *fleet) group {
	t, first := f.t, f.at(0)
	t.Helper()
	f.hold()
	first.release(t)
	first.drawFresh(t)
	first.tell(t, worker.Command{StopDrawing: true})
	first.await(t, "has stock", func(_ int, now worker.Status) bool { return now.Stock > 0 })
	first.hold(t)
	return first
}

func scriptFlush(t *testing.T, s setup) {
	server, f := startStandalone(t, s.expecting(safe))
	for range 3 {
		sent := server.Calls("eval")
		server.Do("SCRIPT", "FLUSH")
		f.awaitProgress()
		assert.Greater(t, server.Calls("eval"), sent, "the script is sent again")
	}
	leaving := takeTheTop(f)
	server.Do("SCRIPT", "FLUSH")
	for i, status := range leaving.exit(t) {
		assert.Positive(t, status.HandedBack, f.crews[i].name)
	}
	f.restart(0)

	f.finish(controlStaysUnique)
	f.assertLosses(0)
}
