package sqlledger

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// A session runs statements on one connection, in a transaction or not.
// Statements are written with ? for a parameter and {now} for the server's time.
type session struct {
	dialect *dialect
	conn    querier
}

// A querier is a *sql.Conn or a *sql.Tx.
type querier interface {
	ExecContext(ctx context.Context, statement string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, statement string, args ...any) (*sql.Rows, error)
}

func (l *Ledger) session(conn *sql.Conn) session { return session{dialect: &l.dialect, conn: conn} }

// exec returns how many rows the statement changed.
func (s session) exec(ctx context.Context, statement string, args ...any) (int64, error) {
	result, err := s.conn.ExecContext(ctx, s.render(statement, args), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// execAll runs statements one by one. A semicolon at the end of a line parts them.
func (s session) execAll(ctx context.Context, statements string) error {
	for statement := range strings.SplitSeq(statements, ";\n") {
		if statement == "" {
			continue
		}
		if _, err := s.exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// query calls scan for each row.
func (s session) query(ctx context.Context, scan func(*sql.Rows) error, statement string, args ...any) error {
	rows, err := s.conn.QueryContext(ctx, s.render(statement, args), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// into scans a query's one row. With no row, the targets stay as they are.
func into(targets ...any) func(*sql.Rows) error {
	return func(rows *sql.Rows) error { return rows.Scan(targets...) }
}

// render names each parameter's type for PostgreSQL, which cannot infer it in a SELECT list or a CASE.
func (s session) render(statement string, args []any) string {
	statement = strings.ReplaceAll(statement, "{now}", s.dialect.now)
	if !s.dialect.numbered {
		return statement
	}
	var text strings.Builder
	for i, arg := range args {
		before, after, _ := strings.Cut(statement, "?")
		text.WriteString(before)
		text.WriteString("$" + strconv.Itoa(i+1))
		switch arg.(type) {
		case int64:
			text.WriteString("::bigint")
		case []byte:
			text.WriteString("::bytea")
		case string:
			text.WriteString("::text")
		}
		statement = after
	}
	return text.String() + statement
}

// repeat joins n copies of a piece of SQL.
func repeat(piece, separator string, n int) string {
	return strings.Repeat(piece+separator, n-1) + piece
}
