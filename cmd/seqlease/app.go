package main

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules/store"
)

const defaultConfigPath = "seqlease.yaml"

// app holds what every command shares: the global flags and the output streams.
type app struct {
	stdout, stderr io.Writer
	logger         *slog.Logger
	configPath     string
	redisURL       string
	ledgerURL      string
	json           bool
}

func newApp(stdout, stderr io.Writer) *app {
	return &app{stdout: stdout, stderr: stderr, logger: slog.New(slog.NewTextHandler(stderr, nil))}
}

type runFunc func(cmd *cobra.Command, args []string) error

type systemFunc = func(*cobra.Command, []string, *config.System) error

// withConfig, withSystem and withStore turn a command's body into a cobra RunE.

func (a *app) withConfig(body func(*cobra.Command, []string, *config.Config) error) runFunc {
	return func(cmd *cobra.Command, args []string) error {
		path := cmp.Or(a.configPath, os.Getenv("SEQLEASE_CONFIG"))
		if _, err := os.Stat(defaultConfigPath); err == nil && path == "" {
			path = defaultConfigPath
		}
		cfg, err := config.Load(path)
		if err != nil {
			return usageError{err}
		}
		if err := a.applyURLFlags(cmd, cfg); err != nil {
			return err
		}
		cfg.Logger = a.logger
		return body(cmd, args, cfg)
	}
}

// applyURLFlags refuses an empty value, as from an unset shell variable, which must not quietly mean another server.
func (a *app) applyURLFlags(cmd *cobra.Command, cfg *config.Config) error {
	for _, flag := range []struct {
		name, value, example string
		setting              *string
	}{
		{"redis", a.redisURL, "redis://127.0.0.1:6379", &cfg.Redis.URL},
		{"ledger", a.ledgerURL, "postgres://app@127.0.0.1/shop", &cfg.Ledger.URL},
	} {
		if !cmd.Flags().Changed(flag.name) {
			continue
		}
		if flag.value == "" {
			return usage("--%s is empty; give a URL such as %s", flag.name, flag.example)
		}
		*flag.setting = flag.value
		if err := cfg.Validate(); err != nil {
			return usage("--%s: %w", flag.name, err)
		}
	}
	return nil
}

func (a *app) withSystem(body systemFunc) runFunc {
	return a.withConfig(func(cmd *cobra.Command, args []string, cfg *config.Config) error {
		sys, err := cfg.NewSystem()
		if err != nil {
			return usageError{err}
		}
		defer a.close(cmd.Context(), sys)
		return body(cmd, args, sys)
	})
}

func (a *app) withStore(body func(*cobra.Command, []string, *config.Config, *store.Store) error) runFunc {
	return a.withSystem(func(cmd *cobra.Command, args []string, sys *config.System) error {
		return body(cmd, args, sys.Config, sys.Store)
	})
}

// close hands stock back even when a signal has ended ctx.
func (a *app) close(ctx context.Context, sys *config.System) {
	if err := sys.Close(context.WithoutCancel(ctx)); err != nil {
		a.logger.Warn("closing", "error", err)
	}
}
