package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/admin"
)

func (a *app) moveCommand() *cobra.Command {
	var url, file string
	var options admin.MoveOptions
	cmd := &cobra.Command{
		Use:   "move --to URL",
		Short: "Stop the counters on this Redis and carry them, with the stored rules, to another",
		Long: `Stop the counters on this Redis and carry them, with the stored rules, to another.
Running services serve the stock they hold and then fail, until you restart them with the
new URL. Do that only once the move has succeeded. If it fails, run it again.

So that no new counter can start on the old server, its users lose the command TIME.
If other programs there need it, name seqlease's users with --user. If the server does
not allow ACL SETUSER, stop the services first and pass --services-stopped.`,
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
			done, err := sys.Admin.MoveTo(cmd.Context(), target.Admin, options)
			if err != nil {
				return err
			}
			rows := carriedRows(done.Counters, done.Rules)
			if len(done.Users) > 0 {
				rows = append(rows, []string{"old server", "TIME is denied to " + strings.Join(done.Users, ", ")})
			}
			if err := report(a, done, rows); err != nil {
				return err
			}
			if a.noteDryRun(options.DryRun); !options.DryRun {
				fmt.Fprintln(a.stderr, "now restart the services with the new server's address")
			}
			return a.complain(slices.Concat(done.Counters.Problems, done.Rules.Conflicts))
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&url, "to", "", "the new server's `URL`")
	flags.StringVar(&file, "to-config", "", "a config `FILE` whose redis section names the new server: for Sentinel, Cluster, TLS files or a password file")
	flags.StringArrayVar(&options.Users, "user", nil, "the `NAME` of a Redis user that leases; repeat it for more (default: every user)")
	flags.BoolVar(&options.ServicesStopped, "services-stopped", false, "your word that no process uses the old server, so its users are left alone")
	flags.BoolVar(&options.DryRun, "dry-run", false, "make every check and change nothing")
	cmd.MarkFlagsOneRequired("to", "to-config")
	cmd.MarkFlagsMutuallyExclusive("to", "to-config")
	cmd.MarkFlagsMutuallyExclusive("user", "services-stopped")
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
