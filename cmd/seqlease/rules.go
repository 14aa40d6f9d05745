package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

func (a *app) rulesCommand() *cobra.Command {
	return group("rules", "List and edit the rules kept in Redis",
		a.rulesList(), a.rulesGet(), a.rulesPut(), a.rulesDelete(), a.rulesImport(), a.rulesExport())
}

func origin(entry store.Entry) string {
	if entry.Fixed {
		return "config file"
	}
	return entry.Revision
}

func (a *app) rulesList() *cobra.Command {
	var q store.Query
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the rules of the config file and the store",
		Example: "  seqlease rules list --prefix ERP. --reset day --width-below 6",
		Args:    cobra.NoArgs,
		RunE: a.withStore(func(cmd *cobra.Command, _ []string, _ *config.Config, s *store.Store) error {
			if err := q.Reset.UnmarshalText([]byte(q.Reset)); err != nil {
				return usage("--reset: %w", err)
			}
			page, err := s.List(cmd.Context(), q)
			if err != nil {
				return err
			}
			rows := [][]string{{"ID", "REVISION", "RESET", "PATTERN"}}
			for _, entry := range page.Entries {
				if entry.Err != nil {
					rows = append(rows, []string{entry.ID, origin(entry), "BROKEN", entry.Err.Error()})
					continue
				}
				spec := entry.Rule.Effective()
				rows = append(rows, []string{entry.ID, origin(entry), string(spec.Reset), spec.Pattern})
			}
			if page.Next != "" && !a.json {
				defer fmt.Fprintf(a.stderr, "%d rules match; go on with --after %q\n", page.Total, page.Next)
			}
			return report(a, page, rows)
		}),
	}
	flags := cmd.Flags()
	flags.StringVar(&q.Prefix, "prefix", "", "only ids that start with `TEXT`")
	flags.StringVar(&q.Key, "key", "", "only rules that count on `KEY`")
	flags.StringVar((*string)(&q.Reset), "reset", "", "only rules with this reset")
	flags.Var(decimal[int]{&q.WidthAbove}, "width-above", "only serials of more than `N` digits")
	flags.Var(decimal[int]{&q.WidthBelow}, "width-below", "only serials of fewer than `N` digits")
	flags.Var(decimal[int]{&q.Limit}, "limit", "at most `N` rules (default all)")
	flags.StringVar(&q.After, "after", "", "start after this `ID`")
	return a.offerJSON(cmd)
}

func (a *app) rulesGet() *cobra.Command {
	return a.offerJSON(&cobra.Command{
		Use:     "get RULE",
		Short:   "Show one rule and its revision",
		Example: "  seqlease rules get order --json",
		Args:    cobra.ExactArgs(1),
		RunE: a.withStore(func(cmd *cobra.Command, args []string, _ *config.Config, s *store.Store) error {
			entry, err := s.Get(cmd.Context(), args[0])
			if err = errors.Join(err, entry.Err); err != nil {
				return err
			}
			return a.showEntry(entry)
		}),
	})
}

func (a *app) showEntry(entry store.Entry) error {
	if a.json {
		return report(a, entry, nil)
	}
	fmt.Fprintln(a.stdout, "# revision:", origin(entry))
	return config.WriteRules(a.stdout, map[string]rules.Spec{entry.ID: entry.Rule.Spec()})
}

func (a *app) rulesDelete() *cobra.Command {
	var options store.DeleteOptions
	cmd := &cobra.Command{
		Use:     "delete RULE",
		Short:   "Delete a stored rule; its counters stay",
		Example: "  seqlease rules delete order",
		Args:    cobra.ExactArgs(1),
		RunE: a.withStore(func(cmd *cobra.Command, args []string, _ *config.Config, s *store.Store) error {
			if err := s.Delete(cmd.Context(), args[0], options); err != nil {
				return err
			}
			return report(a, map[string]string{"deleted": args[0]}, [][]string{{"deleted", args[0]}})
		}),
	}
	cmd.Flags().StringVar(&options.Revision, "revision", "", "only if the rule is at this revision")
	cmd.Flags().BoolVar(&options.Forget, "forget", false, "also let later rules print its numbers again")
	return a.offerJSON(cmd)
}

func (a *app) rulesImport() *cobra.Command {
	return a.offerJSON(&cobra.Command{
		Use:     "import FILE",
		Short:   "Store all the rules of a YAML or JSON file, or none",
		Example: "  seqlease rules import rules.yaml",
		Args:    cobra.ExactArgs(1),
		RunE: a.withStore(func(cmd *cobra.Command, args []string, _ *config.Config, s *store.Store) error {
			specs, err := config.LoadRules(args[0])
			if err != nil {
				return usageError{err}
			}
			if err := s.Import(cmd.Context(), specs); err != nil {
				return fmt.Errorf("%s: %w", args[0], err)
			}
			return report(a, map[string]int{"imported": len(specs)}, [][]string{{"imported", fmt.Sprint(len(specs))}})
		}),
	})
}

func (a *app) rulesExport() *cobra.Command {
	return a.offerJSON(&cobra.Command{
		Use:     "export",
		Short:   "Print the stored rules as a file that import reads",
		Example: "  seqlease rules export > rules.yaml",
		Args:    cobra.NoArgs,
		RunE: a.withStore(func(cmd *cobra.Command, _ []string, _ *config.Config, s *store.Store) error {
			page, err := s.List(cmd.Context(), store.Query{StoredOnly: true})
			if err != nil {
				return err
			}
			specs := map[string]rules.Spec{}
			for _, entry := range page.Entries {
				if entry.Err != nil {
					fmt.Fprintln(a.stderr, "left out:", entry.Err)
				} else {
					specs[entry.ID] = entry.Rule.Spec()
				}
			}
			if a.json {
				err = report(a, map[string]map[string]rules.Spec{"rules": specs}, nil)
			} else {
				err = config.WriteRules(a.stdout, specs)
			}
			if err == nil && len(specs) < page.Total {
				err = fmt.Errorf("the export lacks %d of %d rules; repair them and export again", page.Total-len(specs), page.Total)
			}
			return err
		}),
	})
}
