package main

import (
	"bufio"
	"context"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
)

func (a *app) nextCommand() *cobra.Command {
	var c choice
	count := 1
	cmd := &cobra.Command{
		Use:   "next RULE",
		Short: "Issue numbers and print them, one a line",
		Example: `  seqlease next order
  seqlease next zone -n 3 --var site=SH
  seqlease next invoice --at 2026-03-31
  seqlease next --pattern 'SO{date:yyyyMMdd}{serial:6}'`,
		RunE: a.withConfig(func(cmd *cobra.Command, args []string, cfg *config.Config) error {
			batch, err := takeOnce(cmd, args, cfg, &c, count)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(a.stdout)
			for n := range batch.All() {
				if _, err := out.Write(append(n.AppendTo(out.AvailableBuffer()), '\n')); err != nil {
					return err
				}
			}
			return out.Flush()
		}),
	}
	cmd.Flags().VarP(decimal[int]{&count}, "count", "n", "how many numbers, up to 10 million")
	c.offerRule(a, cmd)
	c.offerBinding(cmd)
	return cmd
}

func takeOnce(cmd *cobra.Command, args []string, cfg *config.Config, c *choice, count int) (rules.Batch, error) {
	ctx := cmd.Context()
	rule, err := c.rule(ctx, cfg, args)
	if err != nil {
		return rules.Batch{}, err
	}
	at, vars, err := c.bind(cmd, rule)
	if err != nil {
		return rules.Batch{}, err
	}
	if rule.ID() == patternID {
		if err := checkAgainstKnownRules(ctx, cfg, rule); err != nil {
			return rules.Batch{}, err
		}
	}
	// An ordered rule leases exactly what is asked for, so runs side by side leave no gaps.
	spec := rule.Spec()
	spec.Ordered = true
	cfg.Rules = map[string]rules.Spec{rule.ID(): spec}
	numbers, err := cfg.Open(ctx)
	if err != nil {
		return rules.Batch{}, err
	}
	defer numbers.Close(ctx) // with no stock, there is nothing to hand back
	seq, err := numbers.Sequence(ctx, rule.ID(), vars...)
	if err != nil {
		return rules.Batch{}, err
	}
	return seq.TakeNAt(ctx, count, at)
}

// checkAgainstKnownRules keeps a typed pattern from printing a named rule's numbers off another counter.
func checkAgainstKnownRules(ctx context.Context, cfg *config.Config, rule *rules.Rule) error {
	s, err := cfg.NewStore()
	if err != nil {
		return err
	}
	defer s.Close()
	return s.Check(ctx, map[string]rules.Spec{rule.ID(): rule.Spec()})
}
