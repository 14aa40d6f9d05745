package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/console"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/allocator/metrics"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

// These bound what a slow or silent client can hold, and how long SIGTERM waits for it.
const (
	readTimeout    = 10 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 60 * time.Second
	drainTimeout   = 15 * time.Second
	maxHeaderBytes = 16 << 10
)

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve numbers, rules, metrics and the console over HTTP",
		Long: `Serve numbers, rules, metrics and the console over HTTP. SIGTERM drains requests and hands stock back.

SEQLEASE_TOKEN is the bearer token to draw and read; it is required beyond loopback.
SEQLEASE_READ_TOKEN is one that only reads, for Prometheus or a support desk.
SEQLEASE_ADMIN_TOKEN is the one to edit, advance, recover and void; without it, those are off.
Add _FILE to a name to give a file, which is read again every 2 seconds and may hold two tokens, one a line.`,
		Example: `  seqlease serve --embedded
  curl -X POST http://127.0.0.1:8080/v1/rules/order/next`,
		Args: cobra.NoArgs,
		RunE: a.withConfig(func(cmd *cobra.Command, _ []string, cfg *config.Config) error {
			return a.serve(cmd.Context(), cfg, f)
		}),
	}
	f.register(cmd.Flags())
	return cmd
}

func (a *app) serve(ctx context.Context, cfg *config.Config, f serveFlags) error {
	addr, err := net.ResolveTCPAddr("tcp", f.listen)
	if err != nil {
		return usage("--listen: %w; write it as 127.0.0.1:8080", err)
	}
	keys, err := newKeyring()
	if err != nil {
		return usageError{err}
	}
	options, err := f.options(addr, keys)
	if err != nil {
		return err
	}
	cfg.OnEvent = options.Events.Record
	withSamples := f.embedded && len(cfg.Rules) == 0
	if f.embedded {
		stop, err := a.useEmbeddedStores(ctx, cfg)
		if err != nil {
			return err
		}
		defer stop()
	}
	sys, err := a.assembleEvenIfStopped(ctx, cfg)
	if err != nil {
		return err
	}
	defer a.close(ctx, sys)
	if withSamples {
		removeToken, err := a.addSamples(ctx, sys, keys)
		if err != nil {
			return err
		}
		defer removeToken()
	}

	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	a.logger.Info("listening", "url", "http://"+listener.Addr().String(), "token_required", keys.required(), "edits", keys.tokens().Admin != nil)
	ctx, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	go keys.follow(ctx, a.logger)
	options.System, options.Metrics = sys, a.metricsHandler(ctx, sys)
	server := &http.Server{
		Handler:     console.New(httpapi.New(sys.Allocator, options)),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout + time.Duration(cfg.MaxWait), IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(a.logger.Handler(), slog.LevelWarn),
	}
	return a.serveUntilDone(ctx, limitConnections(server, listener, f.maxConnections), server)
}

// assembleEvenIfStopped lets the service start before init or recover: its console is one way to recover.
func (a *app) assembleEvenIfStopped(ctx context.Context, cfg *config.Config) (*config.System, error) {
	sys, err := cfg.Assemble(ctx)
	if errors.Is(err, leaser.ErrCounterLost) || errors.Is(err, ledger.ErrNotInitialized) {
		a.logger.Warn("starting, but not ready; no restart is needed once this is mended", "error", err)
		return cfg.NewSystem()
	}
	return sys, err
}

func (a *app) metricsHandler(ctx context.Context, sys *config.System) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(sys.Allocator), metrics.WatchForStop(ctx, sys.Leaser, a.logger))
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	if l, ok := sys.Leaser.(*ledger.Leaser); ok {
		registry.MustRegister(metrics.NewLedgerCollector(l))
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

func (a *app) serveUntilDone(ctx context.Context, listener net.Listener, server *http.Server) error {
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	a.logger.Info("draining")
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	if errors.Is(server.Shutdown(draining), context.DeadlineExceeded) {
		return server.Close()
	}
	return nil
}
