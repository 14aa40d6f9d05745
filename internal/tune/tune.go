// Package tune finds the lease size that suits a workload, by trying several.
package tune

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"time"

	"github.com/seqlease/seqlease/internal/sizing"
	"github.com/seqlease/seqlease/rules"
)

// Tuning is the result of [Tune].
type Tuning struct {
	workload Workload
	fixed    []outcome // by rising size
	adaptive outcome
}

// Tune runs the real allocator under w, once for each of several fixed lease
// sizes and once with the adaptive default. It takes at most eight trials.
func Tune(ctx context.Context, w Workload) (t *Tuning, err error) {
	if err := w.Validate(); err != nil {
		return nil, err
	}
	if w.Rule == nil {
		if w.Rule, err = rules.Compile("tune", rules.Spec{Pattern: "SO{date:yyyyMMdd}{serial:10}"}, rules.Defaults{}); err != nil {
			return nil, err
		}
	}
	if w.Rule.SerialWidth() == 0 || w.Rule.Spec().Ordered {
		return nil, fmt.Errorf("%w %q: it is ordered or has no serial, so it holds no stock to tune", rules.ErrInvalidRule, w.Rule.ID())
	}
	t = &Tuning{workload: w}
	sizes := append(w.sweep(), 0)
	for i, size := range sizes {
		fmt.Fprintf(cmp.Or(w.Progress, io.Discard), "trial %d of %d: lease %s, for %s\n", i+1, len(sizes), label(size), w.Trial)
		o, err := runTrial(ctx, w, size)
		switch {
		case err != nil:
			return nil, err
		case size == 0:
			t.adaptive = o
		default:
			t.fixed = append(t.fixed, o)
		}
	}
	return t, nil
}

func label(fixedSize int64) string {
	if fixedSize == 0 {
		return "adaptive"
	}
	return fmt.Sprint("size ", fixedSize)
}

// toCover returns how long stock must last: the outage, and at least a few round trips.
func (w Workload) toCover() time.Duration { return max(w.Outage, 10*w.RTT, 100*time.Millisecond) }

// sizeNeeded returns the smallest round lease that lasts that long.
func (w Workload) sizeNeeded() int64 {
	exact := max(sizing.DefaultMin, w.ratePerProcess()*w.toCover().Seconds()/sizing.LeastStock)
	step := math.Pow10(int(math.Log10(exact)) - 1)
	return min(int64(math.Ceil(exact/step)*step), sizing.MaxSize)
}

// sweep returns the size needed and the powers of ten around it.
func (w Workload) sweep() []int64 {
	needed := w.sizeNeeded()
	sizes := []int64{needed}
	for size := min(int64(math.Pow10(int(math.Log10(float64(needed)))+1)), sizing.MaxSize); size >= 1 && len(sizes) < 7; size /= 10 {
		if size != needed {
			sizes = append(sizes, size)
		}
	}
	slices.Sort(sizes)
	return sizes
}

func (w Workload) secondsCovered(size float64) float64 {
	return sizing.LeastStock * size / w.ratePerProcess()
}

// callsPerSecond is measured if the trial saw enough leases, and computed from the size otherwise.
func (w Workload) callsPerSecond(o outcome) (calls float64, measured bool) {
	if o.leases >= 10*int64(w.Processes) {
		return float64(o.leases) / w.Trial.Seconds(), true
	}
	return float64(w.Rate) / o.size, false
}
