package browsertest

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestARuleFromRecipeToDelete(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.open("#/rules")
	p.press("New rule")
	p.press("Invoice")
	p.sees("/00001", "Capacity 99,999 a year", "Next reset 1 Apr")

	p.fill("Pattern", "BILL-{fy:yyyy}-{serail:3}")
	p.sees("This prints no number yet", "serail")
	p.fill("Pattern", "BILL-%Y-{fy:yyyy}-{serial:3}")
	p.sees("Warning")
	p.fill("Pattern", "BILL-{fy:yyyy}-")
	p.press("Insert a part")
	p.press("Six digits")
	p.holds("Pattern", "BILL-{fy:yyyy}-{serial:6}")
	p.sees("Counter seqlease:n:BILL-", "Capacity 999,999 a year")
	p.seesNo("Warning")
	assert.Empty(t, s.redis.Do("KEYS", "seqlease:n:*"), "a preview uses no number")

	p.press("Serials and length")
	p.press("Leave no gaps") // this server has no SQL ledger
	p.press("Keep serials in order across servers")
	p.fill("Id", "bill")
	p.fill("Your name, for the history", "会计")
	p.press("Save rule")
	p.giveAdminToken()
	p.sees("Saved bill.", "Created 会计")
	assert.Equal(t, "#/rules/bill", p.address())
	assert.JSONEq(t, `{"pattern": "BILL-{fy:yyyy}-{serial:6}", "year_start": 4, "ordered": true}`, s.rule("bill"))

	p.fill("Name", "Bills")
	p.sees("Fiscal year starts in: April")
	p.press("Leasing and safety")
	p.fill("Fixed lease size", "25")
	p.press("Serials and length")
	p.press("Keep serials in order across servers")
	p.press("Save rule")
	p.sees("Changed 会计", "Name Bills", "across servers on → off")
	assert.JSONEq(t, `{"name": "Bills", "pattern": "BILL-{fy:yyyy}-{serial:6}", "year_start": 4, "lease": {"size": 25}}`, s.rule("bill"))

	p.press("Delete…")
	p.press("Cancel")
	s.rule("bill")
	p.press("Delete…")
	p.press("Delete rule")
	p.sees("Deleted bill.", "4 rules")
	status, _ := s.try(http.MethodGet, rulePath("bill"), "")
	assert.Equal(t, http.StatusNotFound, status)
	p.visit("#/rules/bill")
	p.sees("There is no such rule", "Deleted 会计")
}

func TestThePreviewTellsWhetherAnEditStartsTheSeriesAgain(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("bill", `{"pattern": "B/{serial:4}", "ordered": true}`)
	s.draw("bill", `{"count": 813}`)
	p := s.open("#/rules/bill")
	p.fill("Pattern", "B/{serial:6}")
	p.sees("B/000001", "Stands at 813")
	p.fill("Pattern", "B-{serial:4}")
	p.sees("B-0001", "starts afresh")

	p.press("Dates and resets")
	p.fill("Back-dating allowed for", "30")
	p.sees("This prints no number yet", "want a positive duration")
}

func TestEveryRecipeAndTokenIsAccepted(t *testing.T) {
	t.Parallel()
	s := newServer(t, "zone: UTC", "SEQLEASE_SCRAMBLE_SECRET=a secret for the test only").start()
	p := s.open("#/new-rule")
	p.sees("Blank")
	recipes := evaluate[[]string](p, "visible('.recipes a').map((link) => link.hash).slice(0, -1)")
	assert.Greater(t, len(recipes), 8)
	for _, address := range recipes {
		p.visit(address)
		p.sees("Capacity")
	}

	p.visit("#/new-rule?recipe=blank")
	tokens := evaluate[[]string](p, "[...document.querySelectorAll('.chips button')].map((chip) => chip.title)")
	assert.Greater(t, len(tokens), 15)
	for _, token := range tokens {
		_, answer := s.try(http.MethodPost, "/v1/preview", `{"rule": {"pattern": "12345678`+token+`0"`+fiscalYearFor(token)+`}}`)
		assert.Contains(t, answer, `"sample"`, token)
	}
}

func fiscalYearFor(token string) string {
	if strings.HasPrefix(token, "{fy") {
		return `, "year_start": 4`
	}
	return ""
}

func TestARefusedSaveKeepsWhatWasTyped(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.openAsAdmin("#/new-rule?recipe=blank")
	p.fill("Id", "twin")
	p.fill("Name", "A second ticket")
	p.fill("Pattern", "TK-0{serial:3}")
	p.sees("Clash: numbers could repeat", `"ticket"`)
	p.press("Save rule")
	p.sees("Not saved")
	p.holds("Pattern", "TK-0{serial:3}")

	p.reload()
	p.holds("Id", "twin")
	p.holds("Name", "A second ticket")

	s.putRule("twin", `{"pattern": "TW{serial:3}"}`)
	p.fill("Pattern", "TK2-{serial:3}")
	p.press("Save rule")
	p.sees("that id is taken")
	assert.JSONEq(t, `{"pattern": "TW{serial:3}"}`, s.rule("twin"))

	p.press("Serials and length")
	p.fill("First serial", "1O0")
	p.sees("“First serial” must be a whole number")
}

