package sqlledger

import (
	"context"
	"database/sql"
	"sync"
)

// maxConnections is how many connections a ledger uses at once.
const maxConnections = 8

// limitMu orders changes to the limits of callers' pools, which ledgers may share.
var limitMu sync.Mutex

// borrow takes a connection. A caller's pool is widened for as long as it is out,
// since the transactions that fill the pool may all be waiting for this call.
func (l *Ledger) borrow(ctx context.Context, db *sql.DB) (conn *sql.Conn, release func(), err error) {
	select {
	case l.turns <- struct{}{}:
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
	narrow := widen(db)
	conn, err = db.Conn(ctx)
	release = func() {
		// Narrowed first, a full pool closes the connection, and does not lend it on.
		narrow()
		if conn != nil {
			_ = conn.Close()
		}
		<-l.turns
	}
	if err != nil {
		release()
	}
	return conn, release, err
}

// widen makes room for one more connection in a pool that has a limit.
func widen(db *sql.DB) (narrow func()) {
	limitMu.Lock()
	defer limitMu.Unlock()
	pool := db.Stats()
	if pool.MaxOpenConnections == 0 {
		return func() {}
	}
	// The pool is over its limit if the caller took the room that an earlier call made.
	extra := 1 + max(0, pool.InUse-pool.MaxOpenConnections)
	db.SetMaxOpenConns(pool.MaxOpenConnections + extra)
	return func() {
		limitMu.Lock()
		defer limitMu.Unlock()
		if limit := db.Stats().MaxOpenConnections; limit > extra { // else the caller has set another meanwhile
			db.SetMaxOpenConns(limit - extra)
		}
	}
}
