package main

import (
	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
)

func (a *app) initCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "init",
		Short:   "Prepare Redis, and the ledger if there is one",
		Example: "  seqlease init",
		Args:    cobra.NoArgs,
		RunE: a.withConfig(func(cmd *cobra.Command, _ []string, cfg *config.Config) error {
			return cfg.Init(cmd.Context(), config.InitOptions{})
		}),
	}
}
