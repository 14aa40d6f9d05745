package bench_test

import (
	"bufio"
	"context"
	"database/sql"
	"fmt"
	"io"
	"runtime"
	"runtime/metrics"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/audit"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/benchtest"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
)

// openInvoices returns the gapless rule "invoice" on a new database, and that database's URL.
func openInvoices(b *testing.B, server *sqltest.Server) (*config.System, *allocator.Sequence, string) {
	cfg := config.Config{
		Redis: config.Redis{URL: redistest.Start(b).URL()}, Ledger: config.Ledger{URL: server.NewDatabase()},
		Rules: map[string]rules.Spec{"invoice": {Pattern: "INV-{serial:9}", Gapless: true}},
	}
	require.NoError(b, cfg.Init(b.Context(), config.InitOptions{}))
	sys, err := cfg.Assemble(b.Context())
	require.NoError(b, err)
	b.Cleanup(func() { _ = sys.Close(context.Background()) })
	seq, err := sys.Allocator.Sequence(b.Context(), "invoice")
	require.NoError(b, err)
	return sys, seq, cfg.Ledger.URL
}

// BenchmarkGapless numbers and saves a document in each transaction, beside the same with a bare counter row.
func BenchmarkGapless(b *testing.B) {
	for _, kind := range sqltest.Kinds {
		b.Run(string(kind), func(b *testing.B) {
			server := sqltest.Start(b, kind)
			_, seq, url := openInvoices(b, server)
			server.Exec(url, "CREATE TABLE counters (name VARCHAR(20) PRIMARY KEY, n BIGINT NOT NULL)", "INSERT INTO counters VALUES ('invoice', 0)",
				"CREATE TABLE documents (ref VARCHAR(40) PRIMARY KEY, number VARCHAR(20) NOT NULL UNIQUE)")
			db, insert := server.DB(url), "INSERT INTO documents VALUES ($1, $2)"
			db.SetMaxIdleConns(16)
			if kind == sqltest.MariaDB {
				insert = "INSERT INTO documents VALUES (?, ?)"
			}
			var orders atomic.Int64
			saving := func(number func(tx *sql.Tx, ref string) (string, error)) benchtest.Loop {
				return func(n int) (err error) {
					for ; n > 0 && err == nil; n-- {
						err = saveDocument(db, insert, fmt.Sprint("order-", orders.Add(1)), number)
					}
					return err
				}
			}
			gapless := saving(func(tx *sql.Tx, ref string) (string, error) {
				n, err := seq.TakeIn(context.Background(), sqlledger.InTx(tx), allocator.Document{Ref: ref})
				return n.String(), err
			})
			row := saving(func(tx *sql.Tx, _ string) (string, error) { return raiseCounterRow(tx, kind) })
			require.NoError(b, gapless(20))
			require.NoError(b, row(20))
			for _, callers := range []int{1, 16} {
				b.Run(fmt.Sprint("callers=", callers), func(b *testing.B) {
					benchtest.RunWith(b, callers, gapless, benchtest.Baseline{Unit: "x-rate-of-row", Inverse: true, Loop: row})
				})
			}
		})
	}
}

func saveDocument(db *sql.DB, insert, ref string, number func(*sql.Tx, string) (string, error)) error {
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	text, err := number(tx, ref)
	if err != nil {
		return err
	}
	if _, err := tx.Exec(insert, ref, text); err != nil {
		return err
	}
	return tx.Commit()
}

// raiseCounterRow takes one statement on either database.
func raiseCounterRow(tx *sql.Tx, kind sqltest.Kind) (string, error) {
	var n int64
	if kind == sqltest.Postgres {
		err := tx.QueryRow("UPDATE counters SET n = n + 1 WHERE name = $1 RETURNING n", "invoice").Scan(&n)
		return fmt.Sprintf("ROW-%09d", n), err
	}
	result, err := tx.Exec("UPDATE counters SET n = LAST_INSERT_ID(n + 1) WHERE name = ?", "invoice")
	if err == nil {
		n, err = result.LastInsertId()
	}
	return fmt.Sprintf("ROW-%09d", n), err
}

// BenchmarkAudit audits 100,000 gapless numbers and then a million, against a list of them all. Run it with -benchtime 1x.
func BenchmarkAudit(b *testing.B) {
	server := sqltest.Start(b, sqltest.Postgres)
	sys, seq, url := openInvoices(b, server)
	_, err := seq.TakeFor(b.Context(), allocator.Document{Ref: "order-1"})
	require.NoError(b, err)
	measure := func(count int) (took time.Duration, peakBytes uint64) {
		server.Exec(url, fmt.Sprintf(`INSERT INTO seqlease_numbers (counter_id, serial, ref, rule_id, date, wall_time, vars, spec, issued_ms)
			SELECT counter_id, n, 'order-' || n, rule_id, date, wall_time, vars, spec, issued_ms
			FROM seqlease_numbers, generate_series((SELECT MAX(serial) + 1 FROM seqlease_numbers), %d) n WHERE serial = 1`, count),
			fmt.Sprintf("UPDATE seqlease_counters SET highest = %d, closed = %[1]d WHERE last_date <> ''", count), "VACUUM ANALYZE seqlease_numbers")
		used, list := io.Pipe()
		go writeNumbers(list, count)
		stop := watchHeap(&peakBytes)
		began := time.Now()
		report, err := audit.Run(b.Context(), sys, audit.Query{Rule: "invoice", Used: used})
		took = time.Since(began)
		stop()
		require.NoError(b, err)
		require.EqualValues(b, count, report.Series[0].Total)
		require.False(b, report.NeedsPerson)
		return took, peakBytes
	}
	small, smallHeap := measure(100_000)
	large, largeHeap := measure(1_000_000)
	b.ReportMetric(float64(large), "ns/op")
	b.ReportMetric(float64(large)/float64(small), "x-100k")
	b.ReportMetric(float64(smallHeap)/1e6, "live-MB/100k")
	b.ReportMetric(float64(largeHeap)/1e6, "live-MB/million")
}

// writeNumbers lists the first count invoices, out of order.
func writeNumbers(list *io.PipeWriter, count int) {
	out := bufio.NewWriter(list)
	for i := range count {
		fmt.Fprintf(out, "INV-%09d\n", i*7919%count+1)
	}
	list.CloseWithError(out.Flush())
}

// watchHeap keeps the most that any collection has found alive.
func watchHeap(peak *uint64) (stop func()) {
	runtime.GC()
	done, ticker := make(chan struct{}), time.NewTicker(5*time.Millisecond)
	go func() {
		for sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}; ; {
			select {
			case <-ticker.C:
				metrics.Read(sample)
				*peak = max(*peak, sample[0].Value.Uint64())
			case <-done:
				return
			}
		}
	}()
	return func() { done <- struct{}{}; ticker.Stop() }
}
