package browsertest

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func (p *page) askToRecover(skip string) {
	p.t.Helper()
	p.press("Recover…")
	p.fill("Serials to skip", skip)
	p.press("No earlier Redis primary still takes writes")
}

// nextTickets draws more than is in stock, so that the last of them come from a new lease.
func (s *server) nextTickets() string {
	s.t.Helper()
	var answer string
	redistest.Await(s.t, "the server issues again", func() bool {
		var status int
		status, answer = s.try(http.MethodPost, rulePath("ticket")+"/next", `{"count": 100}`)
		return status == http.StatusOK
	})
	return answer
}

func TestAStaleRestartIsShownAndRecovered(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	s.redis.Do("SAVE")
	s.draw("ticket", `{"count": 200}`)
	p := s.openAsAdmin("#/rules")

	s.redis.Restart()
	p.press("See what happened, and recover")
	p.sees("What happened", "Since", "What is known", "How to choose the skip", "1 stopped counter")
	assert.NotContains(t, p.text(), " --", "the console has no flags")
	p.photograph("stop")

	p.askToRecover("1,000")
	p.photograph("recover")
	p.press("Skip and go on")
	p.sees("Recovered", "1,000")
	p.seesNo("Numbering has stopped")
	p.seesNo("Stopped")
	assert.GreaterOrEqual(t, s.redis.Int("GET", ticketKey), int64(1010))
	assert.Regexp(t, `"TK-1\d{3}"\]`, s.nextTickets())
}

func TestARecoveryThatAnotherRestartOvertookIsRefused(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	s.redis.Do("SAVE")
	s.redis.Restart()
	p := s.openAsAdmin("")
	p.askToRecover("500")
	before := s.redis.Int("GET", ticketKey)

	s.redis.Restart()
	redistest.Await(t, "the server reaches Redis", func() bool {
		status, _ := s.try(http.MethodGet, "/v1/recovery", "")
		return status == http.StatusOK
	})
	p.press("Skip and go on")
	p.sees("Redis changed again")
	assert.Equal(t, before, s.redis.Int("GET", ticketKey))
}

func TestAFlushIsRecoveredFromAFileOfNumbers(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	s.draw("ticket", `{}`)
	s.redis.Do("FLUSHALL")
	p := s.openAsAdmin("")
	p.sees("What happened")
	p.photograph("flushed")
	p.askToRecover("100")
	p.press("I have records of the numbers used")
	p.choose("File of records", "TK-0007\nTK-4000\n")
	p.press("Skip and go on")
	p.sees("Recovered")
	assert.Contains(t, s.nextTickets(), "TK-4101")

	p.press("End the skip for new counters")
	p.press("Recover again…")
	p.fill("Serials to skip", "0")
	p.press("I have records of the numbers used")
	p.choose("File of records", "TK-4200\n")
	p.press("The records name every counter")
	p.press("No earlier Redis primary still takes writes")
	p.press("Skip and go on")
	p.sees("after a skip of 0")
	assert.Contains(t, s.call(http.MethodPost, rulePath("site")+"/next", `{"vars": {"site": "SH"}}`), "WZ-SH-0001")
}

// onSentinel does not start the server.
func onSentinel(t *testing.T) (*server, *redistest.Sentinel) {
	t.Helper()
	browser(t)
	sentinel := redistest.StartSentinel(t, redistest.Setup{})
	s := &server{t: t, dir: t.TempDir(), url: "http://127.0.0.1:" + redistest.FreePort(t), env: []string{"SEQLEASE_ADMIN_TOKEN=" + adminToken}}
	config := fmt.Sprintf("redis: {sentinel: {master: %s, addrs: [%s]}}\n", redistest.Master, strings.Join(sentinel.Addrs, ", "))
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "seqlease.yaml"), []byte(config+fileRules), 0o600))
	s.run("init")
	return s, sentinel
}

func TestWithALedgerAFailoverAndAFlushStopNothing(t *testing.T) {
	t.Parallel()
	s, sentinel := onSentinel(t)
	s.withPostgres().start().draw("ticket", `{}`)
	p := s.open("#/counters")
	p.sees(ticketKey + " ticket Running")

	old := sentinel.Primary()
	old.Kill()
	sentinel.AwaitFailover(t, old).Do("FLUSHALL")
	p.press("Overview")
	p.sees("1 rule in use", "checks passed")
	assert.NotContains(t, p.text(), "topped")
	p.photograph("failover-with-ledger")
	s.nextTickets()
	p.press("Counters")
	p.sees(ticketKey + " ticket Running")
}

func TestTheConsoleFollowsASentinelFailover(t *testing.T) {
	t.Parallel()
	s, sentinel := onSentinel(t)
	s.start().draw("ticket", `{}`)
	old := sentinel.Primary()
	redistest.Await(t, "the replicas have the counter", func() bool {
		held := func(node redistest.Node) bool { return node.Int("EXISTS", ticketKey) == 1 }
		return held(sentinel.Servers[0]) && held(sentinel.Servers[1]) && held(sentinel.Servers[2])
	})
	p := s.openAsAdmin("#/counters")
	p.sees(ticketKey + " ticket Running")

	old.Kill()
	sentinel.AwaitFailover(t, old)
	p.sees(ticketKey+" ticket Stopped", "Numbering has stopped.")
	p.press("See what happened, and recover")
	p.sees("What happened")
	p.photograph("failover")
	p.askToRecover("500")
	p.press("Skip and go on")
	p.sees("Recovered")
	p.press("Counters")
	p.sees(ticketKey + " ticket Running")
	p.seesNo("Numbering has stopped")
	assert.Contains(t, s.nextTickets(), "TK-0550")
}
