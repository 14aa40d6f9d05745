package main

import (
	"cmp"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/doctor"
)

func (a *app) doctorCommand() *cobra.Command {
	var highWater bool
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Say which faults this set-up survives, and which setting to change",
		Long:    "Check the connection, script rights, persistence, eviction, replicas, clock, zone, ledger and rules.\nThe exit status is 1 if there is a risk.",
		Example: "  seqlease doctor --redis redis://127.0.0.1:6379",
		Args:    cobra.NoArgs,
		RunE: a.withSystem(func(cmd *cobra.Command, _ []string, sys *config.System) error {
			findings, err := doctor.Examine(cmd.Context(), sys, doctor.Options{HighWater: highWater})
			if err != nil {
				return err
			}
			var rows [][]string
			risks, server := 0, ""
			for _, f := range findings {
				if f.Server != server {
					server = f.Server
					rows = append(rows, []string{"", "", "== " + cmp.Or(server, "all servers")})
				}
				verdict := string(f.Verdict)
				if f.Verdict == doctor.Risk {
					risks, verdict = risks+1, "RISK"
				}
				if rows = append(rows, []string{verdict, f.Check, f.Detail}); f.Fix != "" {
					rows = append(rows, []string{"", "", "fix: " + f.Fix})
				}
			}
			if err := report(a, findings, rows); err != nil || risks == 0 {
				return err
			}
			return fmt.Errorf("risks found: %d", risks)
		}),
	}
	cmd.Flags().BoolVar(&highWater, "high-water", false, "judge for services that all set the HighWater hook")
	return a.offerJSON(cmd)
}
