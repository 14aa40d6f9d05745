package httpapi

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"
)

// A right is what a route asks of its caller.
type right int

const (
	none right = iota
	draw
	edit
)

// A guard holds digests, so that a comparison reveals not even a token's length. Nil means no token.
type guard struct{ token, adminToken []byte }

func newGuard(options Options) guard {
	return guard{token: digest(options.Token), adminToken: digest(options.AdminToken)}
}

func digest(token string) []byte {
	if token == "" {
		return nil
	}
	sum := sha256.Sum256([]byte(token))
	return sum[:]
}

func (g guard) admit(r *http.Request, needs right) error {
	switch {
	case needs == none, needs == draw && g.token == nil:
		return nil
	case needs == edit && g.adminToken == nil:
		return &problem{Status: http.StatusForbidden, Code: "forbidden", Detail: "edits are off; start the server with SEQLEASE_ADMIN_TOKEN"}
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if given := digest(strings.TrimSpace(token)); given != nil && strings.EqualFold(scheme, "Bearer") {
		drawer, admin := subtle.ConstantTimeCompare(given, g.token) == 1, subtle.ConstantTimeCompare(given, g.adminToken) == 1
		if admin || drawer && needs == draw {
			return nil
		}
		if drawer {
			return &problem{Status: http.StatusForbidden, Code: "forbidden", Detail: "this token cannot edit rules; use the admin token"}
		}
	}
	return &problem{Status: http.StatusUnauthorized, Code: "unauthorized", Detail: "the token is missing or wrong; send Authorization: Bearer TOKEN"}
}
