package browsertest

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

//go:embed testdata/user.js
var userJS string

// patience is generous, since only a failing test uses it up.
const patience = 90 * time.Second

// A page is one tab with storage of its own. Its methods wait until they can act.
type page struct {
	t    *testing.T
	ctx  context.Context
	root string
	// patience is how long it waits for one thing.
	patience time.Duration
}

// open also fails the test on any script error or breach of the content
// security policy, and on a request that leaves root or has a token in its URL.
func open(t *testing.T, root, address string) *page {
	t.Helper()
	ctx, cancel := chromedp.NewContext(browser(t), chromedp.WithNewBrowserContext())
	p := &page{t: t, ctx: ctx, root: root, patience: patience}
	var watchers sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		watchers.Wait()
	})
	p.resize(1200, 900)
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	watchers.Go(func() {
		for m, err := range messages {
			if err == nil && m.Source != "network" && (m.IsException() || m.Type == chromedp.ConsoleError) {
				t.Errorf("the browser complains: %s at %s:%d", m, m.URL, m.Line+1)
			}
		}
	})
	watchers.Go(func() {
		for sent, err := range requests {
			if err == nil && !strings.HasPrefix(sent.Request.URL, "data:") { // the icon of the browser's own date field
				assert.True(t, strings.HasPrefix(sent.Request.URL, root), "%s is not the console's", sent.Request.URL)
				assert.NotContains(t, sent.Request.URL+sent.Request.URLFragment, "token-of-the-test")
			}
		}
	})
	_, err := chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	require.NoError(t, err)
	p.do(chromedp.Navigate(root + address))
	return p
}

func (s *server) open(address string) *page {
	s.t.Helper()
	return open(s.t, s.url, "/"+address)
}

func (s *server) openAsAdmin(address string) *page {
	s.t.Helper()
	return s.open(address).unlock()
}

func (p *page) unlock() *page {
	p.t.Helper()
	p.press("Unlock")
	p.giveAdminToken()
	p.sees("Sign out")
	return p
}

func (p *page) do(steps ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	require.NoError(p.t, chromedp.Do(p.ctx, steps...))
}

// script makes an expression that can use user.js. Each %s of format is filled with a quoted text.
func script(format string, texts ...string) string {
	quoted := make([]any, len(texts))
	for i, text := range texts {
		quoted[i], _ = json.Marshal(text)
	}
	return "(() => {" + userJS + "\nreturn " + fmt.Sprintf(format, quoted...) + "})()"
}

func evaluate[T any](p *page, format string, texts ...string) T {
	p.t.Helper()
	value, err := chromedp.Run(p.ctx, chromedp.Evaluate[T](script(format, texts...)))
	require.NoError(p.t, err)
	return value
}

// until waits for the expression to be true.
func (p *page) until(format string, texts ...string) {
	p.t.Helper()
	poll := time.NewTicker(40 * time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(p.patience); !evaluate[bool](p, "Boolean("+format+")", texts...); <-poll.C {
		if time.Now().After(deadline) {
			p.t.Fatalf("gave up waiting for %s with %q; the page says:\n%s", format, texts, p.text())
		}
	}
}

func (p *page) text() string {
	p.t.Helper()
	return evaluate[string](p, "words(top())")
}

func (p *page) sees(texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.until("words(top()).includes(%s)", text)
	}
}

func (p *page) seesNo(text string) {
	p.t.Helper()
	p.until("settled() && !words(top()).includes(%s)", text)
}

// press clicks with the mouse, so it fails on a control that something covers.
// It aims again if the page moved or replaced the control under the mouse.
func (p *page) press(text string) {
	p.t.Helper()
	for deadline, landed := time.Now().Add(p.patience), false; !landed; landed = evaluate[bool](p, "hasLanded()") {
		require.True(p.t, time.Now().Before(deadline), "no click reaches %q", text)
		p.until("settled() && aimAt(pressable(%s))", text)
		at := evaluate[[2]float64](p, "window.target")
		p.do(chromedp.MouseClickXY(at[0], at[1]))
	}
	p.until("hasLeft()")
}

// fill types text over whatever the labelled field holds.
func (p *page) fill(label, text string) {
	p.t.Helper()
	p.until("((field) => field && (field.focus(), field.select(), field === document.activeElement))(labelled(%s))", label)
	_, err := chromedp.Call(p.ctx, input.InsertText, input.InsertTextParams{Text: text})
	require.NoError(p.t, err)
}

func (p *page) search(text string) {
	p.t.Helper()
	p.until("visible('search label').length > 0")
	p.fill(evaluate[string](p, "words(visible('search label')[0])"), text)
}

func (p *page) holds(label, text string) {
	p.t.Helper()
	p.until("labelled(%s)?.value === %s", label, text)
}

func (p *page) keys(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

func (p *page) giveAdminToken() {
	p.t.Helper()
	p.fill("Admin token", adminToken)
	p.keys(kb.Enter)
}

// visit goes to another view, as a pasted link does, and waits until it has loaded.
func (p *page) visit(address string) {
	p.t.Helper()
	evaluate[bool](p, "(leaveFor(%[1]s), location.hash = %[1]s, true)", address)
	p.until("hasLeft() && settled()")
}

func (p *page) address() string {
	p.t.Helper()
	return evaluate[string](p, "location.hash")
}

func (p *page) reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
}

func (p *page) resize(width, height int64) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(width, height))
}
