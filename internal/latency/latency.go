// Package latency gives percentiles of many durations, in fixed memory.
package latency

import (
	"math"
	"math/bits"
	"time"
)

// Each doubling of a duration is split into 2^precision buckets, so a percentile is within 1%.
const precision = 7

// Histogram counts durations. The zero value is empty. It is not safe for concurrent use.
type Histogram struct {
	buckets [(64 - precision) << precision]int64
	count   int64
}

// Add counts d, which is not negative.
func (h *Histogram) Add(d time.Duration) {
	shift := max(bits.Len64(uint64(d))-precision-1, 0)
	h.buckets[shift<<precision+int(d>>shift)]++
	h.count++
}

// Merge adds the counts of other.
func (h *Histogram) Merge(other *Histogram) {
	for i, count := range &other.buckets {
		h.buckets[i] += count
	}
	h.count += other.count
}

// Count returns how many durations were added.
func (h *Histogram) Count() int64 { return h.count }

// Percentile returns the duration that so many in a hundred do not exceed.
func (h *Histogram) Percentile(percent float64) time.Duration {
	left := int64(math.Ceil(float64(h.count) * percent / 100))
	for i, count := range &h.buckets {
		if left -= count; left <= 0 {
			shift := max(i>>precision-1, 0)
			return time.Duration(i-shift<<precision+1)<<shift - 1
		}
	}
	return math.MaxInt64
}
