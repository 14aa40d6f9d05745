package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

func (a *app) previewCommand() *cobra.Command {
	var c choice
	cmd := &cobra.Command{
		Use:   "preview RULE",
		Short: "Show a rule's sample, counter key, capacity, next reset and warnings, without using a number",
		Example: `  seqlease preview order --at 2026-03-31
  seqlease preview --pattern 'WZ-{var:site}-{serial:4}' --var site=SH`,
		RunE: a.withConfig(func(cmd *cobra.Command, args []string, cfg *config.Config) error {
			cfg.Logger = slog.New(slog.DiscardHandler) // it would give the warnings a second time
			rule, err := c.rule(cmd.Context(), cfg, args)
			if err != nil {
				return err
			}
			at, vars, err := c.bind(cmd, rule)
			if err != nil {
				return err
			}
			p, err := rule.Preview(at, vars...)
			if err != nil {
				return err
			}
			a.printWarnings(p.Warnings)
			return report(a, p, [][]string{
				{"sample", p.Sample}, {"counter key", cmp.Or(p.Key, "none, as there is no serial")},
				{"capacity", fmt.Sprint(p.Capacity)}, {"reset", string(p.Reset)}, {"next reset", timeOrNever(p.NextReset)},
			})
		}),
	}
	c.offerRule(a, cmd)
	c.offerBinding(cmd)
	return a.offerJSON(cmd)
}

// parseReport is what parse prints with --json.
type parseReport struct {
	// Number is the clean form. It is left out if the number was read strictly and as given.
	Number string `json:"number,omitempty"`
	rules.Parsed
	// EarlierVersion is the pattern that read the number, if it is no longer in force.
	EarlierVersion string `json:"earlier_version,omitempty"`
}

func (a *app) parseCommand() *cobra.Command {
	var c choice
	var loose bool
	cmd := &cobra.Command{
		Use:   "parse RULE NUMBER",
		Short: "Read a number back into its date, variables and serial, and verify its check digits",
		Long: `Read a number back into its date, variables and serial, and verify its check digits.
If a stored rule cannot have printed it, the rule's earlier versions are tried.`,
		Example: `  seqlease parse order SO20150520000124
  seqlease parse order --loose 'so 20150520 000124'`,
		RunE: a.withConfig(func(cmd *cobra.Command, args []string, cfg *config.Config) error {
			_, scope, err := c.bind(cmd, nil)
			if err != nil {
				return err
			}
			number := args[len(args)-1]
			match, err := c.read(cmd.Context(), cfg, args, rules.ReadOptions{Loose: loose, Scope: scope})
			if err != nil {
				return err
			}
			p := parseReport{Parsed: match.Parsed}
			if loose || match.Number != number {
				p.Number = match.Number
			}
			if match.Earlier {
				p.EarlierVersion = match.Rule.Spec().Pattern
			}
			return report(a, p, p.rows(match.Rule.Vars()))
		}),
	}
	c.offerRule(a, cmd, "NUMBER")
	cmd.Flags().BoolVar(&loose, "loose", false, "accept the number as people type it, and show its clean form")
	cmd.Flags().StringArrayVar(&c.vars, "var", nil, "a variable of the rule's scope, as `name=value`; a scrambled rule needs them")
	return a.offerJSON(cmd)
}

// read reads the last of args. Only a stored rule has earlier versions, so only that needs Redis.
func (c *choice) read(ctx context.Context, cfg *config.Config, args []string, options rules.ReadOptions) (store.Match, error) {
	number := args[len(args)-1]
	if _, inFile := cfg.Rules[args[0]]; inFile || c.pattern != "" {
		rule, err := c.rule(ctx, cfg, args)
		if err != nil {
			return store.Match{}, err
		}
		reading, err := rule.Read(number, options)
		return store.Match{Reading: reading}, err
	}
	s, err := cfg.NewStore()
	if err != nil {
		return store.Match{}, err
	}
	defer s.Close()
	matches, err := s.ReadBy(ctx, args[0], number, options)
	if err == nil {
		return matches[0], nil
	}
	if exitCode(err) == exitUnavailable {
		err = fmt.Errorf("rule %.128q is not in the config file, and: %w", args[0], err)
	}
	return store.Match{}, err
}

func (p parseReport) rows(vars []string) [][]string {
	rows := [][]string{{"number", p.Number}, {"earlier version", p.EarlierVersion}}
	if p.Date != "" {
		rows = append(rows, []string{"date", p.Date}, []string{"not before", p.Time.Format(time.RFC3339)})
	}
	for _, name := range vars {
		rows = append(rows, []string{"var " + name, p.Vars[name]})
	}
	if p.Serial != 0 {
		rows = append(rows, []string{"serial", fmt.Sprint(p.Serial)})
	}
	rows = append(rows, []string{"random", p.Random})
	return slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" })
}
