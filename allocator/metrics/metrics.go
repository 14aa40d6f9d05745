// Package metrics exposes an allocator's [allocator.Stats], and a ledger's, to Prometheus.
//
// It reads them on each scrape, and so adds nothing to the cost of a number.
// The only label is the rule's id, never a variable's value.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/seqlease/seqlease/allocator"
)

func byRule(name, help string) *prometheus.Desc {
	return prometheus.NewDesc("seqlease_"+name, help, []string{"rule"}, nil)
}

var (
	issued     = byRule("issued_total", "Numbers given to callers.")
	leases     = byRule("leases_total", "Ranges leased.")
	leaseTime  = byRule("lease_duration_seconds", "Time that a successful lease took.")
	leaseFails = byRule("errors_total", "Leases that failed.")
	waits      = byRule("waits_total", "Calls that had to wait for a lease.")
	waitTime   = byRule("wait_seconds_total", "Time that calls spent waiting for a lease.")
	stock      = byRule("stock", "Serials in memory for periods that have not ended.")
	wasted     = byRule("wasted_total", "Leased serials that were dropped unused.")
	handedBack = byRule("handed_back_total", "Leased serials that were handed back unused.")
	passed     = byRule("passed_total", "Serials that leases passed over, for any reason.")
	capacity   = byRule("capacity_used_ratio", "Share of capacity used by the fullest current counter, as of its last lease.")
	losses     = byRule("losses_total", "Signs that Redis lost part of a counter.")
	skipped    = byRule("skipped_total", "Serials jumped after a sign of loss.")
	stopped    = byRule("stopped_counters", "Counters whose last lease was refused because Redis may have lost some.")
	keys       = prometheus.NewDesc("seqlease_keys", "Counters that have a buffer in memory.", nil, nil)
)

type collector struct{ allocator *allocator.Allocator }

// NewCollector returns a collector to register with Prometheus.
func NewCollector(a *allocator.Allocator) prometheus.Collector { return collector{a} }

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{issued, leases, leaseTime, leaseFails, waits, waitTime, stock, wasted, handedBack, passed, capacity, losses, skipped, stopped, keys} {
		out <- desc
	}
}

// Collect cannot panic: a rule's id is valid UTF-8, and so a valid label.
func (c collector) Collect(out chan<- prometheus.Metric) {
	stats := c.allocator.Stats()
	out <- prometheus.MustNewConstMetric(keys, prometheus.GaugeValue, float64(stats.Keys))
	for id, u := range stats.Rules {
		for desc, count := range map[*prometheus.Desc]int64{
			issued: u.Issued, leases: u.Leases, leaseFails: u.Errors, waits: u.Waits,
			wasted: u.Wasted, handedBack: u.HandedBack, passed: u.Passed, losses: u.Losses, skipped: u.Skipped,
		} {
			out <- prometheus.MustNewConstMetric(desc, prometheus.CounterValue, float64(count), id)
		}
		out <- prometheus.MustNewConstMetric(waitTime, prometheus.CounterValue, u.WaitTime.Seconds(), id)
		out <- prometheus.MustNewConstMetric(stock, prometheus.GaugeValue, float64(u.Stock), id)
		out <- prometheus.MustNewConstMetric(capacity, prometheus.GaugeValue, u.CapacityUsed, id)
		out <- prometheus.MustNewConstMetric(stopped, prometheus.GaugeValue, float64(u.Stopped), id)
		out <- histogram(leaseTime, u.Leases, u.LeaseTime, u.LeasesWithin, id)
	}
}

// histogram takes, for each bound, how many of count took no longer.
func histogram(desc *prometheus.Desc, count int64, total time.Duration, within map[time.Duration]int64, labels ...string) prometheus.Metric {
	buckets := make(map[float64]uint64, len(within))
	for bound, n := range within {
		buckets[bound.Seconds()] = uint64(n)
	}
	return prometheus.MustNewConstHistogram(desc, uint64(count), total.Seconds(), buckets, labels...)
}
