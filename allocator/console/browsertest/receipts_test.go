package browsertest

import (
	"net/http"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func (p *page) askToDrawSite() {
	p.t.Helper()
	p.visit("#/lookup?draw=site")
	p.fill("Value of site", "BJ")
	p.press("Draw…")
	p.sees("This is a real number")
}

func TestANumberOnceDrawnIsAlwaysShown(t *testing.T) {
	t.Parallel()
	for name, interrupt := range map[string]func(*page){
		"closed":   func(p *page) { p.keys(kb.Escape) },
		"reloaded": (*page).reload,
		"back":     func(p *page) { p.do(chromedp.Evaluate[chromedp.Void]("history.back()")) },
	} {
		t.Run(name, func(t *testing.T) {
			s := startServer(t)
			r := s.relayed()
			p := r.open("#/rules")
			p.askToDrawSite()
			held, release := r.hold(http.MethodPost, "/next")
			p.press("Draw it")
			<-held
			interrupt(p)
			p.seesNo("This is a real number")
			release()
			p.sees("WZ-BJ-0001")

			p.visit("#/counters")
			p.reload()
			p.sees("WZ-BJ-0001")
			p.press("Dismiss")
			p.seesNo("WZ-BJ-0001")
			assert.Contains(t, s.call(http.MethodPost, rulePath("site")+"/next", `{"vars": {"site": "BJ"}}`), "WZ-BJ-0002", "it used one number")
		})
	}
}

func TestADrawWhoseAnswerWasLostIsShown(t *testing.T) {
	t.Parallel()
	r := startServer(t).relayed()
	p := r.open("")
	p.askToDrawSite()
	r.loseOnce(http.MethodPost, "/next")
	p.press("Draw it")
	p.sees("WZ-BJ-0001")
}

func TestADrawOnAPhoneNamesItsValuesAndShowsItsNumber(t *testing.T) {
	t.Parallel()
	p := startServer(t).open("")
	p.resize(320, 480)
	p.askToDrawSite()
	assert.Contains(t, p.text(), "site BJ")
	p.press("Draw it")
	p.sees("WZ-BJ-0001")
	p.until("(({ top, bottom }) => top >= 0 && bottom <= innerHeight)(visible('.specimen')[0].getBoundingClientRect())")
	p.photograph("drawn")
}

func TestAnAdvanceOutlivesItsDialog(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	r := s.relayed()
	p := r.open(ticketAddress).unlock()
	p.press("Advance…")
	p.fill("Advance to", "400")
	p.press("Show what this does")
	p.sees("Advance to 400")
	held, release := r.hold(http.MethodPost, "/advance")
	p.press("Advance to 400")
	<-held
	p.keys(kb.Escape)
	p.visit("#/rules")
	release()
	p.sees("now stands at 400")
}
