package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/spf13/cobra"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/allocator/httpapi"
	"github.com/seqlease/seqlease/allocator/metrics"
	"github.com/seqlease/seqlease/rules"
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
	var listen string
	var embedded, noAuth bool
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve numbers, rules and metrics over HTTP",
		Long: `Serve numbers, rules and metrics over HTTP. SIGTERM drains requests and hands stock back.

SEQLEASE_TOKEN is the bearer token to draw and read; it is required beyond loopback.
SEQLEASE_ADMIN_TOKEN is the one to edit rules; without it, edits are off.`,
		Example: `  seqlease serve --embedded
  curl -X POST http://127.0.0.1:8080/v1/rules/order/next`,
		Args: cobra.NoArgs,
		RunE: a.withConfig(func(cmd *cobra.Command, _ []string, cfg *config.Config) error {
			options := httpapi.Options{
				Token: strings.TrimSpace(os.Getenv("SEQLEASE_TOKEN")), AdminToken: strings.TrimSpace(os.Getenv("SEQLEASE_ADMIN_TOKEN")),
			}
			addr, err := net.ResolveTCPAddr("tcp", listen)
			if err != nil {
				return usage("--listen: %w; write it as 127.0.0.1:8080", err)
			}
			if !addr.IP.IsLoopback() && options.Token == "" && !noAuth {
				return usage("--listen %q is beyond loopback, so anyone could draw; set SEQLEASE_TOKEN, or pass --no-auth", listen)
			}
			if embedded {
				stop, err := a.useEmbeddedRedis(cfg)
				if err != nil {
					return err
				}
				defer stop()
			}
			return a.serve(cmd.Context(), cfg, addr, options)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "127.0.0.1:8080", "the `ADDRESS` to listen on")
	cmd.Flags().BoolVar(&embedded, "embedded", false, "try it with no Redis; counters are not kept, so numbers repeat after a restart")
	cmd.Flags().BoolVar(&noAuth, "no-auth", false, "listen beyond loopback though SEQLEASE_TOKEN is not set")
	return cmd
}

func (a *app) useEmbeddedRedis(cfg *config.Config) (stop func(), err error) {
	if a.redisURL != "" {
		return nil, usage("--embedded cannot stand with --redis; keep one")
	}
	server, err := miniredis.Run()
	if err != nil {
		return nil, err
	}
	cfg.Redis = config.Redis{URL: "redis://" + server.Addr(), KeyPrefix: cfg.Redis.KeyPrefix}
	if len(cfg.Rules) == 0 {
		cfg.Rules = map[string]rules.Spec{"order": {Pattern: "SO{date:yyyyMMdd}{serial:6}"}}
	}
	a.logger.Warn("using an embedded store: its counters are not kept, so numbers repeat after a restart")
	return server.Close, nil
}

func (a *app) serve(ctx context.Context, cfg *config.Config, addr *net.TCPAddr, options httpapi.Options) error {
	numbers, err := cfg.Open(ctx)
	if err != nil {
		return err
	}
	defer func() {
		if err := numbers.Close(context.WithoutCancel(ctx)); err != nil {
			a.logger.Warn("closing", "error", err)
		}
	}()
	if options.Store, err = cfg.NewStore(); err != nil {
		return err
	}
	defer options.Store.Close()
	registry := prometheus.NewRegistry()
	registry.MustRegister(metrics.NewCollector(numbers), collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	options.Metrics = promhttp.HandlerFor(registry, promhttp.HandlerOpts{})

	listener, err := net.ListenTCP("tcp", addr)
	if err != nil {
		return fmt.Errorf("%w; choose another address with --listen", err)
	}
	server := &http.Server{
		Handler:     httpapi.New(numbers, options),
		ReadTimeout: readTimeout, WriteTimeout: writeTimeout + time.Duration(cfg.MaxWait), IdleTimeout: idleTimeout, MaxHeaderBytes: maxHeaderBytes,
		ErrorLog: slog.NewLogLogger(a.logger.Handler(), slog.LevelWarn),
	}
	a.logger.Info("listening", "url", "http://"+listener.Addr().String(), "token_required", options.Token != "", "edits", options.AdminToken != "")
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
