package leasertest

import (
	"errors"
	"fmt"
	"slices"

	"github.com/seqlease/seqlease/leaser"
)

// The checks in this file pass on a leaser that lacks their interface. So they do
// on a wrapper that answers errors.ErrUnsupported because what it wraps lacks it.

func supported(err error) bool { return !errors.Is(err, errors.ErrUnsupported) }

func (c checker) health() {
	if pinger, ok := c.l.(leaser.Pinger); ok {
		if err := pinger.Ping(c.Context()); err != nil && supported(err) {
			c.Errorf("Ping: %v", err)
		}
	}
	if prober, ok := c.l.(leaser.Prober); ok {
		if err := prober.Probe(c.Context()); err != nil && supported(err) {
			c.Errorf("Probe: %v", err)
		}
	}
}

func (c checker) batches() {
	var tails []leaser.Tail
	var want []bool
	for i := range 12 {
		key, latest := fmt.Sprint("batch", i), i%3 != 0
		c.grants(leaser.Request{Key: key, Count: 10}, span(1, 10))
		if !latest {
			c.grants(leaser.Request{Key: key, Count: 10}, span(11, 20))
		}
		tails, want = append(tails, leaser.Tail{Key: keyPrefix + key, Range: span(4, 10)}), append(want, latest)
	}
	if taken, err := leaser.HandBackAll(c.Context(), c.l, tails); err != nil || !slices.Equal(taken, want) {
		c.Fatalf("HandBackAll = %v, %v; want %v", taken, err, want)
	}
	c.grants(leaser.Request{Key: "batch0", Count: 1}, span(21, 21))
	c.grants(leaser.Request{Key: "batch1", Count: 1}, span(4, 4))
}

func (c checker) inspection() {
	inspector, ok := c.l.(leaser.Inspector)
	if !ok {
		return
	}
	const key = "inspected"
	_, err := inspector.Counter(c.Context(), keyPrefix+key)
	if !supported(err) {
		return
	}
	if !errors.Is(err, leaser.ErrNoCounter) {
		c.Fatalf("Counter of a new key: %v; want ErrNoCounter", err)
	}
	c.grants(leaser.Request{Key: key, Count: 10, Start: 81, Limit: 100}, span(81, 90))
	if got, err := inspector.Counter(c.Context(), keyPrefix+key); err != nil || got.Value != 90 || got.Top != 90 || got.Start != 81 || got.Limit != 100 {
		c.Fatalf("Counter = %+v, %v; want it at 90, of 81 to 100", got, err)
	}
}
