package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib" // the driver of a postgres:// ledger
	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	_ "github.com/seqlease/seqlease/leaser/ledger/sqlledger/mysqltls" // certificate files in a mysql:// URL
)

func init() {
	// The driver would print each broken connection, which the ledger's own errors report.
	_ = mysql.SetLogger(&mysql.NopLogger{})
}

func (a *app) ledgerCommand() *cobra.Command {
	return group("ledger", "Set up and read the ledger, the second record of every range leased", a.ledgerInit(), a.ledgerClaims())
}

func (a *app) withLedger(body func(*cobra.Command, []string, *config.System) error) runFunc {
	return a.withSystem(func(cmd *cobra.Command, args []string, sys *config.System) error {
		if sys.Ledger == nil {
			return usage("there is no ledger; set ledger.url, SEQLEASE_LEDGER_URL or --ledger to a URL such as postgres://127.0.0.1/shop")
		}
		return body(cmd, args, sys)
	})
}

func (a *app) ledgerInit() *cobra.Command {
	var printSQL bool
	cmd := a.offerJSON(&cobra.Command{
		Use:   "init",
		Short: "Create the ledger's tables, and adopt the counters that exist",
		Long: `Create the ledger's tables, and close every counter in Redis at its top, so that no serial
leased so far can be leased again. It is safe under load. Run it again once the last process has the ledger.`,
		Example: `  seqlease ledger init --ledger postgres://app@127.0.0.1/shop
  seqlease ledger init --print > migration.sql`,
		Args: cobra.NoArgs,
		RunE: a.withLedger(func(cmd *cobra.Command, _ []string, sys *config.System) error {
			if printSQL {
				return a.printSchema(sys.Config.Ledger.URL)
			}
			// A new ledger that could not adopt the counters would look ready.
			if err := sys.Redis.Ping(cmd.Context()); err != nil {
				return err
			}
			if err := sys.Ledger.Init(cmd.Context()); err != nil {
				return err
			}
			adoption, err := ledger.Adopt(cmd.Context(), sys.Ledger, sys.Redis)
			if err != nil {
				return fmt.Errorf("not every counter was adopted, so run this again: %w", err)
			}
			rows := [][]string{{fmt.Sprintf("The ledger is ready. Counters closed at their top: %d.", adoption.Counters)}}
			for _, key := range adoption.Doubtful {
				rows = append(rows, []string{fmt.Sprintf("%q is unreadable or may have lost serials; see seqlease counters show, then advance it.", key)})
			}
			return report(a, adoption, rows)
		}),
	})
	cmd.Flags().BoolVar(&printSQL, "print", false, "only print the SQL, for your own migration tool; run ledger init after it")
	cmd.MarkFlagsMutuallyExclusive("print", "json")
	return cmd
}

func (a *app) printSchema(url string) error {
	dialect, err := sqlledger.DialectOf(url)
	if err != nil {
		return usage("a ledger in Redis has no SQL; leave --print out")
	}
	_, err = fmt.Fprint(a.stdout, dialect.Schema())
	return err
}

func (a *app) ledgerClaims() *cobra.Command {
	query := ledger.Query{Limit: ledger.MaxSpans}
	cmd := a.offerJSON(&cobra.Command{
		Use:   "claims KEY",
		Short: "Account for a counter from its first serial",
		Long: `Account for a counter from its first serial. Each run of serials is one of:

  claimed       granted to its holder, which may have issued it
  handed back   returned unused, and not claimed since
  closed        from before the ledger, advanced past, or pruned
  never leased  never granted through the ledger`,
		Example: `  seqlease ledger claims seqlease:n:INV-2026-
  seqlease ledger claims seqlease:n:INV-2026- --after 41000 --limit 20`,
		Args: cobra.ExactArgs(1),
		RunE: a.withLedger(func(cmd *cobra.Command, args []string, sys *config.System) error {
			if err := query.Validate(); err != nil {
				return usageError{err}
			}
			statement, err := ledger.Account(cmd.Context(), sys.Ledger, args[0], query)
			if err != nil {
				return err
			}
			if !statement.Known {
				return fmt.Errorf("%w %q in the ledger: seqlease counters list shows the full keys, and seqlease ledger init adopts them", leaser.ErrNoCounter, args[0])
			}
			if err := report(a, statement, spanRows(statement.Spans)); err != nil {
				return err
			}
			if statement.Next != 0 && !a.json {
				fmt.Fprintf(a.stderr, "There is more: add --after %d.\n", statement.Next)
			}
			return nil
		}),
	})
	cmd.Flags().Var(decimal[int64]{&query.After}, "after", "start above this serial")
	cmd.Flags().Var(decimal[int]{&query.Limit}, "limit", "the most rows to print")
	return cmd
}

func spanRows(spans []ledger.Span) [][]string {
	rows := [][]string{{"FIRST", "LAST", "STATE", "HOLDER", "RULE", "LEASED"}}
	for _, s := range spans {
		leased := "-"
		if !s.Time.IsZero() {
			leased = s.Time.Format(time.RFC3339)
		}
		rows = append(rows, []string{
			strconv.FormatInt(s.First, 10), strconv.FormatInt(s.Last, 10), strings.ReplaceAll(string(s.State), "_", " "),
			cmp.Or(s.Holder, "-"), cmp.Or(s.Rule, "-"), leased,
		})
	}
	return rows
}
