package browsertest

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAGaplessRuleFromTheEditorToTheAuditorsFile(t *testing.T) {
	t.Parallel()
	s := newServer(t, fileRules).withPostgres().start()
	p := s.openAsAdmin("#/new-rule?recipe=blank")
	p.fill("Id", "bill")
	p.fill("Pattern", "B{date:yyyy}-{serial:4}")
	p.press("Serials and length")
	p.press("Leave no gaps")
	p.press("Save rule")
	p.sees("Saved bill.")

	p.press("Draw a number…")
	for range 2 {
		p.press("Draw…")
		p.fill("Ref", "order-1")
		p.press("Draw it")
		p.sees("Drawn from bill (ref: order-1)", "-0001")
		p.press("Dismiss")
	}
	s.draw("bill", `{"ref": "order-2", "at": "2026-03-01"}`)
	s.draw("bill", `{"ref": "<u>order-3</u>", "at": "2025-03-01"}`)
	s.draw("bill", `{"ref": "order-4", "at": "2025-04-01"}`)

	p.lookUp("b2025 0001")
	p.press("Void…")
	p.fill("Reason", "=wrong customer")
	p.fill("Your name", "night-shift")
	p.press("Void it")
	p.sees("B2025-0001 is void")
	p.press("Dismiss")

	p.press("Audit")
	p.fill("Rule", "bill")
	p.press("Run the audit")
	p.sees("No gap is on record", "B2025-0001 B2025-0002 2 1 1 0", "B2026-0001", "=wrong customer")
	p.photograph("audit-gapless")
	p.until("(labelled('To').value = '2025-12-31')")
	p.press("Run the audit")
	p.seesNo("B2026-0001")
	assert.Equal(t, "#/audit?rule=bill&to=2025-12-31", p.address())
	assert.Equal(t, s.call(http.MethodGet, rulePath("bill")+"/audit?to=2025-12-31&format=csv", ""), p.download("Download CSV", "audit-bill-2025-12-31.csv"))

	p.press("B2025-0001")
	p.sees("Ref <u>order-3</u>", "Reason =wrong customer", "night-shift")
	p.photograph("void")
	p.press("seqlease:n:B2025-")
	p.sees("Stands at 2", "kept in the ledger")
	p.seesNo("Closed")
	p.photograph("gapless-counter")
}

func TestAnAuditGivesEachGapItsCause(t *testing.T) {
	t.Parallel()
	s := newServer(t, fileRules).withPostgres()
	s.run("next", "ticket", "--count", "3")
	s.run("counters", "advance", ticketKey, "--to", "100")
	s.run("next", "ticket", "--count", "2")
	p := s.start().open("#/audit?rule=ticket")
	p.sees("Every gap has a cause", "TK-0004 to TK-0100 97 Closed")

	p.choose("Numbers that your application saved", "TK-0001\nTK-0003\nTK-0101\nTK-0101\nTK-0102\n")
	p.press("Run the audit")
	p.sees("Something here needs a person", "TK-0002 1 Never saved", "Saved twice")
	p.photograph("audit-saved")
	assert.Contains(t, p.download("Download CSV", "audit-ticket.csv"), "TK-0002")
}

func TestAnAuditWithNoLedgerAsksForTheSavedNumbers(t *testing.T) {
	t.Parallel()
	p := startServer(t).open("#/audit?rule=ticket")
	p.sees("This server has no ledger")
	p.choose("Numbers that your application saved", "TK-0001\nTK-0004\n")
	p.press("Run the audit")
	p.sees("TK-0002 to TK-0003 2 Cause unknown")
}
