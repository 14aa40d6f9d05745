package faults

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/redistest"
	"github.com/seqlease/seqlease/leaser"
)

func TestLostReplies(t *testing.T) {
	t.Parallel()
	const timeout = time.Second
	for name, lose := range map[string]func(*redistest.Proxy){
		"dropped": func(proxy *redistest.Proxy) { proxy.Drop(true) },
		"delayed": func(proxy *redistest.Proxy) { proxy.Delay(3 * timeout) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := redistest.Start(t)
			proxy := redistest.StartProxy(t, server)
			f := startFleet(t, leaser.Connection{URL: proxy.URL(), Timeout: timeout}, setup{})
			mend := func() {
				proxy.Drop(false)
				proxy.Delay(0)
			}

			lose(proxy)
			awaitFailedLeases(t, f.processes...)
			redistest.Await(t, "a lease of the control fails", func() bool { return f.plain.failures.Load() > 0 })
			mend()
			f.awaitProgress()

			// A first hand-back loads the script, or the reply that is lost would be NOSCRIPT.
			require.NoError(t, takeTheTop(f).exit())
			f.restart(0)
			leaving := takeTheTop(f)
			top := server.Int("GET", f.key)
			lose(proxy)
			require.ErrorIs(t, leaving.exit(), leaser.ErrUnavailable)
			redistest.Await(t, "the hand-back has run", func() bool { return server.Int("GET", f.key) < top })
			mend()
			f.restart(0)

			assert.Empty(t, f.finish(controlStaysUnique))
		})
	}
}

// takeTheTop leaves everyone held and the first process with the counter's last
// range in stock, so that Redis will take its hand-back.
func takeTheTop(f *fleet) *process {
	f.t.Helper()
	p := f.processes[0]
	f.hold()
	p.release()
	awaitFreshNumbers(f.t, p)
	p.stopDrawing()
	redistest.Await(f.t, "the process has stock", func() bool { return p.Stats().Stock > 0 })
	p.hold()
	return p
}

func TestScriptFlush(t *testing.T) {
	t.Parallel()
	server, f := startStandalone(t, setup{})
	for range 3 {
		sent := server.Calls("eval")
		server.Do("SCRIPT", "FLUSH")
		f.awaitProgress()
		assert.Greater(t, server.Calls("eval"), sent, "the script is sent again")
	}
	leaving := takeTheTop(f)
	server.Do("SCRIPT", "FLUSH")
	f.restart(0)
	assert.Positive(t, leaving.Stats().HandedBack)

	assert.Empty(t, f.finish(controlStaysUnique))
}
