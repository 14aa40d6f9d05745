package browsertest

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestAFiscalYearIsMadeWithTheButtons(t *testing.T) {
	t.Parallel()
	p := startServer(t).open("#/new-rule?recipe=blank")
	p.fill("Pattern", "INV/")
	p.press("Insert a part")
	p.sees("Like 26-27")
	p.press("Like 2026-27")
	p.keys("/")
	p.press("Five digits")
	p.sees("Choose a month in “Fiscal year starts in”")
	p.until("(labelled('Fiscal year starts in').focus(), true)")
	p.keys("Apr")

	year := time.Now().UTC().Year()
	number := fmt.Sprintf("INV/%d-%02d/00001", year, (year+1)%100)
	p.sees(fmt.Sprintf("On 31 Dec %d %s On 1 Jan %d %[2]s The serial goes on", year, number, year+1))
	p.photograph("fiscal-year")
	p.fill("Pattern", "INV/{date:yyyy}/{serial:5}")
	p.keys(kb.Tab)
	p.until("(labelled('Fiscal year starts in').focus(), true)")
	p.keys(kb.Home)
	p.sees(fmt.Sprintf("INV/%d/00001 The serial starts again", year+1))
}

func TestEnterInAFieldSavesNothing(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.openAsAdmin("#/new-rule?recipe=parcel")
	p.fill("Id", "par")
	p.keys(kb.Enter)
	assert.True(t, evaluate[bool](p, "Boolean(pressable('Save rule'))"), "no save is under way")
	p.keys("cel")
	p.press("Save rule")
	p.sees("Saved parcel.")
	status, _ := s.try(http.MethodGet, rulePath("par"), "")
	assert.Equal(t, http.StatusNotFound, status)
}

func TestARenamedVariableKeepsItsValues(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.openAsAdmin("#/new-rule?recipe=branch")
	p.fill("Id", "shop")
	for _, name := range []string{"bra", "", "s", "shop"} {
		p.fill("Pattern", "BR-{var:"+name+"}-{serial:4}")
	}
	p.press("Save rule")
	p.sees("Saved shop.")
	assert.JSONEq(t, `{"pattern": "BR-{var:shop}-{serial:4}", "vars": {"shop": {"values": ["SH", "BJ"]}}}`, s.rule("shop"))
}

func TestTypingDuringASlowSaveIsKept(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	r := s.relayed()
	p := r.open("#/new-rule?recipe=parcel").unlock()
	p.fill("Id", "parcel")
	held, release := r.hold(http.MethodPut, "/parcel")
	p.press("Save rule")
	<-held
	p.fill("Name", "Parcels")
	release()
	p.sees("Saved parcel.", "Created")
	p.holds("Name", "Parcels")
	assert.NotContains(t, s.rule("parcel"), "Parcels")

	p.press("Save rule")
	p.sees("Changed", "Name Parcels")
}

func TestTwoEditsOfOneListAreCombined(t *testing.T) {
	t.Parallel()
	const rule = `{"pattern": "P{var:shop}-{serial:4}", "vars": {"shop": {"values": [%s]}}}`
	s := startServer(t)
	s.putRule("parcel", fmt.Sprintf(rule, `"SH", "BJ"`))
	p := s.openAsAdmin("#/rules/parcel")
	p.press("Variables")
	p.fill("Allowed values of shop", "SH\nGZ")
	s.putRule("parcel", fmt.Sprintf(rule, `"SH", "BJ", "HK"`))
	p.press("Save rule")
	p.press("Combine with my changes")
	p.press("Save rule")
	p.sees("Saved parcel.")
	assert.JSONEq(t, fmt.Sprintf(rule, `"SH", "HK", "GZ"`), s.rule("parcel"))
}

func TestATakenIDIsNotCalledSaved(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("parcel", `{"pattern": "RB{serial:8}{check:s10}GB"}`)
	r := s.relayed()
	p := r.open("#/new-rule?recipe=parcel").unlock()
	p.fill("Id", "parcel")
	p.press("Save rule")
	p.sees("Not saved: that id is taken")

	p.fill("Id", "packet")
	p.fill("Pattern", "PK{serial:8}")
	r.loseOnce(http.MethodPut, "/packet")
	p.press("Save rule")
	p.sees("It is not known whether the rule was saved")
	p.press("Save rule")
	p.sees("Saved packet.")
}

func TestAnIDOfSpacesOrDotsGetsPlainWords(t *testing.T) {
	t.Parallel()
	p := startServer(t).openAsAdmin("#/new-rule?recipe=parcel")
	for _, id := range []string{"  ", ".", "..", "/"} {
		p.fill("Id", id)
		p.press("Save rule")
		p.sees("Not saved An id needs a letter or a digit")
	}
}

func TestALongNameInDevanagariGoesIntoTheHistory(t *testing.T) {
	t.Parallel()
	name := strings.Repeat("लक्ष्मीनारायण ", 3) + "श्रीवास्तव"
	p := startServer(t).openAsAdmin("#/new-rule?recipe=parcel")
	p.fill("Id", "parcel")
	p.fill("Your name, for the history", name)
	p.press("Save rule")
	p.sees("Saved parcel.", name)
}

func TestTheHistoryShowsItsDatesOnAPhone(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("parcel", `{"pattern": "P{serial:6}"}`)
	p := s.open("#/rules/parcel")
	p.resize(320, 700)
	p.sees("night-shift")
	assert.Regexp(t, `\d{1,2} \w+ 20\d\d, \d\d:\d\d`, evaluate[string](p, "words(visible('ol.items')[0])"))
}

func TestRulesAreFoundByName(t *testing.T) {
	t.Parallel()
	p := startServer(t).open("#/rules")
	p.search("sales ORDER")
	p.sees("1 rule found", "order Sales order")
}