func TestTwoEditorsDoNotOverwriteEachOther(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("parcel", `{"pattern": "P{serial:6}"}`)
	first, second := s.openAsAdmin("#/rules/parcel"), s.openAsAdmin("#/rules/parcel")
	second.press("Leasing and safety")
	second.fill("Fixed lease size", "40")
	first.fill("Name", "Parcels")
	first.press("Save rule")
	first.sees("Saved parcel.", "Changed") // it has read its own revision

	second.reload() // a draft must not adopt the newer revision
	second.press("Save rule")
	second.sees("someone changed this rule while you were editing", "They changed: Name Parcels")
	second.sees("Fixed lease size: 40")
	second.photograph("conflict")
	assert.JSONEq(t, `{"pattern": "P{serial:6}", "name": "Parcels"}`, s.rule("parcel"))

	second.press("Combine with my changes")
	second.holds("Name", "Parcels")
	second.press("Save rule")
	second.sees("Saved parcel.")
	assert.JSONEq(t, `{"pattern": "P{serial:6}", "name": "Parcels", "lease": {"size": 40}}`, s.rule("parcel"))

	first.press("Delete…")
	first.press("Delete rule")
	first.sees("Someone changed this rule after you opened it")
	s.rule("parcel")

	second.fill("Name", "Packets")
	s.call(http.MethodDelete, rulePath("parcel"), "")
	second.press("Save rule")
	second.press("Keep it as a new rule")
	second.press("Save rule")
	second.sees("Created", "Name Packets")
}

func TestASaveWhoseAnswerWasLostIsNoConflict(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("parcel", `{"pattern": "P{serial:6}"}`)
	p := s.openAsAdmin("#/rules/parcel")
	p.fill("Name", "Parcels")
	s.putRule("parcel", `{"pattern": "P{serial:6}", "name": "Parcels"}`) // as the first try left it
	p.press("Save rule")
	p.sees("Saved parcel.")
}

func TestAnEditThatCanRepeatNumbersSaysSoAfterTheSave(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("quote", `{"pattern": "Q{date:yyyyMM}-{serial:3}"}`)
	s.draw("quote", `{}`)
	p := s.openAsAdmin("#/rules/quote")
	p.press("Leasing and safety")
	p.fill("Redis key", "quotes")
	p.sees("Clash", "another version of itself")
	p.press("Allow numbers to repeat")
	p.sees("Warning", "advance quotes:")
	p.press("Save rule")
	p.sees("Saved, with a warning", "advance quotes:")
	assert.NotContains(t, p.text(), "--to")
	p.press(evaluate[string](p, "words(visible('.notice a')[0])"))
	p.press("Advance…")
	p.fill("Advance to", "10")
	p.press("Show what this does")
	p.sees("This creates the counter")
}

func TestAClashLeadsToForgettingADeletedRule(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("trial", `{"pattern": "RB{serial:9}GB"}`)
	s.draw("trial", `{}`)
	s.call(http.MethodDelete, rulePath("trial"), "")
	p := s.openAsAdmin("#/new-rule?recipe=parcel")
	p.fill("Id", "parcel")
	p.sees("delete and forget trial")
	assert.NotContains(t, p.text(), "--forget")
	p.press("trial")
	p.press("Forget…")
	p.press("Forget it")
	p.sees("Forgot trial.")
	p.visit("#/new-rule?recipe=parcel")
	p.press("Save rule")
	p.sees("Saved parcel.")
}

func TestARuleThatCannotIssueSaysSo(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("bill", `{"pattern": "B{serial:4}", "ordered": true}`)
	s.draw("bill", `{"count": 50}`)
	p := s.openAsAdmin("#/rules/bill")
	p.press("Serials and length")
	p.fill("Last serial", "20")
	p.sees("This rule cannot issue")
	p.press("Save rule")
	p.sees("Saved bill.")
	p.press("Rules")
	p.sees("bill B{serial:4} Cannot issue")

	p.visit("#/new-rule?recipe=invoice")
	p.sees("This rule cannot issue", "SQL ledger")
}

func TestABrokenRuleCanBeReplaced(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("parcel", `{"pattern": "P{serial:6}"}`)
	s.redis.Do("HSET", "seqlease:rules", "parcel", "{")
	p := s.openAsAdmin("#/rules/parcel")
	p.sees("This rule is broken")
	p.fill("Pattern", "P{serial:6}")
	p.press("Save rule")
	p.sees("Saved parcel.")
	p.seesNo("This rule is broken")
}

func TestAFileRuleIsReadOnly(t *testing.T) {
	t.Parallel()
	p := startServer(t).openAsAdmin("#/rules")
	p.press("site")
	p.sees("This rule is in the server's config file")
	p.until("labelled('Pattern').matches(':disabled') && !pressable('Save rule') && !pressable('Delete…')")
	p.fill("Try a value of site", "SH")
	p.sees("WZ-SH-0001")
	assert.NotContains(t, p.text(), "cannot be saved")
}
