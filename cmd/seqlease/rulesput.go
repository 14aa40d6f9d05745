package main

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
	"github.com/seqlease/seqlease/rules/store"
)

func (a *app) rulesPut() *cobra.Command {
	var revision string
	cmd := &cobra.Command{
		Use:   "put RULE",
		Short: "Create a stored rule, or change some of its fields",
		Long: `Create a stored rule, or change the given fields of one and keep the rest.
An empty or zero value clears a field. An edit that could repeat a number is refused.`,
		Example: `  seqlease rules put order --pattern 'SO{date:yyyyMMdd}{serial:6}' --zone Asia/Shanghai
  seqlease rules put order --lease-size 500`,
		Args: cobra.ExactArgs(1),
		RunE: a.withStore(func(cmd *cobra.Command, args []string, _ *config.Config, s *store.Store) error {
			ctx, id := cmd.Context(), args[0]
			current, err := s.Get(ctx, id)
			if err != nil && !errors.Is(err, rules.ErrUnknownRule) {
				return err
			}
			if current.Fixed {
				return fmt.Errorf("%w: rule %q is in the config file; edit it there, or move it with rules import", store.ErrConflict, id)
			}
			var spec rules.Spec
			if current.Rule != nil {
				spec = current.Rule.Spec()
			}
			if err := applyFlags(cmd.Flags(), &spec); err != nil {
				return err
			}
			var entry store.Entry
			if expected := cmp.Or(revision, current.Revision); expected != "" {
				entry, err = s.Update(ctx, id, spec, expected)
			} else {
				entry, err = s.Create(ctx, id, spec)
			}
			if err != nil {
				return err
			}
			return a.showEntry(entry)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(specFlags(&rules.Spec{}))
	cmd.Flags().StringVar(&revision, "revision", "", "only if the rule is at this revision")
	return a.offerJSON(cmd)
}

// applyFlags sets the fields of spec whose flags were given.
func applyFlags(given *pflag.FlagSet, spec *rules.Spec) (err error) {
	// A lease is fixed or adaptive, so a flag of one kind clears the other.
	if given.Changed("lease-size") {
		spec.Lease = rules.Lease{}
	} else if given.Changed("lease-min") || given.Changed("lease-max") || given.Changed("lease-horizon") {
		spec.Lease.Size = 0
	}
	fields := specFlags(spec)
	given.Visit(func(flag *pflag.Flag) {
		if fields.Lookup(flag.Name) != nil {
			err = errors.Join(err, fields.Set(flag.Name, flag.Value.String()))
		}
	})
	return err
}

// specFlags returns a flag for each field, bound to spec and leaving it as it is.
func specFlags(s *rules.Spec) *pflag.FlagSet {
	f := pflag.NewFlagSet("rule", pflag.ContinueOnError)
	f.SortFlags = false
	f.StringVar(&s.Pattern, "pattern", s.Pattern, "the layout, such as SO{date:yyyyMMdd}{serial:6}")
	f.StringVar(&s.Name, "name", s.Name, "a display name")
	f.StringVar((*string)(&s.Reset), "reset", string(s.Reset), "hour, day, week, month, year or never")
	f.StringVar(&s.Zone, "zone", s.Zone, "an IANA zone")
	f.StringVar(&s.DayStart, "day-start", s.DayStart, "when the business day begins, such as 04:00")
	f.Var(decimal[int]{&s.YearStart}, "year-start", "the first month of the fiscal year")
	f.Var(decimal[int64]{&s.Start}, "start", "the first serial")
	f.StringVar(&s.Key, "key", s.Key, "the Redis key outright")
	f.Var(duration{&s.Retain}, "retain", "how far back a number can be dated, such as 30d")
	f.Var(decimal[int]{&s.Length}, "length", "the exact length of a number")
	f.Var(decimal[int]{&s.MaxLength}, "max-length", "the greatest length of a number")
	f.StringVar((*string)(&s.Overflow), "overflow", string(s.Overflow), "error or widen")
	f.BoolVar(&s.Ordered, "ordered", s.Ordered, "order numbers across processes, at a round trip each")
	f.BoolVar(&s.AllowOverlap, "allow-overlap", s.AllowOverlap, "accept the risk of repeating another rule's or version's numbers")
	f.Var(decimal[int64]{&s.Lease.Size}, "lease-size", "a fixed lease size")
	f.Var(decimal[int64]{&s.Lease.Min}, "lease-min", "the smallest adaptive lease")
	f.Var(decimal[int64]{&s.Lease.Max}, "lease-max", "the largest adaptive lease")
	f.Var(duration{&s.Lease.Horizon}, "lease-horizon", "how much use an adaptive lease covers, such as 30s")
	f.StringVar((*string)(&s.OnLoss), "on-loss", string(s.OnLoss), "skip or refuse")
	f.Var(decimal[int64]{&s.LossSkip}, "loss-skip", "how many serials to jump after a loss")
	return f
}
