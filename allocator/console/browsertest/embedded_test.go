package browsertest

import (
	"flag"
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

var readme = flag.String("readme", "", "write the README's picture to this `file`")

// This is the README's one command: no config, no Redis and no token.
func TestTheEmbeddedServerHasSomethingInEveryView(t *testing.T) {
	t.Parallel()
	browser(t)
	s := &server{t: t, dir: t.TempDir(), url: "http://127.0.0.1:" + redistest.FreePort(t), env: []string{"TZ=UTC"}}
	p := s.start("--embedded").open("")
	p.sees("Filling up", "rules in use", "checks passed")
	if *readme != "" {
		photographUnderLoad(s, p)
	}
	p.press("Rules")
	p.press("invoice")
	p.sees("Capacity", "Created")
	p.press("Counters")
	p.press("seqlease:n:C-")
	p.sees("by 1 holder")
	p.visit("#/lookup?number=c-0000a")
	p.sees("C-0000A", "Holder")
	p.visit("#/lookup?number=so+20261225+000124")
	p.sees("SO20261225000124")
	p.visit("#/lookup?number=br-sh-2612-0007")
	p.sees("BR-SH-2612-0007")
}

// photographUnderLoad draws orders for a minute first, so that the chart is full.
func photographUnderLoad(s *server, p *page) {
	p.resize(1100, 772)
	p.prefer("light")
	tick := time.NewTicker(100 * time.Millisecond)
	defer tick.Stop()
	for i := range 660 {
		<-tick.C
		s.draw("order", fmt.Sprintf(`{"count": %.0f}`, 28+9*math.Sin(float64(i)/60)+4*math.Sin(float64(i)/17)))
	}
	p.save(*readme, chromedp.CaptureScreenshot())
}
