package sqlledger

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

var _ ledger.Book = (*Ledger)(nil)

// never is the expiry of a counter that has a number or a void.
const never = "9223372036854775807"

// selectIdentity includes the database's name, since a copy has the same id. It finds nothing under a newer schema.
func (d *dialect) selectIdentity() string {
	database := "DATABASE()"
	if d.numbered {
		database = "current_database()"
	}
	return `SELECT CONCAT(id, '/', ` + database + `) FROM seqlease_identity
		WHERE NOT EXISTS (SELECT 1 FROM seqlease_schema WHERE version > ` + strconv.Itoa(schemaVersion) + `)`
}

// identify returns what tells this ledger from any other. It reads it once, on the ledger's own connection.
func (l *Ledger) identify(ctx context.Context) (string, error) {
	if known := l.identity.Load(); known != nil {
		return *known, nil
	}
	var identity string
	err := l.read(ctx, func(ctx context.Context, s session) error {
		if err := s.query(ctx, into(&identity), l.dialect.selectIdentity()); err != nil || identity != "" {
			return err
		}
		return ledger.ErrNotInitialized
	})
	if err == nil {
		l.identity.Store(&identity)
	}
	return identity, err
}

// TakeIn implements [ledger.Book].
func (l *Ledger) TakeIn(ctx context.Context, tx ledger.Tx, draw ledger.Draw) (issue ledger.Issue, err error) {
	t, err := l.newTaking(ctx, draw)
	if err != nil {
		return issue, err
	}
	if tx == nil {
		err = l.write(ctx, func(ctx context.Context, s session) (err error) {
			t.tx = transaction{on: s.conn}
			issue, err = t.take(ctx)
			return err
		})
		if errors.Is(err, leaser.ErrUnavailable) {
			err = fmt.Errorf("%w. Or another transaction holds the lock of %q. Ask again with the same ref, which is safe", err, draw.Key)
		}
	} else {
		t.tx = tx
		if issue, err = t.take(ctx); err != nil {
			// MySQL would let the caller commit half a draw, or go on outside any transaction.
			_ = tx.Rollback(ctx)
			err = l.explainInTx(ctx, draw.Key, err)
		}
	}
	if err = cmp.Or(err, t.refusal); errors.Is(err, ledger.ErrOtherDatabase) {
		l.identity.Store(nil) // the ledger itself may have been replaced
	}
	return issue, err
}

// A taking is one draw in one transaction. It locks the counter's row, records
// the issue, and only then raises the counter, so it never has anything to undo.
type taking struct {
	ledger.Draw
	dialect  *dialect
	tx       ledger.Tx
	identity string
	id       counterID
	refID    []byte // nil without a ref
	values   []any  // for issueValues
	refusal  error  // the answer, if the database did not fail and there is no number
}

const (
	intoNumbers = ` INTO seqlease_numbers (counter_id, serial, ref_id, ref, rule_id, date, wall_time, vars, spec, issued_ms) `
	issueValues = `?, ?, ?, ?, ?, ?, ?, {now}`
)

func (l *Ledger) newTaking(ctx context.Context, d ledger.Draw) (*taking, error) {
	identity, err := l.identify(ctx)
	if err != nil {
		return nil, err
	}
	t := &taking{Draw: d, dialect: &l.dialect, identity: identity, id: idOf(d.Key)}
	if d.RefKey != "" {
		id := idOf(d.RefKey)
		t.refID = id[:]
	}
	vars, varsErr := json.Marshal(d.Vars)
	spec, specErr := json.Marshal(d.Spec)
	t.values = []any{t.refID, d.Ref, d.Rule, d.Date, d.Clock, string(vars), string(spec)}
	return t, errors.Join(varsErr, specErr)
}

func (t *taking) take(ctx context.Context) (ledger.Issue, error) {
	t.refusal = nil
	if t.dialect.writableWith && t.Refusal == nil {
		if done, err := t.takeAtOnce(ctx); done || err != nil {
			return t.Issue, err
		}
	}
	mark, lastDate, err := t.lock(ctx)
	if err != nil || errors.Is(t.refusal, ledger.ErrOtherDatabase) {
		return ledger.Issue{}, err
	}
	if t.refusal == nil {
		t.refusal = t.Refuse(mark, lastDate)
	}
	if t.refusal == nil {
		if done, err := t.record(ctx, mark, lastDate); done || err != nil {
			return t.Issue, err
		}
		t.refusal = fmt.Errorf("the ledger %w: serial %d of %q is on record, but its counter is below it; "+
			"restore the seqlease tables from one backup", leaser.ErrRejected, t.Serial, t.Key)
	}
	return t.issueOfRef(ctx)
}

