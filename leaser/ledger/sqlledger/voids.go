package sqlledger

import (
	"context"
	"database/sql"
	"time"

	"github.com/seqlease/seqlease/leaser/ledger"
)

// Void implements [ledger.Book].
func (l *Ledger) Void(ctx context.Context, key string, v ledger.Void) (recorded bool, err error) {
	id, issued := idOf(key), false
	var inserted int64
	err = l.write(ctx, func(ctx context.Context, s session) error {
		if _, err := s.lock(ctx, []counterID{id}); err != nil {
			return err
		}
		marks, err := s.marks(ctx, id)
		if issued = err == nil && v.Serial <= marks[0].Highest; !issued {
			return err
		}
		if _, err := s.exec(ctx, `UPDATE seqlease_counters SET closed = GREATEST(closed, ?), expire_ms = `+never+` WHERE id = ?`, v.Serial, id[:]); err != nil {
			return err
		}
		inserted, err = s.exec(ctx, s.dialect.insertIfAbsent(` INTO seqlease_voids (counter_id, serial, number, who, reason, voided_ms) VALUES (?, ?, ?, ?, ?, {now})`),
			id[:], v.Serial, v.Number, v.Who, v.Reason)
		return err
	})
	if err == nil && !issued {
		return false, ledger.ErrNotIssued
	}
	return inserted == 1, err
}

// Voids implements [ledger.Book].
func (l *Ledger) Voids(ctx context.Context, key string) (voids []ledger.Void, err error) {
	id := idOf(key)
	err = l.connected(ctx, writeTimeout, func(ctx context.Context, conn *sql.Conn) (err error) {
		voids, err = l.session(conn).voids(ctx, `counter_id = ? ORDER BY serial`, id[:])
		return err
	})
	return voids, err
}

// Notes implements [ledger.Book].
func (l *Ledger) Notes(ctx context.Context, key string, serial int64) (issue *ledger.Issue, void *ledger.Void, err error) {
	const where = `counter_id = ? AND serial = ?`
	id := idOf(key)
	scan := func(rows *sql.Rows) error {
		var row issueRow
		if err := rows.Scan(row.targets()...); err != nil {
			return err
		}
		found, err := row.issue()
		issue = &found
		return err
	}
	err = l.connected(ctx, readTimeout, func(ctx context.Context, conn *sql.Conn) error {
		s := l.session(conn)
		if err := s.query(ctx, scan, selectIssue+where, id[:], serial); err != nil {
			return err
		}
		voids, err := s.voids(ctx, where, id[:], serial)
		if len(voids) > 0 {
			void = &voids[0]
		}
		return err
	})
	return issue, void, err
}

func (s session) voids(ctx context.Context, where string, args ...any) (voids []ledger.Void, err error) {
	scan := func(rows *sql.Rows) error {
		var v ledger.Void
		var voided int64
		err := rows.Scan(&v.Serial, &v.Number, &v.Who, &v.Reason, &voided)
		v.Time = time.UnixMilli(voided).UTC()
		voids = append(voids, v)
		return err
	}
	err = s.query(ctx, scan, `SELECT serial, number, who, reason, voided_ms FROM seqlease_voids WHERE `+where, args...)
	return voids, err
}
