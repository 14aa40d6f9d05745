// Package sqlledger keeps a [ledger.Ledger] in PostgreSQL, MySQL or MariaDB.
//
// [New] takes the program's own *sql.DB, and [Open] a URL. The package links no
// driver. [Ledger.Init] creates or migrates the tables, whose SQL is [Dialect.Schema].
//
// Each counter has a row, which every change to its claims locks first. Rows
// are found by the SHA-256 of the key, so keys of any length stay apart.
package sqlledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/seqlease/seqlease/leaser/ledger"
)

// Ledger is a [ledger.Ledger] in a database. If a call's context has no
// deadline, a read is given 2 seconds and a write 30.
type Ledger struct {
	db       *sql.DB
	ownsDB   bool
	dialect  dialect
	name     string // for messages
	password string // kept out of messages
}

// New returns a ledger on the caller's pool, which it never closes. The pool must lead to the primary.
func New(db *sql.DB, kind Dialect) (*Ledger, error) {
	d, known := dialects[kind]
	if db == nil || !known {
		return nil, errors.New("ledger: give a *sql.DB, and sqlledger.Postgres or sqlledger.MySQL")
	}
	return &Ledger{db: db, dialect: d, name: string(kind)}, nil
}

// Close closes the connections, unless they are the caller's.
func (l *Ledger) Close() error {
	if l.ownsDB {
		return l.db.Close()
	}
	return nil
}

// Describe implements [ledger.Describer].
func (l *Ledger) Describe(ctx context.Context) (ledger.Server, error) {
	server := ledger.Server{Name: l.name}
	err := l.connected(ctx, readTimeout, func(ctx context.Context, conn *sql.Conn) error {
		for _, setting := range l.dialect.settings {
			show := fmt.Sprintf(l.dialect.showSetting, setting.Name)
			if err := l.session(conn).query(ctx, into(new(string), &setting.Value), show); err != nil {
				return err
			}
			setting.Durable = slices.Clone(setting.Durable)
			server.Settings = append(server.Settings, setting)
		}
		return nil
	})
	return server, err
}