// takeAtOnce does the usual draw in one statement: a new ref, on a counter that is gapless already.
func (t *taking) takeAtOnce(ctx context.Context) (done bool, err error) {
	latest := "9999-12-31"
	if t.Spec.DatesRise {
		latest = t.Date
	}
	args := append([]any{t.Start, t.id[:], t.Limit, t.Fingerprint, latest, t.identity}, t.values...)
	return t.row(ctx, []any{&t.Serial}, `
		WITH locked AS (
			SELECT id, GREATEST(highest + 1, ?) AS serial FROM seqlease_counters
			WHERE id = ? AND highest < ? AND fingerprint = ? AND last_date <> '' AND last_date <= ? AND (`+t.dialect.selectIdentity()+`) = ?
			FOR UPDATE),
		recorded AS (INSERT`+intoNumbers+`SELECT id, serial, `+issueValues+` FROM locked ON CONFLICT DO NOTHING RETURNING serial, date)
		UPDATE seqlease_counters SET highest = serial, closed = serial, last_date = GREATEST(last_date, date)
		FROM recorded WHERE id = ? RETURNING serial`, append(args, t.id[:])...)
}

// inTransaction is false once MariaDB has ended a transaction that the caller believes open. Others read a comment.
const inTransaction = `TRUE /*M! AND @@in_transaction */`

// lock locks the counter's row, and makes it unless the draw is to be refused.
func (t *taking) lock(ctx context.Context) (mark ledger.Mark, lastDate string, err error) {
	const selectCounter = `SELECT highest, fingerprint, last_date FROM seqlease_counters WHERE id = `
	counter := []any{&mark.Highest, &mark.Fingerprint, &lastDate}
	// MySQL would lock the gap where a missing row belongs, and two new counters would deadlock. EXISTS looks without locking.
	found, err := t.row(ctx, counter, selectCounter+`? AND EXISTS (SELECT 1 FROM seqlease_counters seen WHERE seen.id = ?)
		AND (`+t.dialect.selectIdentity()+`) = ? AND `+inTransaction+` FOR UPDATE`, t.id[:], t.id[:], t.identity)
	if found || err != nil {
		return mark, lastDate, err
	}
	var identity string
	var now int64
	var open bool
	_, err = t.row(ctx, []any{&identity, &now, &open}, `SELECT COALESCE((`+t.dialect.selectIdentity()+`), ''), {now}, `+inTransaction)
	switch {
	case err != nil:
	case !open:
		err = sql.ErrTxDone
	case identity != t.identity:
		t.refusal = ledger.ErrOtherDatabase
	case t.Refusal == nil && expiryOf(t.ExpireAt) <= now:
		t.refusal = fmt.Errorf("%w: the ledger may have forgotten %q; use a later date, or check the clocks", leaser.ErrPeriodExpired, t.Key)
	default:
		t.refusal = t.Refuse(mark, lastDate)
	}
	if err != nil || t.refusal != nil {
		return mark, lastDate, err
	}
	_, err = t.exec(ctx, insertCounters+` VALUES (?, ?, 0, 0, ?, ?) `+t.dialect.orRaise, t.id[:], []byte(t.Key), t.Fingerprint, expiryOf(t.ExpireAt))
	if err == nil {
		_, err = t.row(ctx, counter, selectCounter+`? FOR UPDATE`, t.id[:])
	}
	return mark, lastDate, err
}

// record takes the next serial of a locked counter, unless the ref has one.
func (t *taking) record(ctx context.Context, mark ledger.Mark, lastDate string) (done bool, err error) {
	t.Serial = t.SerialAbove(mark)
	inserted, err := t.exec(ctx, t.dialect.insertIfAbsent(intoNumbers+`VALUES (?, ?, `+issueValues+`)`), append([]any{t.id[:], t.Serial}, t.values...)...)
	if inserted == 0 {
		return false, err
	}
	raised, err := t.exec(ctx, `UPDATE seqlease_counters SET highest = ?, closed = ?, fingerprint = ?, last_date = ?, expire_ms = `+never+` WHERE id = ? AND highest = ?`,
		t.Serial, t.Serial, t.Fingerprint, max(lastDate, t.Date), t.id[:], mark.Highest)
	if raised == 0 && err == nil {
		err = sql.ErrTxDone // the lock was not held
	}
	return true, err
}

