package main

import (
	"cmp"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
)

func (a *app) previewCommand() *cobra.Command {
	var c choice
	cmd := &cobra.Command{
		Use:   "preview RULE",
		Short: "Show a rule's sample, counter key, capacity and next reset, without using a number",
		Example: `  seqlease preview order --at 2026-03-31
  seqlease preview --pattern 'WZ-{var:site}-{serial:4}' --var site=SH`,
		RunE: a.withConfig(func(cmd *cobra.Command, args []string, cfg *config.Config) error {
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

func (a *app) parseCommand() *cobra.Command {
	var c choice
	cmd := &cobra.Command{
		Use:     "parse RULE NUMBER",
		Short:   "Read a number back into its date, variables and serial, and verify its check digits",
		Example: "  seqlease parse order SO20150520000124",
		RunE: a.withConfig(func(cmd *cobra.Command, args []string, cfg *config.Config) error {
			rule, err := c.rule(cmd.Context(), cfg, args)
			if err != nil {
				return err
			}
			p, err := rule.Parse(args[len(args)-1])
			if err != nil {
				return err
			}
			var rows [][]string
			if p.Date != "" {
				rows = append(rows, []string{"date", p.Date}, []string{"not before", p.Time.Format(time.RFC3339)})
			}
			for _, name := range rule.Vars() {
				rows = append(rows, []string{"var " + name, p.Vars[name]})
			}
			if p.Serial != 0 {
				rows = append(rows, []string{"serial", fmt.Sprint(p.Serial)})
			}
			if p.Random != "" {
				rows = append(rows, []string{"random", p.Random})
			}
			return report(a, p, rows)
		}),
	}
	c.offerRule(a, cmd, "NUMBER")
	return a.offerJSON(cmd)
}
