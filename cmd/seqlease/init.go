package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
)

// initCommand takes withSystem, or for seqlease ledger init withLedger.
func (a *app) initCommand(with func(systemFunc) runFunc) *cobra.Command {
	var rolling, printSQL bool
	cmd := a.offerJSON(&cobra.Command{
		Use:   "init",
		Short: "Set up Redis, and the ledger if there is one, and adopt the counters that exist",
		Long: `Create the register of counters in Redis, and the ledger's tables if the config has a ledger, and
adopt the counters and rules that exist. It is safe under load and to run again, and it ends no stop.

On a Redis with no register it is your word that no number has been forgotten. So never run it
from a start-up script: after a flush or an empty restart, the command is seqlease recover.

With a ledger, processes that have none are refused from then on. To bring one in with no pause,
run it with --rolling, give every process the ledger, and run it again without.`,
		Example: `  seqlease init
  seqlease init --ledger postgres://app@127.0.0.1/shop
  seqlease init --print > migration.sql`,
		Args: cobra.NoArgs,
		RunE: with(func(cmd *cobra.Command, _ []string, sys *config.System) error {
			if printSQL {
				return a.printSchema(sys.Config.Ledger.URL)
			}
			done, err := sys.Admin.Init(cmd.Context(), rolling)
			if err != nil {
				return err
			}
			if err := report(a, done, initRows(done)); err != nil {
				return err
			}
			return done.Err()
		}),
	})
	cmd.Flags().BoolVar(&rolling, "rolling", false, "let processes with no ledger go on, until init is run without this")
	cmd.Flags().BoolVar(&printSQL, "print", false, "only print the ledger's SQL, for your own migration tool; run init after it")
	cmd.MarkFlagsMutuallyExclusive("print", "json")
	return cmd
}

func initRows(done admin.Initialized) [][]string {
	state := "Redis is ready."
	switch {
	case done.Err() != nil:
		state = "Not everything is ready."
	case done.LedgerInUse:
		state = "The ledger is ready, and processes without it are refused."
	}
	state += fmt.Sprintf(" Counters: %d.", done.Counters)
	if done.Refilled > 0 {
		state += fmt.Sprintf(" Refilled from the ledger: %d.", done.Refilled)
	}
	o := done.Outlook
	rows := [][]string{{state}, {"A restart of Redis " + o.Restart + "."}, {"A failover " + o.Failover + "."}, {"A full memory " + o.FullMemory + "."}}
	if o.Advice != "" {
		rows = append(rows, []string{"Tip: " + o.Advice})
	}
	return rows
}
