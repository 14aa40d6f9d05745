package latency

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestPercentilesAreWithinAHundredth(t *testing.T) {
	var odd, even Histogram
	assert.Zero(t, odd.Percentile(99))
	for d := time.Microsecond; d < 10*time.Millisecond; d += 2 * time.Microsecond {
		odd.Add(d)
		even.Add(d + time.Microsecond)
	}
	odd.Merge(&even)
	assert.EqualValues(t, 10_000, odd.Count())
	for _, percent := range []float64{0.01, 1, 50, 99.99, 100} {
		assert.InEpsilon(t, percent*100, odd.Percentile(percent).Microseconds(), 0.01, percent)
	}
	for _, exact := range []time.Duration{0, 1, 127, 128, 255, math.MaxInt64} {
		var h Histogram
		h.Add(exact)
		assert.Equal(t, exact, h.Percentile(100))
	}
}
