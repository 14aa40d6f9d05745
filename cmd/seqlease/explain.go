package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/explain"
)

func (a *app) explainCommand() *cobra.Command {
	var options explain.Options
	var scope []string
	cmd := &cobra.Command{
		Use:   "explain NUMBER",
		Short: "Show a number's rule, parts and counter, and who leased it when",
		Long: `Show a number's rule, parts and counter, and who leased it when.
It finds the rule by itself, among those in force and their earlier versions, and
forgives letter case and spaces. With no ledger it says what the counter shows.
With a SQL ledger it also gives a gapless number's ref, and any void.`,
		Example: `  seqlease explain SO20150520000124
  seqlease explain INV-0042 --rule invoice --var tenant=acme --json`,
		Args: cobra.ExactArgs(1),
		RunE: a.withSystem(func(cmd *cobra.Command, args []string, sys *config.System) (err error) {
			if options.Scope, err = parseVars(scope); err != nil {
				return err
			}
			explainer := explain.Explainer{Store: sys.Store, Counters: sys.Redis, Ledger: sys.Ledger}
			x, err := explainer.Explain(cmd.Context(), args[0], options)
			if err != nil {
				return err
			}
			return report(a, x, explanationRows(x))
		}),
	}
	cmd.Flags().StringVar(&options.Rule, "rule", "", "try only the rule with this `ID`")
	cmd.Flags().StringArrayVar(&scope, "var", nil, "a variable of the rule's scope, as `name=value`; repeat it for more")
	return a.offerJSON(cmd)
}

func explanationRows(x explain.Explanation) (rows [][]string) {
	add := func(label, text string) {
		if text != "" {
			rows = append(rows, []string{label, text})
		}
	}
	add("number", x.Number)
	add("rule", x.Rule)
	if x.Earlier {
		add("earlier pattern", x.Pattern)
	} else {
		add("pattern", x.Pattern)
	}
	add("also printed by", strings.Join(x.OtherRules, ", "))
	add("date", x.Parts.Date)
	for _, name := range slices.Sorted(maps.Keys(x.Parts.Vars)) {
		add("var "+name, x.Parts.Vars[name])
	}
	if x.Parts.Serial != 0 {
		add("serial", fmt.Sprint(x.Parts.Serial))
	}
	add("random", x.Parts.Random)
	add("counter key", x.Key)
	if x.Issue != nil {
		add("ref", x.Issue.Ref)
	}
	if x.Void != nil {
		add("void reason", x.Void.Reason)
	}
	add("status", strings.ReplaceAll(string(x.Status), "_", " "))
	add("detail", x.Detail)
	return rows
}
