package browsertest

import (
	"net/http"
	"testing"
)

func TestTheListOfCountersFollowsARestart(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	p := s.open("#/counters")
	p.sees("Running")

	s.redis.Do("SAVE")
	s.redis.Restart()
	p.sees(ticketKey+" ticket Stopped", "Numbering has stopped.", "Read just now")
	p.seesNo("Running")
}

func TestACardThatWaitsForASelectionSaysSo(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	p := s.open(ticketAddress)
	p.sees("Limit 9,999")
	p.until("(getSelection().selectAllChildren(visible('.figures dd')[1]), true)")

	s.run("counters", "advance", ticketKey, "--to", "500")
	p.sees("Out of date.", "while text in it is selected")
	p.until("getComputedStyle(visible('.figures')[0].closest('.reading')).filter.includes('grayscale')")
	p.photograph("out-of-date")
	p.until("(getSelection().empty(), true)")
	p.sees("Stands at 500")
	p.seesNo("Out of date.")
}

func TestAReadingThatIsOverdueSaysSo(t *testing.T) {
	t.Parallel()
	r := startServer(t).relayed()
	p := r.open("#/rules")
	p.sees("4 rules")
	_, release := r.hold(http.MethodGet, "/v1/rules")
	p.sees("Out of date.", "seconds ago")
	release()
	p.seesNo("Out of date.")
}

func TestAFlushNeedsAttention(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	p := s.open("")
	p.sees("1 rule in use")

	s.redis.Do("FLUSHALL")
	p.sees("Needs attention Stopped", "Numbering has stopped.")
	p.seesNo("Nothing needs attention")
}
