package compat_test

import (
	"context"
	"database/sql"
	"fmt"
	"log"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/gomodule/redigo/redis"
	"github.com/prometheus/client_golang/prometheus"
	goredisv9 "github.com/redis/go-redis/v9"

	"github.com/seqlease/seqlease/allocator"
	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/console"
	"github.com/seqlease/seqlease/allocator/explain"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/allocator/metrics"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/goredis"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/ledgertest"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

// This file holds the Go that the manual of release d20dda7 shows, page by page. A program
// that follows that manual must go on compiling, so the compiler is the test: nothing here runs.

func use(...any) {}

// README.md
func _() {
	ctx := context.Background()
	cfg, err := config.Load("seqlease.yaml")
	if err != nil {
		log.Fatal(err)
	}
	numbers, err := cfg.Open(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer numbers.Close(ctx)

	number, err := numbers.Next(ctx, "order")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(number)
}

// README.md
func _(ctx context.Context, numbers *allocator.Allocator, yesterday time.Time, buf []byte) {
	seq, err := numbers.Sequence(ctx, "order")
	use(err)
	n, err := seq.Take(ctx)
	use(n.AppendTo(buf), err)
	n, err = seq.TakeAt(ctx, yesterday)
	use(n, err)
	batch, err := seq.TakeN(ctx, 5000)
	for n := range batch.All() {
		use(n, err)
	}
	mine := seq.Local()
	use(mine.Take, seq.Next)
}

// config.md
func _(ctx context.Context, cfg *config.Config, rdb *goredisv9.Client, db *sql.DB) (err error) {
	cfg.Redis.Client, err = goredis.NewClient(rdb)
	use(err)
	cfg.Ledger.Own, err = sqlledger.New(db, sqlledger.Postgres)
	use(err)
	numbers, err := cfg.Open(ctx)
	use(numbers)
	return err
}

// config.md
func _(pool *redis.Pool) {
	l, err := leaser.NewRedis(leaser.RedisOptions{Connection: leaser.Connection{Pool: pool}})
	use(err)
	a, err := allocator.New(l, map[string]rules.Spec{
		"order": {Pattern: "SO{date:yyyyMMdd}{serial:6}"},
	}, allocator.Options{})
	use(a, err)
}

// console.md and http.md
func _(ctx context.Context, cfg *config.Config, mux *http.ServeMux) {
	events := &httpapi.Events{}
	cfg.OnEvent = events.Record
	system, err := cfg.Assemble(ctx)
	if err != nil {
		log.Fatal(err)
	}
	defer system.Close(ctx)

	api := httpapi.New(system.Allocator, httpapi.Options{
		System:     system,
		Events:     events,
		Token:      os.Getenv("SEQLEASE_TOKEN"),
		AdminToken: os.Getenv("SEQLEASE_ADMIN_TOKEN"),
	})
	mux.Handle("/ops/numbers/", http.StripPrefix("/ops/numbers", console.New(api)))
	mux.Handle("/numbers/", http.StripPrefix("/numbers", api))
}

// ledger.md
func _(ctx context.Context, db *sql.DB, specs map[string]rules.Spec) {
	book, err := sqlledger.New(db, sqlledger.MySQL)
	use(err, book.Init(ctx))
	claiming, err := ledger.NewLeaser(nil, book, ledger.Options{})
	use(err)
	numbers, err := allocator.New(claiming, specs, allocator.Options{AfterClose: claiming.Close})
	use(err)
	use(numbers.Next(ctx, "order"))
}

// metrics.md
func _(registry *prometheus.Registry, system *config.System) {
	registry.MustRegister(metrics.NewCollector(system.Allocator))
	if l, ok := system.Leaser.(*ledger.Leaser); ok {
		registry.MustRegister(metrics.NewLedgerCollector(l))
	}
}

// operations.md
func _(ctx context.Context, cfg *config.Config, seq *allocator.Sequence, db *sql.DB, date time.Time) {
	n, err := seq.TakeAt(ctx, date)
	use(err)
	use(db.ExecContext(ctx, "INSERT INTO orders (number, counter_key, serial) VALUES ($1, $2, $3)", n, n.Key(), n.Serial()))

	cfg.HighWater = func(ctx context.Context, q allocator.HighWaterQuery) (highest int64, err error) {
		err = db.QueryRowContext(ctx, "SELECT COALESCE(MAX(serial), 0) FROM orders WHERE counter_key = $1", q.Key).Scan(&highest)
		return highest, err
	}
}

// stored-rules.md
func _(ctx context.Context, sys *config.System, s *store.Store, spec rules.Spec) {
	entry, err := s.Create(ctx, "order", spec)
	use(err)
	spec.Key = "orders"
	use(s.Update(ctx, "order", spec, entry.Revision))

	explainer := explain.Explainer{Store: sys.Store, Counters: sys.Redis, Ledger: sys.Ledger}
	use(explainer.Explain(ctx, "TK-00001", explain.Options{}))
}

// The names that stand in its sentences and tables.
func _(ctx context.Context, cfg *config.Config, numbers *allocator.Allocator, book ledger.Ledger) {
	cfg.Logger, cfg.Clock = slog.Default(), time.Now
	cfg.OnEvent = func(allocator.Event) {}
	use(cfg.Redis.Credentials, cfg.ScrambleSecret, rules.NewSecret, allocator.Options{OnEvent: cfg.OnEvent})
	use(numbers.Next(ctx, "zone", rules.Var{Name: "site", Value: "SH"}))
	use(numbers.Stats().Keys, numbers.Stats().Stock, numbers.Stats().Waits, (*rules.Rule).Parse)
	use(leaser.Connection{Client: cfg.Redis.Client}, leaser.Leaser.HandBack)
	use(book.Init(ctx), ledger.Account, ledger.Lookup, ledgertest.Run, redisledger.New)
	use(store.WithEditor(ctx, "ann"), store.ErrBrokenRule)
}
