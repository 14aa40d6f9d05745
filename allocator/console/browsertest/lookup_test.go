package browsertest

import (
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestLookUpReadsANumberAsPeopleTypeIt(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("site", `{"count": 5, "vars": {"site": "SH"}}`)
	p := s.open("#/lookup")
	p.fill("Number", " wz-SH- 000３")
	p.keys(kb.Enter)
	p.sees("WZ-SH-0003", "Rule site", "site SH Serial 3", "Counter seqlease:n:WZ-SH-")
	p.reload()
	p.sees("WZ-SH-0003")

	p.fill("Number", "WZ-SH-9000")
	p.keys(kb.Enter)
	p.sees("Never leased")
	p.fill("Number", "what is this")
	p.keys(kb.Enter)
	p.sees("No rule prints this number")
}

func TestLookUpCallsNothingFalseOnAGuessOfCase(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("site", `{"vars": {"site": "SH"}}`)
	p := s.open("#/lookup")
	for _, typed := range []string{"wz sh 0001", "WZ-SH-0001.", "wz sh 0001."} {
		p.lookUp(typed)
		p.sees("Counter seqlease:n:WZ-SH-", "The counter has passed it")
	}
	p.lookUp("wz bj 0001")
	p.sees("Not known")
	assert.NotContains(t, p.text(), "Never leased")
}

func TestLookUpTellsItsRefusalsApart(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("parcel", `{"pattern": "RB{serial:8}{check:s10}GB"}`)
	p := s.open("#/lookup")
	p.lookUp("RB123456784GB")
	p.sees("The check digit is wrong", "parcel")
	p.lookUp("what is this")
	p.sees("No rule prints this number")

	p.lookUp("N-0001")
	p.holds("Only this rule", "tenant")
	p.lookUp("RB123456784GB")
	p.sees("The rule tenant does not print this number", "The check digit is wrong")
	p.lookUp("RB123456785GB")
	p.sees("Rule parcel")
}

func TestLookUpReadsANumberWhileTheLedgerIsAway(t *testing.T) {
	t.Parallel()
	s := newServer(t, fileRules).withPostgres().start()
	s.draw("ticket", `{}`)
	p := s.open("#/lookup?number=TK-0001")
	p.sees("Range 1 to 10", "Holder")

	s.postgres.Kill()
	p.lookUp("SO20261225000124")
	p.sees("Not known", "Rule order", "Date 2026-12-25", "Serial 124")
	p.photograph("ledger-away")
}

func (p *page) lookUp(number string) {
	p.t.Helper()
	p.fill("Number", number)
	evaluate[bool](p, "(leaveFor('#another'), true)")
	p.keys(kb.Enter)
	p.until("hasLeft() && settled()")
}

func TestLookUpGivesNoDateThatTheNumberDoesNotShow(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("bill", `{"pattern": "Paid/{date:yyyy}/{serial:4}"}`)
	p := s.open("#/lookup?number=Paid/2026/0031")
	p.sees("Earliest date 2026-01-01")
	p.visit("#/lookup?number=SO20261225000124")
	p.sees("Date 2026-12-25")
}

func TestLookUpAsksForAScope(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("tenant", `{"vars": {"tenant": "acme"}}`)
	p := s.open("#/lookup?number=N-0001")
	p.fill("Value of tenant", "acme")
	p.keys(kb.Enter)
	p.sees("Counter seqlease:n:", "Stands at")
	assert.Equal(t, "#/lookup?number=N-0001&rule=tenant&var.tenant=acme", p.address())
}

func TestANumberIsDrawnOnlyOnPurpose(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	p := s.open("#/rules/site")
	p.press("Draw a number…")
	p.fill("Value of site", "BJ")
	p.press("Draw…")
	p.sees("This is a real number")
	p.keys(kb.Escape)
	p.seesNo("This is a real number")
	assert.Empty(t, s.redis.Do("KEYS", "seqlease:n:*"))

	p.press("Draw…")
	p.press("Draw it")
	p.sees("WZ-BJ-0001")
	p.press("Look up this number")
	p.sees("site BJ Serial 1")
}
