package browsertest

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

const ticketKey, ticketAddress = "seqlease:n:TK-", "#/counters/seqlease%3An%3ATK-"

func TestCountersAreSearchedAndShown(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	s.draw("site", `{"vars": {"site": "A/../B?#%"}}`)

	p := s.open("#/counters")
	p.sees("2 counters", ticketKey)
	p.search("none")
	p.sees("No counter matches “none”")
	p.search("WZ")
	p.sees("1 counter found")
	assert.Equal(t, "#/counters?search=WZ", p.address())

	p.press("seqlease:n:WZ-A/../B?#%-")
	p.sees("Limit 9,999", "Rule site", "Leased 1 to 10")
	assert.NotContains(t, p.text(), "Ranges by holder", "there is no ledger")
	p.reload()
	p.sees("Leased 1 to 10")
	p.do(chromedp.Evaluate[chromedp.Void]("history.back()"))
	p.holds("Search by key or rule", "WZ")

	p.visit("#/counters/nothing")
	p.sees("Redis has no such counter")
}

func TestCountersAreFoundByATenantOrARule(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	s.draw("tenant", `{"vars": {"tenant": "acme"}}`)
	p := s.open("#/counters")
	p.search("Acme")
	p.sees("1 counter found", "acme")
	p.search("ticket")
	p.sees("1 counter found", ticketKey)
}

func TestAFullCounterOfAPastDayHasEnded(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("day", `{"pattern": "D{date:yyyyMMdd}{serial:1}", "retain": "30d"}`)
	day := time.Now().UTC().AddDate(0, 0, -3)
	s.draw("day", `{"count": 9, "at": "`+day.Format(time.DateOnly)+`"}`)
	p := s.open("#/counters/seqlease:n:D" + day.Format("20060102"))
	p.sees("Serials left 0")
	assert.Contains(t, p.text(), "State Ended")
	assert.NotContains(t, strings.ToLower(p.text()), "resets")
	p.visit("#/")
	p.sees("checks passed")
	assert.NotContains(t, p.text(), "Full")
}

func TestTheStockOfAKilledProcessIsNotKnownToBeUsed(t *testing.T) {
	t.Parallel()
	s := newServer(t, fileRules).withLedger().start()
	s.draw("ticket", `{}`)
	s.stop()
	s.run("next", "ticket", "--count", "30")

	p := s.start().open(ticketAddress)
	p.sees("by 2 holders")
	assert.NotContains(t, p.text(), "no gap")
	p.sees("10 serials not known to be used")
	p.press("Show as a table")
	p.until("visible('.fold tbody tr').map((row) => words(row).includes('Not known to be used')).join() === 'true,false'")
}

func TestAnOrderedCounterNeedsNoMargin(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.putRule("bill", `{"pattern": "B{serial:4}", "ordered": true}`)
	s.draw("bill", `{"count": 50}`)
	s.redis.Do("SET", "seqlease:n:B", "5")
	p := s.openAsAdmin("#/counters/seqlease:n:B")
	p.sees("State Stopped")
	p.press("Advance…")
	p.fill("Advance to", "60")
	p.press("Show what this does")
	p.sees("Stopped → Running")
	assert.NotContains(t, p.text(), "Margin")
}

func TestAdvanceShowsWhatItWillDoAndAsks(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.stopTicket()
	before := s.redis.Int("GET", ticketKey)

	p := s.open(ticketAddress)
	p.sees("Stopped")
	p.photograph("stopped")
	p.press("Advance…")
	p.fill("Advance to", "50000")
	p.press("Show what this does")
	p.until("document.activeElement === labelled('Margin for stock')") // nothing goes without it
	p.fill("Margin for stock", "100")
	p.fill("Advance to", "5.000")
	p.keys(kb.Enter)
	p.sees("Enter a whole number")

	p.fill("Advance to", "50000")
	p.press("Show what this does")
	p.giveAdminToken()
	p.sees("Leave it with no serials")

	p.fill("Advance to", "300")
	p.press("Show what this does")
	p.sees("→ 400", "Advance to 400")
	p.fill("Advance to", "4,900")
	p.seesNo("Advance to 400")
	p.press("Show what this does")
	p.sees("→ 5,000", "→ 4,999", "Stopped → Running")
	assert.Equal(t, before, s.redis.Int("GET", ticketKey), "nothing has been confirmed")

	p.press("Advance to 5,000")
	p.sees("State Running Stands at 5,000")
	assert.Contains(t, s.call(http.MethodPost, rulePath("ticket")+"/next", `{"count": 100}`), "TK-5001")
}

func TestALedgerShowsRangesByHolderWithTheGaps(t *testing.T) {
	t.Parallel()
	s := newServer(t, fileRules).withLedger().start()
	s.run("next", "ticket", "--count", "30")
	s.redis.Do("INCRBY", ticketKey, "70") // a lease whose reply was lost
	s.draw("ticket", `{}`)

	p := s.open(ticketAddress)
	p.sees("by 2 holders", "and 1 gap of 70 serials")
	lanes := evaluate[[]string](p, "[...document.querySelectorAll('.lanes svg')].map((lane) => lane.ariaLabel)")
	assert.Contains(t, lanes[0], ": 30 serials")
	assert.Contains(t, lanes, "Never leased: 70 serials")
	p.press("Show as a table")
	p.sees("31 to 100 Never leased 70")

	p.visit("#/lookup?number=TK-0007")
	p.sees("Leased", "Range 1 to 30", "Holder")
	p.visit("#/lookup?number=TK-0050")
	p.sees("nobody holds a claim on it")

	s.run("counters", "advance", ticketKey, "--to", "500")
	p.visit(ticketAddress)
	p.sees("serials closed")

	for range 250 {
		s.draw("site", `{"count": 20, "vars": {"site": "SH"}}`)
	}
	p.visit("#/counters/seqlease:n:WZ-SH-")
	p.sees("Serials 1 to", "200 claims")
	p.press("Next")
	p.seesNo("Serials 1 to")
	p.fill("Start at serial", "4,001")
	p.sees("Serials 4,001 to")
}
