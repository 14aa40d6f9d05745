package main

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
)

func (a *app) moveCommand() *cobra.Command {
	var url, file string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "move --to URL",
		Short: "Stop the counters on this Redis and carry them, with the stored rules, to another",
		Long: `Stop the counters on this Redis and carry them, with the stored rules, to another.
Running services serve the stock they hold and then fail, until you restart them with the
new URL. Do that only once the move has succeeded. If it fails, run it again.`,
		Example: `  seqlease move --to redis://new-redis:6379 --dry-run
  seqlease move --to redis://new-redis:6379
  seqlease move --to-config new.yaml`,
		Args: cobra.NoArgs,
		RunE: a.withSystem(func(cmd *cobra.Command, _ []string, sys *config.System) error {
			target, err := destination(sys.Config, url, file)
			if err != nil {
				return err
			}
			defer a.close(cmd.Context(), target)
			done, err := sys.Admin.MoveTo(cmd.Context(), target.Admin, dryRun)
			if err != nil {
				return err
			}
			if err := report(a, done, carriedRows(done)); err != nil {
				return err
			}
			if a.noteDryRun(dryRun); !dryRun {
				fmt.Fprintln(a.stderr, "now restart the services with the new server's address")
			}
			return a.complain(slices.Concat(done.Counters.Problems, done.Rules.Conflicts))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&url, "to", "", "the new server's `URL`")
	flags.StringVar(&file, "to-config", "", "a config `FILE` whose redis section names the new server: for Sentinel, Cluster, TLS files or a password file")
	flags.BoolVar(&dryRun, "dry-run", false, "make every check and change nothing")
	cmd.MarkFlagsOneRequired("to", "to-config")
	cmd.MarkFlagsMutuallyExclusive("to", "to-config")
	return a.offerJSON(cmd)
}

// destination is cfg on another server. No password or certificate of the old one goes there.
func destination(cfg *config.Config, url, file string) (sys *config.System, err error) {
	target, old := *cfg, cfg.Redis
	target.Redis = config.Redis{URL: url, KeyPrefix: old.KeyPrefix, RulesKey: old.RulesKey, Timeout: old.Timeout}
	if file != "" {
		if target.Redis, err = config.LoadRedis(file); err != nil {
			return nil, usageError{err}
		}
	}
	// An empty value, as from an unset shell variable, must not quietly mean the default server.
	if target.Redis.URL == "" && target.Redis.Sentinel.Master == "" {
		return nil, usage("the new server has no address; give a URL such as redis://new-redis:6379")
	}
	if sys, err = target.NewSystem(); err != nil {
		return nil, usage("the new server: %w", err)
	}
	return sys, nil
}
