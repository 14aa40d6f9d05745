package main

import (
	"errors"
	"fmt"
	"maps"
	"strings"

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
  seqlease rules put order --lease-size 500
  seqlease rules put zone --pattern 'WZ-{var:site}-{serial:4}' --var-values site=SH,BJ`,
		Args: cobra.ExactArgs(1),
		RunE: a.withStore(func(cmd *cobra.Command, args []string, _ *config.Config, s *store.Store) error {
			entry, err := s.Patch(cmd.Context(), args[0], revision, func(spec *rules.Spec) error { return applyFlags(cmd.Flags(), spec) })
			if err != nil {
				return err
			}
			return a.showEntry(entry)
		}),
	}
	cmd.Flags().SortFlags = false
	cmd.Flags().AddFlagSet(specFlags(&rules.Spec{}))
	cmd.Flags().StringVar(&revision, "revision", "", "only if the rule is at this revision")
	return a.offerJSON(offerEditor(cmd))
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
		if fields.Lookup(flag.Name) == nil {
			return
		}
		texts := []string{flag.Value.String()}
		if repeated, ok := flag.Value.(*varLimit); ok {
			texts = repeated.given
		}
		for _, text := range texts {
			err = errors.Join(err, fields.Set(flag.Name, text))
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
	f.StringVar((*string)(&s.Reset), "reset", string(s.Reset), "hour, day, week, month, quarter, year or never")
	f.StringVar(&s.Zone, "zone", s.Zone, "an IANA zone")
	f.StringVar(&s.DayStart, "day-start", s.DayStart, "when the business day begins, such as 04:00")
	f.Var(yearStart{s}, "year-start", "the fiscal year's first month, such as 4, or month and day, such as 04-06")
	f.Var(decimal[int64]{&s.Start}, "start", "the first serial")
	f.Var(decimal[int64]{&s.End}, "end", "the last serial")
	f.BoolVar(&s.Scramble, "scramble", s.Scramble, "print serials in a secret order")
	f.Var(names{&s.Scope}, "scope", "variables that choose the counter and are not printed, such as tenant,region")
	f.Var(&varLimit{limits: &s.Vars, list: true}, "var-values", "the values that a variable may hold, as `name=a,b`; repeat it for more")
	f.Var(&varLimit{limits: &s.Vars}, "var-form", "a regular expression that a variable must match, as `name=form`; repeat it for more")
	f.StringVar(&s.Key, "key", s.Key, "the Redis key outright")
	f.Var(duration{&s.Retain}, "retain", "how far back a number can be dated, such as 30d")
	f.Var(decimal[int]{&s.Length}, "length", "the exact length of a number")
	f.Var(decimal[int]{&s.MaxLength}, "max-length", "the greatest length of a number")
	f.StringVar((*string)(&s.Overflow), "overflow", string(s.Overflow), "error or widen")
	f.BoolVar(&s.Ordered, "ordered", s.Ordered, "order numbers across processes, at a round trip each")
	f.BoolVar(&s.Gapless, "gapless", s.Gapless, "take each number in its document's SQL transaction")
	f.BoolVar(&s.DatesRise, "dates-rise", s.DatesRise, "refuse a date before that of the last gapless number")
	f.BoolVar(&s.AllowOverlap, "allow-overlap", s.AllowOverlap, "accept the risk of repeating another rule's or version's numbers")
	f.Var(decimal[int64]{&s.Lease.Size}, "lease-size", "a fixed lease size")
	f.Var(decimal[int64]{&s.Lease.Min}, "lease-min", "the smallest adaptive lease")
	f.Var(decimal[int64]{&s.Lease.Max}, "lease-max", "the largest adaptive lease")
	f.Var(duration{&s.Lease.Horizon}, "lease-horizon", "how much use an adaptive lease covers, such as 30s")
	f.StringVar((*string)(&s.OnLoss), "on-loss", string(s.OnLoss), "skip or refuse")
	f.Var(decimal[int64]{&s.LossSkip}, "loss-skip", "how many serials to jump after a loss")
	return f
}

// yearStart is a flag for a month, or a month and day.
type yearStart struct{ spec *rules.Spec }

func (y yearStart) Type() string { return "month" }

func (y yearStart) String() string {
	if y.spec.YearStartDay == 0 {
		return y.spec.YearStart.String()
	}
	return fmt.Sprintf("%02d-%02d", y.spec.YearStart, y.spec.YearStartDay)
}

func (y yearStart) Set(text string) error {
	y.spec.YearStartDay = 0
	return y.spec.YearStart.UnmarshalText([]byte(text))
}

// names is a flag for a list with commas between its items.
type names struct{ list *rules.Names }

func (n names) Type() string   { return "string" }
func (n names) String() string { return strings.Join(*n.list, ",") }

func (n names) Set(text string) error {
	*n.list = splitList(text)
	return nil
}

func splitList(text string) (items []string) {
	if text == "" {
		return nil
	}
	for item := range strings.SplitSeq(text, ",") {
		items = append(items, strings.TrimSpace(item))
	}
	return items
}

// varLimit is a flag that limits one variable each time it is given. With nothing after the = it lifts the limit.
type varLimit struct {
	limits *map[string]rules.VarLimit
	list   bool // it gives values, not a form
	given  []string
}

func (v *varLimit) Type() string   { return "limit" }
func (v *varLimit) String() string { return "" }

func (v *varLimit) Set(text string) error {
	name, limit, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("want the variable's name, then = and its limit, or nothing to lift it")
	}
	limits := map[string]rules.VarLimit{}
	maps.Copy(limits, *v.limits)
	switch {
	case limit == "":
		delete(limits, name)
	case v.list:
		limits[name] = rules.VarLimit{Values: splitList(limit)}
	default:
		limits[name] = rules.VarLimit{Form: limit}
	}
	*v.limits, v.given = limits, append(v.given, text)
	return nil
}
