package sqlledger

import (
	"cmp"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
)

var schemes = map[string]Dialect{"postgres": Postgres, "postgresql": Postgres, "mysql": MySQL, "mariadb": MySQL}

// Open returns a ledger on connections of its own. It connects on first use.
// The URL is postgres://user:password@host:port/database, or the same with
// mysql:// or mariadb://. Parameters after a ? go to the driver, which the program must import:
//
//	import _ "github.com/jackc/pgx/v5/stdlib"
//	import _ "github.com/go-sql-driver/mysql"
//
// For a MySQL URL that names certificate files, import the package mysqltls instead.
func Open(rawURL string) (*Ledger, error) {
	u, kind, err := parseURL(rawURL)
	if err != nil {
		return nil, err
	}
	if d := dialects[kind]; !slices.Contains(sql.Drivers(), d.driver) {
		return nil, fmt.Errorf("ledger.url: this program links no %s driver; add: import _ %q", kind, d.driverImport)
	}
	password, _ := u.User.Password()
	l := newLedger(kind)
	l.ownsDB, l.password = true, cmp.Or(password, u.Query().Get("password"))
	l.name = fmt.Sprintf("%s at %s%s", kind, cmp.Or(u.Host, "its socket "), u.Path)
	if kind == MySQL {
		l.db, err = openMySQL(u)
	} else {
		l.db, l.unprepared, err = openPostgres(u)
	}
	if err != nil {
		return nil, fmt.Errorf("ledger.url: %w", err)
	}
	return l, nil
}

// openPostgres also returns a pool that prepares no statement by name, unless the URL has chosen a mode.
func openPostgres(u *url.URL) (db, unprepared *sql.DB, err error) {
	driver := dialects[Postgres].driver
	db, err = openPool(driver, u.String())
	if err == nil && !u.Query().Has("default_query_exec_mode") {
		u.RawQuery = strings.TrimPrefix(u.RawQuery+"&default_query_exec_mode=exec", "&")
		unprepared, err = openPool(driver, u.String())
	}
	if err != nil {
		// The driver's own words may quote any part of the URL.
		return nil, nil, errors.New("the driver refuses a parameter; " + fixOptions)
	}
	return db, unprepared, nil
}

func openPool(driver, source string) (*sql.DB, error) {
	db, err := sql.Open(driver, source)
	if err == nil {
		db.SetMaxIdleConns(maxConnections)
	}
	return db, err
}

// DialectOf checks a URL for [Open], and needs no driver.
func DialectOf(rawURL string) (Dialect, error) {
	_, kind, err := parseURL(rawURL)
	return kind, err
}

// parseURL never quotes the URL or url.Parse's errors: a mistyped password can land in any part.
func parseURL(rawURL string) (*url.URL, Dialect, error) {
	const form = "write postgres://host:port/database or mysql://host:port/database, put user:password@ before the host, and percent-encode the password"
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || schemes[u.Scheme] == "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, "", errors.New("ledger.url: it is not a database URL; " + form)
	}
	kind := schemes[u.Scheme]
	query, err := url.ParseQuery(u.RawQuery)
	switch {
	case err != nil:
		return nil, "", errors.New("ledger.url: the parameters after the ? are not name=value pairs; " + form)
	case u.Hostname() == "" && query.Get("host") == "" && socketOf(query) == "":
		return nil, "", errors.New("ledger.url: it names no host; " + form)
	case strings.Trim(u.Path, "/") == "":
		return nil, "", errors.New("ledger.url: it names no database; " + form)
	}
	return u, kind, nil
}
