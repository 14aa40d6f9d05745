package sqlledger

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	// MySQL can end a stalled transaction only by ending every silent session, so the pool retires its own first.
	maxIdleTime = 10 * time.Second
	// tlsDriver is the driver of the package mysqltls, which also takes ssl_ca, ssl_cert and ssl_key.
	tlsDriver, tlsImport = "seqlease-mysqltls", "github.com/seqlease/seqlease/leaser/ledger/sqlledger/mysqltls"
)

var (
	// mysqlNames gives the driver's name for a parameter of other clients, by its plain spelling.
	mysqlNames = map[string]string{
		"sslmode": "tls", "ssl": "tls", "usessl": "tls", "sslaccept": "tls",
		"sslca": "ssl_ca", "sslrootcert": "ssl_ca", "sslcert": "ssl_cert", "sslkey": "ssl_key",
		"socket": "socket", "socketpath": "socket", "unixsocket": "socket",
	}
	// tlsModes gives the driver's value of tls, likewise. With ssl_ca, skip-verify skips only the host's name.
	tlsModes = map[string]string{
		"disabled": "false", "disable": "false", "false": "false", "preferred": "preferred", "prefer": "preferred",
		"required": "skip-verify", "require": "skip-verify", "acceptinvalidcerts": "skip-verify",
		"verifyca": "verify-ca", "verifyidentity": "true", "verifyfull": "true", "strict": "true", "true": "true",
		`{"rejectunauthorized":true}`: "true",
	}
	plain = strings.NewReplacer("-", "", "_", "")

	// The driver makes SET name = value of each parameter that it does not know.
	variableName, variableValue = regexp.MustCompile(`^[\w.]+$`), regexp.MustCompile(`^-?[\w.]+$|['"(]`)
	freeText                    = []string{"charset", "connectionAttributes", "loc", "serverPubKey", "tls", "socket", "ssl_ca", "ssl_cert", "ssl_key"}
)

func plainSpelling(text string) string { return plain.Replace(strings.ToLower(text)) }

func socketOf(query url.Values) string {
	for name := range query {
		if mysqlNames[plainSpelling(name)] == "socket" {
			return query.Get(name)
		}
	}
	return ""
}

// openMySQL takes a URL as other clients do, and gives go-sql-driver/mysql its own form.
func openMySQL(u *url.URL) (*sql.DB, error) {
	params, err := mysqlParams(u.Query())
	if err != nil {
		return nil, err
	}
	driver := dialects[MySQL].driver
	if params.Has("ssl_ca") || params.Has("ssl_cert") || params.Has("ssl_key") {
		if driver = tlsDriver; !slices.Contains(sql.Drivers(), driver) {
			return nil, fmt.Errorf("ssl-ca, ssl-cert and ssl-key need one more package; add: import _ %q", tlsImport)
		}
	}
	address := "tcp(" + net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")) + ")"
	if socket := params.Get("socket"); socket != "" {
		address = "unix(" + socket + ")"
	}
	params.Del("socket")
	password, _ := u.User.Password()
	// The driver does not decode the commas of a list such as charset's.
	query := strings.ReplaceAll(params.Encode(), "%2C", ",")
	db, err := openPool(driver, fmt.Sprintf("%s:%s@%s/%s?%s", u.User.Username(), password, address, url.PathEscape(strings.Trim(u.Path, "/")), query))
	if err != nil {
		return nil, refusedParam(params, err)
	}
	db.SetConnMaxIdleTime(maxIdleTime)
	return db, nil
}

// mysqlParams never quotes a value, which may be a secret.
func mysqlParams(query url.Values) (url.Values, error) {
	// Without interpolateParams each statement takes two round trips.
	params := url.Values{"interpolateParams": {"true"}, "wait_timeout": {stallSeconds}}
	for _, given := range slices.Sorted(maps.Keys(query)) {
		name, value := cmp.Or(mysqlNames[plainSpelling(given)], given), query.Get(given)
		if name == "tls" && given != "tls" {
			if value = tlsModes[plainSpelling(value)]; value == "" {
				return nil, fmt.Errorf("the parameter %s has an unknown value; write ssl-mode with DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", given)
			}
		}
		switch {
		case name == "tls" && params.Has(name) && params.Get(name) != value:
			return nil, fmt.Errorf("the parameter %s disagrees with another about TLS; keep one", given)
		case strings.ContainsAny(given, "@/:"):
			return nil, errors.New("it is not a database URL; percent-encode the password")
		case name == "strict" || !variableName.MatchString(name): // the driver panics at strict
			return nil, fmt.Errorf("the driver has no parameter %q; leave it out", given)
		case !slices.Contains(freeText, name) && !variableValue.MatchString(value):
			return nil, fmt.Errorf("the parameter %s needs a number, a word or a text in single quotes", given)
		}
		params.Set(name, value)
	}
	if params.Get("tls") == "verify-ca" {
		// With no CA of one's own, only the host's name tells this server from any other with a certificate.
		params.Set("tls", "true")
		if params.Has("ssl_ca") {
			params.Set("tls", "skip-verify")
		}
	}
	params.Set("autocommit", "1")
	return params, nil
}

// refusedParam names the parameter that the driver refuses, whose own words may quote any part of the URL.
func refusedParam(params url.Values, err error) error {
	if fileErr, ok := errors.AsType[*fs.PathError](err); ok {
		return fileErr
	}
	d := dialects[MySQL]
	for name, values := range params {
		db, err := sql.Open(d.driver, "/?"+url.Values{name: values}.Encode())
		if err != nil {
			return fmt.Errorf("the driver refuses a parameter, %s; see %s for the values that it takes", name, d.driverImport)
		}
		_ = db.Close()
	}
	return fmt.Errorf("the driver refuses the parameters together; see %s for those it takes", d.driverImport)
}
