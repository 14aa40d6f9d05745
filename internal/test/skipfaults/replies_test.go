package skipfaults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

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

		lose(proxy)
		f.everyone().awaitFailedLeases(t)
		f.plain.AwaitFailure()
		mend()
		f.awaitProgress()

		// A first hand-back loads the script, or the reply that is lost would be NOSCRIPT.
		for _, p := range takeTheTop(f).exit(t) {
			assert.NoError(t, p.Exit())
		}
		f.restart(0)
		leaving := takeTheTop(f)
		tops := f.counters(server)
		lose(proxy)
		for i, p := range leaving.exit(t) {
			c := f.crews[i]
			assert.Error(t, p.Exit(), c.name)
			if !c.narrow { // its Close may run out of time before it comes to that key
				assert.ErrorIs(t, p.Exit(), leaser.ErrUnavailable, c.name)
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
	first.do(t, func(p *process) { p.load.Stop() })
	first.await(t, "has stock", func(p *process) bool { return p.Stats().Stock > 0 })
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
	for i, p := range leaving.exit(t) {
		assert.Positive(t, p.Stats().HandedBack, f.crews[i].name)
	}
	f.restart(0)

	f.finish(controlStaysUnique)
	f.assertLosses(0)
}