// issueOfRef lets a ref that has a number outrank any refusal.
func (t *taking) issueOfRef(ctx context.Context) (ledger.Issue, error) {
	if t.refID == nil {
		return ledger.Issue{}, nil
	}
	statement := selectIssue + `ref_id = ?`
	if !t.dialect.numbered {
		statement += ` LOCK IN SHARE MODE` // a plain read would miss an issue that is newer than the transaction
	}
	var row issueRow
	if found, err := t.row(ctx, row.targets(), statement, t.refID); !found {
		return ledger.Issue{}, err
	}
	var issue ledger.Issue
	issue, t.refusal = row.issue()
	return issue, nil
}

func (t *taking) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	statement, args = t.render(statement, args)
	return t.tx.Exec(ctx, statement, args...)
}

func (t *taking) row(ctx context.Context, targets []any, statement string, args ...any) (found bool, err error) {
	statement, args = t.render(statement, args)
	err = t.tx.QueryRow(ctx, targets, statement, args...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// render writes the arguments into a statement for MySQL, where a caller's pool would take
// a second round trip for them with the counter locked. In hexadecimal no text can become SQL.
func (t *taking) render(statement string, args []any) (string, []any) {
	statement = session{dialect: t.dialect}.render(statement, args)
	if t.dialect.numbered {
		return statement, args
	}
	var text []byte
	for _, arg := range args {
		before, after, _ := strings.Cut(statement, "?")
		text, statement = append(text, before...), after
		if bytes, ok := arg.([]byte); ok && bytes == nil {
			text = append(text, "NULL"...)
		} else if n, ok := arg.(int64); ok {
			text = strconv.AppendInt(text, n, 10)
		} else {
			text = fmt.Appendf(text, "X'%x'", arg)
		}
	}
	return string(text) + statement, nil
}

// insertIfAbsent completes "INTO … VALUES …" to an insert that passes over a row whose key is taken.
func (d *dialect) insertIfAbsent(into string) string {
	if d.numbered {
		return `INSERT` + into + ` ON CONFLICT DO NOTHING`
	}
	return `INSERT IGNORE` + into
}

// Issues implements [ledger.Book].
func (l *Ledger) Issues(ctx context.Context, key string, after int64, limit int) (issues []ledger.Issue, err error) {
	id := idOf(key)
	var e ledger.Issue
	scan := func(rows *sql.Rows) error {
		err := rows.Scan(&e.Serial, &e.Rule, &e.Ref, &e.Date)
		issues = append(issues, e)
		return err
	}
	err = l.connected(ctx, writeTimeout, func(ctx context.Context, conn *sql.Conn) error {
		return l.session(conn).query(ctx, scan, `SELECT serial, rule_id, ref, date FROM seqlease_numbers WHERE counter_id = ? AND serial > ? ORDER BY serial LIMIT ?`,
			id[:], after, int64(limit))
	})
	return issues, err
}

const selectIssue = `SELECT serial, rule_id, ref, date, wall_time, vars, spec, issued_ms FROM seqlease_numbers WHERE `

// An issueRow is a row of selectIssue.
type issueRow struct {
	ledger.Issue
	vars, spec string
	issued     int64
}

func (r *issueRow) targets() []any {
	return []any{&r.Serial, &r.Rule, &r.Ref, &r.Date, &r.Clock, &r.vars, &r.spec, &r.issued}
}

func (r *issueRow) issue() (ledger.Issue, error) {
	r.Time = time.UnixMilli(r.issued).UTC()
	if err := errors.Join(json.Unmarshal([]byte(r.vars), &r.Vars), json.Unmarshal([]byte(r.spec), &r.Spec)); err != nil {
		return ledger.Issue{}, fmt.Errorf("the ledger %w: the record of serial %d of rule %q is damaged: %w", leaser.ErrRejected, r.Serial, r.Rule, err)
	}
	return r.Issue, nil
}
