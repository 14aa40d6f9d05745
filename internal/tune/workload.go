package tune

import (
	"errors"
	"io"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Workload is the load to tune for. Rate, Processes and Trial are required.
type Workload struct {
	// Rate is the numbers a second over all processes: 1 to 5,000,000.
	Rate int
	// Processes is how many allocators share the counter: 1 to 1,000.
	Processes int
	// RTT delays each lease from memory: at most 1 second.
	RTT time.Duration
	// Outage is how long stock should last without Redis: at most 1 hour.
	Outage time.Duration
	// Trial is how long each lease size runs: 10 ms to 1 minute.
	Trial time.Duration
	// Rule gives the capacity and the period. Nil means ten digits a day.
	Rule *rules.Rule
	// Leaser replaces memory and RTT. The tuner leaves its keys, which start with "tune:", in it.
	Leaser leaser.Leaser
	// Progress gets a line for each trial. Nil means silence.
	Progress io.Writer
}

// Validate reports the first field that is out of range.
func (w Workload) Validate() error {
	switch {
	case w.Rate < 1 || w.Rate > 5_000_000:
		return errors.New("rate must be 1 to 5000000 numbers a second")
	case w.Processes < 1 || w.Processes > 1000:
		return errors.New("processes must be 1 to 1000")
	case w.RTT < 0 || w.RTT > time.Second:
		return errors.New("rtt must be 0 to 1s")
	case w.Outage < 0 || w.Outage > time.Hour:
		return errors.New("outage must be 0 to 1h")
	case w.Trial < 10*time.Millisecond || w.Trial > time.Minute:
		return errors.New("trial must be 10ms to 1m")
	}
	return nil
}

func (w Workload) ratePerProcess() float64 { return float64(w.Rate) / float64(w.Processes) }

// capacity returns how many numbers one period holds.
func (w Workload) capacity() float64 {
	return float64(w.Rule.MaxSerial() - w.Rule.Effective().Start + 1)
}

const day, year = 24 * time.Hour, 366 * 24 * time.Hour

// demand returns what the longest period draws. A rule that never resets should last ten years.
func (w Workload) demand() float64 {
	period := map[rules.Reset]time.Duration{
		rules.Hourly: time.Hour, rules.Daily: day, rules.Weekly: 7 * day, rules.Monthly: 31 * day,
		rules.Quarterly: 92 * day, rules.Yearly: year, rules.Never: 10 * year,
	}[w.Rule.Effective().Reset]
	return float64(w.Rate) * period.Seconds()
}
