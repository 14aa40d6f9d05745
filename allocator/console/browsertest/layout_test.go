package browsertest

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var screenshots = flag.String("screenshots", "", "write a picture of every view, wide and narrow, light and dark, into this `folder`")

// startBusyServer has something to show in every view.
func startBusyServer(t *testing.T) *server {
	t.Helper()
	s := newServer(t, fileRules).withLedger().start()
	s.putRule("invoice", `{"name": "Customer invoice", "pattern": "INV/{fy:yy}-{fyend:yy}/{serial:5}", "year_start": 4}`)
	s.putRule("invoice", `{"name": "Customer invoice", "pattern": "INV/{fy:yy}-{fyend:yy}/{serial:5}", "year_start": 4, "ordered": true}`)
	s.putRule("parcel", `{"pattern": "RB{serial:8}{check:s10}GB"}`)
	s.putRule("receipt", `{"pattern": "R{date:yyMM}-{serial:4}"}`)
	s.draw("invoice", `{"count": 8130}`)
	s.draw("receipt", `{"count": 9640}`)
	s.draw("parcel", `{"count": 77}`)
	s.draw("site", `{"count": 4200, "vars": {"site": "SH"}}`)
	s.draw("site", `{"count": 950, "vars": {"site": "BJ"}}`)
	for i := range 3 {
		s.draw("ticket", `{"count": 240}`)
		s.run("next", "ticket", "--count", fmt.Sprint(400-100*i))
		s.redis.Do("INCRBY", ticketKey, fmt.Sprint(60*(i%2)))
	}
	return s
}

type scene struct {
	name, address string
	stage         func(*page)
}

var scenes = []scene{
	{"counters", "#/counters", nil},
	{"counter", ticketAddress, nil},
	{"advance", ticketAddress, func(p *page) {
		p.press("Advance…")
		p.fill("Advance to", "5000")
		p.press("Show what this does")
		p.sees("Advance to 5,000")
	}},
	{"recipes", "#/new-rule", nil},
	{"new-rule", "#/new-rule?recipe=branch", func(p *page) { p.press("Insert a part") }},
	{"clash", "#/new-rule?recipe=parcel", func(p *page) {
		p.fill("Id", "post")
		p.fill("Pattern", "TK-0{serial:3}")
		p.press("Save rule")
		p.sees("Not saved", "Clash")
	}},
	{"rule", "#/rules/invoice", nil},
	{"options", "#/new-rule?recipe=invoice", func(p *page) {
		for _, group := range []string{"Dates and resets", "Serials and length", "Variables", "Leasing and safety"} {
			p.press(group)
		}
	}},
	{"file-rule", "#/rules/site", nil},
	{"lookup", "#/lookup?number=tk-0300", nil},
	{"no-match", "#/lookup?number=nonsense&draw=site", nil},
	{"audit", "#/audit?rule=ticket", func(p *page) { p.sees("Gaps and repeats") }},
	{"no-page", "#/nowhere", nil},
}

func TestEveryViewFitsAPhoneAndNamesItsControls(t *testing.T) {
	t.Parallel()
	s := startBusyServer(t)
	s.draw("site", `{"vars": {"site": "AVeryLongValueThatHasNoPlaceToBreakTheLineAtAllWhatsoever"}}`)
	p := s.openAsAdmin("#/lookup")
	check := func(scene scene) {
		p.resize(320, 700)
		p.visit(scene.address)
		if scene.stage != nil {
			scene.stage(p)
		}
		p.until("settled()")
		assert.Empty(t, evaluate[[]string](p, "visible('main *, header *, dialog *').filter((e) => e.getBoundingClientRect().right > innerWidth && !e.closest('thead')).map((e) => e.outerHTML)"), scene.name)
		assert.Empty(t, evaluate[[]string](p, "[...document.querySelectorAll('input, select, textarea')].filter((e) => e.labels.length === 0).map((e) => e.outerHTML)"), scene.name)
		assert.Equal(t, 1, evaluate[int](p, "document.querySelectorAll('h1').length"), scene.name)
		p.photograph(scene.name)
		p.keys(kb.Escape)
	}
	for _, scene := range scenes {
		check(scene)
	}

	s.redis.Do("HSET", "seqlease:rules", "mangled", "{") // last, since it holds up every other edit
	check(scene{"overview", "#/", func(p *page) { p.sees("Broken rule") }})
	check(scene{"rules", "#/rules", nil})
	check(scene{"broken-rule", "#/rules/mangled", nil})
}

func TestTheKeyboardAloneWillDo(t *testing.T) {
	t.Parallel()
	p := startServer(t).open("#/rules")
	tabTo := func(text string) {
		t.Helper()
		p.until("settled() && pressable(%s)", text)
		for presses := 0; !evaluate[bool](p, "document.activeElement === pressable(%s)", text); presses++ {
			require.Less(t, presses, 40, "Tab does not reach %s", text)
			p.keys(kb.Tab)
		}
	}
	tabTo("Skip to the content")
	p.keys(kb.Enter + kb.Tab + kb.Enter)
	tabTo("Parcel")
	p.keys(kb.Enter)
	p.sees("RB00000001")
	p.keys(kb.Tab + kb.Tab + "post")
	tabTo("Save rule")
	p.keys(kb.Enter)
	p.sees("Enter the admin token")
	p.keys(adminToken + kb.Enter)
	p.sees("Saved post.")
}

// photograph does nothing without -screenshots.
func (p *page) photograph(name string) {
	p.t.Helper()
	if *screenshots == "" {
		return
	}
	require.NoError(p.t, os.MkdirAll(*screenshots, 0o755))
	for size, width := range map[string]int64{"wide": 1200, "narrow": 390} {
		for _, scheme := range []string{"light", "dark"} {
			p.resize(width, 760)
			p.prefer(scheme)
			p.until("(scrollTo(0, 0), true)")
			p.save(filepath.Join(*screenshots, name+"-"+size+"-"+scheme+".png"), chromedp.FullScreenshot(100))
		}
	}
	p.resize(1200, 900)
}

func (p *page) prefer(scheme string) {
	p.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	require.NoError(p.t, err)
}

func (p *page) save(path string, shot chromedp.Action[[]byte]) {
	p.t.Helper()
	picture, err := chromedp.Run(p.ctx, shot)
	require.NoError(p.t, err)
	require.NoError(p.t, os.WriteFile(path, picture, 0o644))
}
