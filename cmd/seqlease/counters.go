package main

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

func (a *app) countersCommand() *cobra.Command {
	return group("counters", "Read and advance the counters in Redis", a.countersList(), a.countersShow(), a.countersAdvance())
}

// counterView is a counter as the commands print it.
type counterView struct {
	leaser.Counter
	Used  *float64 `json:"used,omitempty"` // nil until a rule has leased
	Error string   `json:"error,omitempty"`
}

func viewOf(c leaser.Counter) counterView {
	view := counterView{Counter: c}
	if c.Limit > 0 {
		view.Used = new(min(float64(c.Value)/float64(c.Limit), 1))
	}
	return view
}

func (v counterView) used() string {
	if v.Used == nil {
		return "unknown"
	}
	return fmt.Sprintf("%.1f%%", 100**v.Used)
}

func (v counterView) state() string {
	switch {
	case v.Refused != "":
		return "refused: " + v.Refused
	case v.Sign != "":
		return "in doubt: " + v.Sign
	}
	return "ok"
}

func (a *app) showCounter(c leaser.Counter) error {
	v := viewOf(c)
	return report(a, v, [][]string{
		{"key", v.Key}, {"value", fmt.Sprint(v.Value)}, {"highest leased", fmt.Sprint(v.Top)},
		{"used", v.used()}, {"expires", timeOrNever(v.ExpireAt)}, {"state", v.state()},
	})
}

func (a *app) countersList() *cobra.Command {
	return a.offerJSON(&cobra.Command{
		Use:     "list [PREFIX]",
		Short:   "List the counters, or those whose keys start with PREFIX",
		Example: "  seqlease counters list seqlease:n:SO",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withLeaser(func(cmd *cobra.Command, args []string, cfg *config.Config, l *leaser.Redis) error {
			prefix := strings.Join(args, "")
			keys, err := l.Keys(cmd.Context(), cmp.Or(prefix, cfg.Redis.KeyPrefix, rules.DefaultKeyPrefix))
			if err != nil {
				return err
			}
			views, rows := []counterView{}, [][]string{{"KEY", "VALUE", "USED", "EXPIRES", "STATE"}}
			for _, key := range keys {
				if !strings.HasPrefix(key, prefix) {
					continue
				}
				switch c, err := l.Counter(cmd.Context(), key); {
				case errors.Is(err, leaser.ErrNoCounter): // it expired meanwhile
				case errors.Is(err, leaser.ErrBadCounter):
					views = append(views, counterView{Counter: leaser.Counter{Key: key}, Error: err.Error()})
					rows = append(rows, []string{key, "-", "-", "-", err.Error()})
				case err != nil:
					return err
				default:
					v := viewOf(c)
					views, rows = append(views, v), append(rows, []string{key, fmt.Sprint(v.Value), v.used(), timeOrNever(v.ExpireAt), v.state()})
				}
			}
			return report(a, views, rows)
		}),
	})
}

func (a *app) countersShow() *cobra.Command {
	return a.offerJSON(&cobra.Command{
		Use:     "show KEY",
		Short:   "Show one counter and its guard",
		Example: "  seqlease counters show seqlease:n:SO20261225",
		Args:    cobra.ExactArgs(1),
		RunE: a.withLeaser(func(cmd *cobra.Command, args []string, _ *config.Config, l *leaser.Redis) error {
			c, err := l.Counter(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			return a.showCounter(c)
		}),
	})
}

func (a *app) countersAdvance() *cobra.Command {
	var to int64
	cmd := &cobra.Command{
		Use:   "advance KEY --to N",
		Short: "Raise a counter so that its next lease starts above N, and let a refused one run again",
		Long: `Raise a counter so that its next lease starts above N, and let a refused one run again.
It never lowers a counter. Running processes still serve the stock they hold.
"seqlease preview RULE" shows a rule's key.`,
		Example: "  seqlease counters advance seqlease:n:SO20261225 --to 5000",
		Args:    cobra.ExactArgs(1),
		RunE: a.withLeaser(func(cmd *cobra.Command, args []string, _ *config.Config, l *leaser.Redis) error {
			ctx, key := cmd.Context(), args[0]
			_, before := l.Counter(ctx, key)
			if err := l.Advance(ctx, key, to); err != nil {
				return err
			}
			if errors.Is(before, leaser.ErrNoCounter) {
				fmt.Fprintf(a.stderr, "%q is a new key; check with seqlease preview that your rule counts on it\n", key)
			}
			c, err := l.Counter(ctx, key)
			if err != nil {
				return err
			}
			return a.showCounter(c)
		}),
	}
	cmd.Flags().Var(decimal[int64]{&to}, "to", "the highest serial that is already taken")
	cobra.CheckErr(cmd.MarkFlagRequired("to"))
	return a.offerJSON(cmd)
}
