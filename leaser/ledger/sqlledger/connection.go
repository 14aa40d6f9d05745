package sqlledger

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

const (
	// These bound a call whose context has no deadline. A write may have to wait for a lock, or create tables.
	readTimeout, writeTimeout = 2 * time.Second, 30 * time.Second
	// deadlockTries is how often a transaction is run if the database keeps rolling it back.
	deadlockTries = 5
)

// connected lends use a connection, and explains its error. It may run use again, after a statement that the server did not run.
func (l *Ledger) connected(ctx context.Context, timeout time.Duration, use func(context.Context, *sql.Conn) error) error {
	if _, bounded := ctx.Deadline(); !bounded {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if !l.behindPooler.Load() {
		// Prepared statements halve the time of a lease, so they are given up only where a pooler loses them.
		err := l.connectedTo(ctx, l.db, use)
		if l.unprepared == nil || !lostByPooler(err) {
			return err
		}
		l.behindPooler.Store(true)
		l.db.SetMaxIdleConns(0)
	}
	return l.connectedTo(ctx, l.unprepared, use)
}

func (l *Ledger) connectedTo(ctx context.Context, db *sql.DB, use func(context.Context, *sql.Conn) error) error {
	conn, release, err := l.borrow(ctx, db)
	if err != nil {
		return l.explain(err)
	}
	defer release()
	restore, err := l.autocommit(ctx, conn)
	if err == nil {
		defer restore()
		err = use(ctx, conn)
	}
	switch err = l.explain(err); {
	case errors.Is(err, leaser.ErrUnavailable):
		// The server may have become a replica, and then only a new connection finds the primary.
		discard(conn)
	case errors.Is(err, leaser.ErrRejected):
		// Under a newer schema any statement may fail, and that is the cause to name.
		if l.session(conn).hasNewerSchema(ctx) {
			return l.explain(ledger.ErrNewerSchema)
		}
	}
	return err
}

// discard closes conn, so that it does not go back to the pool.
func discard(conn *sql.Conn) { _ = conn.Raw(func(any) error { return driver.ErrBadConn }) }

// autocommit turns that setting on for one call on a caller's pool; [Open] sets it for good.
// Without it a read begins a transaction that nothing ends, and later reads see its stale floor.
func (l *Ledger) autocommit(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	s, on := l.session(conn), true
	if l.dialect.hasAutocommit && !l.ownsDB {
		err = s.query(ctx, into(&on), "SELECT @@autocommit")
	}
	if on || err != nil {
		return func() {}, err
	}
	_, err = s.exec(ctx, "SET autocommit = 1")
	return func() { leave(ctx, conn, "SET autocommit = 0") }, err
}

// leave runs a statement without which the connection is unfit for the pool.
func leave(ctx context.Context, conn *sql.Conn, statement string) {
	if _, err := conn.ExecContext(ctx, statement); err != nil {
		discard(conn)
	}
}

// read runs body on a primary that has the right schema.
func (l *Ledger) read(ctx context.Context, body func(context.Context, session) error) error {
	return l.connected(ctx, readTimeout, func(ctx context.Context, conn *sql.Conn) error {
		if _, err := l.session(conn).marks(ctx, idOf("")); err != nil {
			return err
		}
		return body(ctx, l.session(conn))
	})
}

// readPage runs body on one snapshot of a primary that has the right schema, and gives it the key's mark.
func (l *Ledger) readPage(ctx context.Context, key string, body func(context.Context, session, ledger.Mark) error) error {
	return l.connected(ctx, readTimeout, func(ctx context.Context, conn *sql.Conn) error {
		return l.transact(ctx, conn, "REPEATABLE READ", func(ctx context.Context, s session) error {
			marks, err := s.marks(ctx, idOf(key))
			if err != nil {
				return err
			}
			if err := s.execAll(ctx, s.dialect.walkIndexes); err != nil {
				return err
			}
			return body(ctx, s, marks[0])
		})
	})
}

// write runs body in a transaction. Body locks a counter's row before it reads
// that counter's claims, and READ COMMITTED then shows it all earlier changes.
func (l *Ledger) write(ctx context.Context, body func(context.Context, session) error) error {
	bounded := func(ctx context.Context, s session) error {
		if s.dialect.limitStall != "" {
			if _, err := s.exec(ctx, s.dialect.limitStall); err != nil {
				return err
			}
		}
		return body(ctx, s)
	}
	return l.connected(ctx, writeTimeout, func(ctx context.Context, conn *sql.Conn) (err error) {
		for range deadlockTries {
			if err = l.transact(ctx, conn, "READ COMMITTED", bounded); !rolledBack(err) {
				break
			}
		}
		return err
	})
}

// transact uses no sql.Tx, because the MySQL driver's Commit and Rollback heed no context.
func (l *Ledger) transact(ctx context.Context, conn *sql.Conn, isolation string, body func(context.Context, session) error) error {
	s, committed := l.session(conn), false
	defer func() {
		if !committed {
			leave(ctx, conn, "ROLLBACK")
		}
	}()
	if err := s.execAll(ctx, fmt.Sprintf(l.dialect.begin, isolation)); err != nil {
		return err
	}
	if err := body(ctx, s); err != nil {
		return err
	}
	_, err := s.exec(ctx, "COMMIT")
	committed = err == nil
	return err
}
