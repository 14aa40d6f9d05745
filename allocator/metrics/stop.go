package metrics

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seqlease/seqlease/leaser"
)

const probeInterval = 5 * time.Second

// WatchForStop asks the leaser every five seconds, until ctx ends, whether leases have
// stopped, which a process with enough stock would not otherwise learn. It logs when
// a stop begins and ends, and returns the gauge seqlease_stopped.
func WatchForStop(ctx context.Context, l leaser.Leaser, logger *slog.Logger) prometheus.Collector {
	gauge := prometheus.NewGauge(prometheus.GaugeOpts{Name: "seqlease_stopped", Help: "1 while Redis has no register, or one that is in doubt."})
	if prober, ok := l.(leaser.Prober); ok {
		go watch(ctx, prober, logger, gauge)
	}
	return gauge
}

// watch takes no other failure for news: a Redis that is away neither begins nor ends a stop.
func watch(ctx context.Context, prober leaser.Prober, logger *slog.Logger, gauge prometheus.Gauge) {
	stopped := false
	for {
		switch err := probe(ctx, prober); {
		case errors.Is(err, leaser.ErrCounterLost) && !stopped:
			stopped = true
			gauge.Set(1)
			logger.Error("leases are stopped, so only the stock in memory can be issued", "error", err)
		case err == nil && stopped:
			stopped = false
			gauge.Set(0)
			logger.Info("leases can go on")
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(probeInterval):
		}
	}
}

func probe(ctx context.Context, prober leaser.Prober) error {
	ctx, cancel := context.WithTimeout(ctx, probeInterval)
	defer cancel()
	return prober.Probe(ctx)
}
