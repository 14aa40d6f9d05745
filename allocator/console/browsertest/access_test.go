package browsertest

import (
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWrongTokenIsRefused(t *testing.T) {
	t.Parallel()
	s := startServer(t, "SEQLEASE_TOKEN="+drawToken)
	p := s.open("#/rules?prefix=tick")
	for _, wrong := range []string{"guess", "密码"} {
		p.fill("Token", wrong)
		p.seesNo("That token is wrong")
		p.keys(kb.Enter)
		p.sees("That token is wrong")
	}
	p.photograph("sign-in")
	p.fill("Token", drawToken)
	p.keys(kb.Enter)
	p.sees("1 rule found", "Can draw")
	p.reload()
	p.sees("1 rule found")

	p.press("Unlock")
	p.fill("Admin token", drawToken)
	p.keys(kb.Enter)
	p.sees("That token can read and draw, but not make changes")
	p.giveAdminToken()
	p.seesNo("Unlock")

	p.press("Sign out")
	p.sees("This server asks for a token")
	p.until("sessionStorage.length + localStorage.length === 0 && !words(top()).includes('ticket')")
}

func TestATokenThatOnlyReadsIsOfferedNoDraw(t *testing.T) {
	t.Parallel()
	p := startServer(t, "SEQLEASE_TOKEN="+drawToken, "SEQLEASE_READ_TOKEN="+readToken).open("#/rules/site")
	p.fill("Token", readToken)
	p.keys(kb.Enter)
	p.sees("Read only Unlock", "Capacity")
	p.seesNo("Draw a number")
	p.visit("#/lookup?number=TK-0001")
	p.sees("Rule ticket")
	p.seesNo("Draw a number")
}

func TestAChangedTokenLosesNoWork(t *testing.T) {
	t.Parallel()
	s := startServer(t, "SEQLEASE_TOKEN="+drawToken)
	p := s.open("#/new-rule?recipe=blank")
	p.fill("Token", drawToken)
	p.keys(kb.Enter)
	p.fill("Pattern", "X{serial:3}")

	s.stop()
	s.env = append(s.env, "SEQLEASE_TOKEN=another-token-of-the-test")
	s.start()
	p.sees("The server no longer accepts your token")
	p.fill("Token", "another-token-of-the-test")
	p.keys(kb.Enter)
	p.holds("Pattern", "X{serial:3}")
}

func TestARefusedHostIsNotBlamedOnAToken(t *testing.T) {
	t.Parallel()
	s := startServer(t)
	target, err := url.Parse(s.url)
	require.NoError(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = "numbers.example.com"
	}})
	t.Cleanup(proxy.Close)

	p := open(t, proxy.URL, "/#/rules")
	p.sees("Sign in")
	assert.Contains(t, p.text(), "--allow-host")
	p.fill("Token", adminToken)
	p.keys(kb.Enter)
	p.sees("4 rules")
}

func TestAServerWithNoAdminTokenSaysThatEditsAreOff(t *testing.T) {
	t.Parallel()
	p := startServer(t, "SEQLEASE_ADMIN_TOKEN=").open("#/new-rule?recipe=parcel")
	p.sees("Edits are off on this server", "RB00000001")
	p.until("!pressable('Save rule') && !pressable('Unlock')")
}
