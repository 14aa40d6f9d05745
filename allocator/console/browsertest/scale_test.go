package browsertest

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func startLargeServer(t *testing.T) *server {
	t.Helper()
	s := newServer(t, fileRules)
	var rules strings.Builder
	rules.WriteString("rules:\n")
	for i := range 10_000 {
		fmt.Fprintf(&rules, "  r%04d: {pattern: \"R%04d-{var:site}-{serial:4}\"}\n", i, i)
	}
	require.NoError(t, os.WriteFile(filepath.Join(s.dir, "many.yaml"), []byte(rules.String()), 0o600))
	s.run("rules", "import", "many.yaml")
	// In parts, so that no call outlasts the client's timeout on a slow machine.
	for first := 0; first < 100_000; first += 2000 {
		s.redis.Do("EVAL", `for i = ARGV[1], ARGV[1] + 1999 do
			local key = string.format('seqlease:n:R%04d-%d-', i / 10, i % 10)
			redis.call('SET', key, 1 + i % 9999)
			redis.call('HSET', '{' .. key .. '}:guard', 'version', 1, 'top', 1 + i % 9999, 'limit', 9999)
		end`, "0", fmt.Sprint(first))
	}
	s.run("init") // which enters them in the register
	return s.start()
}

// timings lists how long each call took, for go test -v. Nothing is asserted of them.
const timings = `performance.getEntriesByType("resource").filter((e) => /v1.(?!stats|access)/.test(e.name))
	.map((e) => "\n" + Math.round(e.duration) + " ms " + e.name.replace(location.origin, "")).join("")`

// What the browser fetches and builds must follow the page that is shown, not the store.
func TestAHundredThousandCountersAndTenThousandRules(t *testing.T) {
	s := startLargeServer(t)
	p := s.open("")
	p.patience = 5 * time.Minute // the first overview reads every counter, which a busy machine draws out
	small := func() {
		t.Helper()
		assert.Less(t, evaluate[int](p, "document.querySelectorAll('*').length"), 3000)
		assert.Less(t, evaluate[int](p, "Math.max(...performance.getEntriesByType('resource').map((entry) => entry.decodedBodySize))"), 250_000)
	}
	p.sees("The fullest 10 of 10,000 rules in use · 100,000 counters in all")
	small()
	p.press("Show more")
	p.sees("The fullest 200 of")

	p.press("Counters")
	p.sees("50 of 100,000 counters")
	p.press("Next")
	p.sees("seqlease:n:R0005-0-")
	small()
	p.press("Previous")
	p.sees("seqlease:n:R0000-0-")
	p.search("R9999")
	p.sees("10 counters found")

	p.press("Rules")
	p.sees("50 of 10,004 rules")
	p.press("Next")
	p.sees("r0049")
	t.Log(evaluate[string](p, timings))
	p.reload()
	p.sees("r0049", "First")
	p.search("r777")
	p.press("r7777")
	p.fill("Pattern", "R7778-{var:site}-0{serial:3}")
	p.sees("Clash", `"r7778"`)
	small()
	t.Log(evaluate[string](p, timings))
}
