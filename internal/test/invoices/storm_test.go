package invoices

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/audit"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/sqltest"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
)

const (
	stormJobVariable = "SEQLEASE_TEST_STORM_JOB"
	// In each round but the last, every process is killed between a draw and its commit.
	stormProcesses, stormCallers, stormRounds = 4, 4, 4
)

// A stormJob is one process's part of one round.
type stormJob struct {
	Redis, Ledger  string
	Driver, Source string
	Process, Round int
}

func storm(t *testing.T, s *shop) {
	s.server.Exec(s.url, "CREATE TABLE documents (id INT PRIMARY KEY, tenant VARCHAR(20) NOT NULL, number VARCHAR(20) NOT NULL)")
	job := stormJob{Redis: s.redis.URL(), Ledger: s.url, Driver: "pgx", Source: s.url}
	if s.kind == sqltest.MariaDB {
		database, _, _ := strings.Cut(s.url[strings.LastIndex(s.url, "/"):], "?")
		job.Driver, job.Source = "mysql", fmt.Sprintf("%s:%s@tcp(%s)%s", sqltest.User, sqltest.Password, s.server.Addr, database)
	}
	for job.Round = range stormRounds {
		s.server.Exec(s.url, "UPDATE seqlease_counters SET closed = closed") // waits for commits that outlive their process
		var processes sync.WaitGroup
		for job.Process = range stormProcesses {
			text, err := json.Marshal(job)
			require.NoError(t, err)
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env = append(os.Environ(), stormJobVariable+"="+string(text))
			wantStatus := map[bool]int{true: 0, false: -1}[job.Round == stormRounds-1]
			processes.Go(func() {
				output, _ := cmd.CombinedOutput()
				assert.Equal(t, wantStatus, cmd.ProcessState.ExitCode(), "%s", output)
			})
		}
		switch job.Round {
		case 1:
			s.redis.Do("FLUSHALL")
		case 2:
			s.redis.Kill()
		}
		processes.Wait()
	}

	rows, err := s.db.Query("SELECT tenant, number FROM documents ORDER BY tenant, number")
	require.NoError(t, err)
	defer rows.Close()
	saved, counts := []string{"tenant,number"}, map[string]int{}
	for rows.Next() {
		var tenant, number string
		require.NoError(t, rows.Scan(&tenant, &number))
		counts[tenant]++
		require.Equal(t, inv(fmt.Sprintf("%05d", counts[tenant])), number, tenant)
		saved = append(saved, tenant+","+number)
	}
	require.NoError(t, rows.Err())
	require.Len(t, saved, 1+stormDocuments)

	report := s.audit(s.open(invoice), audit.Query{}, saved...)
	assert.False(t, report.NeedsPerson)
	require.Len(t, report.Series, stormTenants)
	for _, series := range report.Series {
		n := counts[series.Vars["tenant"]]
		assert.Equal(t, []string{fmt.Sprintf("%s..%s %d/0/%[3]d", inv("00001"), inv(fmt.Sprintf("%05d", n)), n)}, summary(series))
	}
}

// A stormWorker is a process of the storm.
type stormWorker struct {
	numbers *allocator.Allocator
	db      *sql.DB
	// fuse is how many more new documents it numbers before it is killed.
	fuse atomic.Int64
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func runStormWorker(text string) {
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	var job stormJob
	must(json.Unmarshal([]byte(text), &job))
	cfg := config.Config{Redis: config.Redis{URL: job.Redis}, Ledger: config.Ledger{URL: job.Ledger}, Zone: "UTC", Rules: map[string]rules.Spec{"invoice": invoice}}
	var w stormWorker
	var err error
	w.numbers, err = cfg.Open(ctx)
	must(err)
	w.db, err = sql.Open(job.Driver, job.Source)
	must(err)
	w.db.SetMaxOpenConns(stormCallers)
	w.db.SetMaxIdleConns(stormCallers)
	if job.Round < stormRounds-1 {
		w.fuse.Store(stormDocuments / stormProcesses / stormRounds)
	}
	var callers sync.WaitGroup
	for caller := range stormCallers {
		callers.Go(func() {
			for id := job.Process*stormCallers + caller; id < stormDocuments; id += stormProcesses * stormCallers {
				w.bill(ctx, id)
			}
		})
	}
	callers.Wait()
}

// bill saves a document unless an earlier round has. A tenth roll back first, and a seventh ask again.
func (w *stormWorker) bill(ctx context.Context, id int) {
	tenant, ref := fmt.Sprint("t", id/5%stormTenants), fmt.Sprint("order-", id) // five callers in a row meet on one counter
	var saved string
	err := w.db.QueryRowContext(ctx, fmt.Sprint("SELECT number FROM documents WHERE id = ", id)).Scan(&saved)
	if errors.Is(err, sql.ErrNoRows) {
		if id%10 == 0 {
			w.transact(ctx, tenant, "abandoned-"+ref, func(tx *sql.Tx, _ string) error { return tx.Rollback() })
		}
		w.transact(ctx, tenant, ref, func(tx *sql.Tx, number string) error {
			saved = number
			_, err := tx.ExecContext(ctx, fmt.Sprintf("INSERT INTO documents VALUES (%d, '%s', '%s')", id, tenant, number))
			if w.fuse.Add(-1) == 0 {
				me, _ := os.FindProcess(os.Getpid())
				must(me.Kill())
				select {}
			}
			if err != nil {
				return err
			}
			return tx.Commit()
		})
	} else {
		must(err)
	}
	if id%7 == 0 {
		w.transact(ctx, tenant, ref, func(tx *sql.Tx, number string) error {
			if number != saved {
				return fmt.Errorf("%s was saved as %s, and is now %s", ref, saved, number)
			}
			return tx.Commit()
		})
	}
}

// transact draws a number and has finish end the transaction. It retries when the draw says to.
func (w *stormWorker) transact(ctx context.Context, tenant, ref string, finish func(*sql.Tx, string) error) {
	seq, err := w.numbers.Sequence(ctx, "invoice", rules.Var{Name: "tenant", Value: tenant})
	must(err)
	for {
		tx, err := w.db.BeginTx(ctx, nil)
		must(err)
		n, err := seq.TakeIn(ctx, sqlledger.InTx(tx), doc{Ref: ref, At: today})
		if !errors.Is(err, allocator.ErrUnavailable) {
			must(err)
			must(finish(tx, n.String()))
			return
		}
		_ = tx.Rollback()
	}
}
