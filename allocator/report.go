package allocator

import (
	"log/slog"
	"time"

	"github.com/seqlease/seqlease/leaser"
)

const (
	// fullShare is the share of a counter's capacity at which a warning is logged.
	fullShare = 0.8
	// failureLogGap keeps an outage from logging once for every key and retry.
	failureLogGap = 5 * time.Second
)

func (b *buffer) logger() *slog.Logger {
	return b.series.allocator.options.Logger.With("rule", b.series.id, "key", b.counter.Key)
}

func (b *buffer) reportLoss(loss *leaser.Loss, refused bool) {
	b.series.tally.losses.Add(1)
	b.series.tally.skipped.Add(loss.Skipped)
	logger := b.logger().With("sign", loss.Sign, "counter", loss.Counter, "evidence", loss.Evidence)
	if refused {
		logger.Error("Redis may have lost leases; the counter is stopped until it is advanced")
	} else {
		logger.Warn("Redis may have lost leases; skipped ahead", "skipped", loss.Skipped)
	}
}

func (b *buffer) reportFilling(taken int64) {
	b.logger().Warn("the counter has passed 80% of its capacity; widen the serial", "counter", taken, "limit", b.terms.limit)
}

// reportFailure logs only what no caller was told.
func (b *buffer) reportFailure(err error, told bool, now time.Time) {
	tally := &b.series.tally
	tally.errors.Add(1)
	last := tally.failureLoggedAt.Load()
	if !told && now.Sub(time.Unix(0, last)).Abs() >= failureLogGap && tally.failureLoggedAt.CompareAndSwap(last, now.UnixNano()) {
		b.logger().Warn("a lease failed; serving from stock and retrying", "error", err)
	}
}
