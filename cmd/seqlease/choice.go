package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
)

// patternID is the id of the rule that --pattern makes.
const patternID = "--pattern"

// A choice is the rule, variables and moment that a command is asked about.
type choice struct {
	pattern string
	vars    []string
	at      string
}

// offerRule lets cmd take RULE or --pattern, before the given other arguments.
func (c *choice) offerRule(a *app, cmd *cobra.Command, others ...string) {
	cmd.Flags().StringVar(&c.pattern, "pattern", "", "use this `PATTERN` in place of RULE")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		if c.pattern == "" && len(args) == len(others)+1 || c.pattern != "" && len(args) == len(others) {
			return nil
		}
		if n := len(args); n > len(others) && strings.Contains(args[n-1], "=") && (n > len(others)+1 || c.pattern != "") {
			return errors.New("a variable needs its flag; write --var name=value")
		}
		return errors.New(strings.Join(append([]string{"give either RULE or --pattern"}, others...), ", then "))
	}
	cmd.ValidArgsFunction = func(cmd *cobra.Command, args []string, _ string) (ids []string, _ cobra.ShellCompDirective) {
		_ = a.withConfig(func(_ *cobra.Command, _ []string, cfg *config.Config) error {
			if len(args) == 0 {
				ids = slices.Sorted(maps.Keys(cfg.Rules))
			}
			return nil
		})(cmd, args)
		return ids, cobra.ShellCompDirectiveNoFileComp
	}
}

func (c *choice) offerBinding(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&c.vars, "var", nil, "a variable, as `name=value`; repeat it for more")
	cmd.Flags().StringVar(&c.at, "at", "", "number for this `TIME`: 2026-03-31, \"2026-03-31 15:04\" or RFC 3339 (default now)")
}

// rule is ruleIn for a command that needs nothing else of Redis, and nothing of the ledger.
func (c *choice) rule(ctx context.Context, cfg *config.Config, args []string) (*rules.Rule, error) {
	rulesOnly := *cfg
	rulesOnly.Ledger = config.Ledger{}
	sys, err := rulesOnly.NewSystem()
	if err != nil {
		return nil, err
	}
	defer sys.Close(context.WithoutCancel(ctx))
	return c.ruleIn(ctx, sys, args)
}

// ruleIn reaches Redis only for an id that the config file lacks.
func (c *choice) ruleIn(ctx context.Context, sys *config.System, args []string) (*rules.Rule, error) {
	if c.pattern != "" {
		return rules.Compile(patternID, rules.Spec{Pattern: c.pattern}, sys.Config.Defaults())
	}
	rule, err := sys.Allocator.Rule(ctx, args[0])
	return rule, notInFile(args[0], err)
}

// notInFile says why a command that seems to need no Redis has asked it.
func notInFile(id string, err error) error {
	if err != nil && exitCode(err) == exitUnavailable {
		return fmt.Errorf("rule %.128q is not in the config file, and: %w", id, err)
	}
	return err
}

func (c *choice) bind(cmd *cobra.Command, rule *rules.Rule) (at time.Time, vars []rules.Var, err error) {
	if vars, err = parseVars(c.vars); err != nil {
		return at, nil, err
	}
	if !cmd.Flags().Changed("at") {
		return time.Now(), vars, nil
	}
	at, err = rule.ParseTime(c.at)
	return at, vars, err
}

func parseVars(pairs []string) (vars []rules.Var, err error) {
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return nil, usage("--var %.64q has no value; write name=value", pair)
		}
		vars = append(vars, rules.Var{Name: name, Value: value})
	}
	return vars, nil
}
