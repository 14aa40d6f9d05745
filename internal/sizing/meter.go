package sizing

import "time"

// Meter counts what was issued in the last horizon. It looks back at most a
// quarter further. Times are nanoseconds since any fixed moment.
type Meter struct {
	quarters [5]int64 // newest first
	total    int64
	since    int64 // when the newest quarter began
}

// Add counts serials into the quarter that [Meter.Age] last moved to.
func (m *Meter) Add(count int64) {
	m.quarters[0] += count
	m.total += count
}

// Total returns the count as of the last [Meter.Age].
func (m *Meter) Total() int64 { return m.total }

// Age forgets the quarters that are too old at now. It returns how long the newest has left.
func (m *Meter) Age(now int64, horizon time.Duration) time.Duration {
	quarter := int64(horizon / 4)
	// As unsigned, a step back of the clock is long too.
	if uint64(now-m.since) >= uint64(quarter) {
		m.shift(now, quarter)
	}
	return time.Duration(m.since + quarter - now)
}

func (m *Meter) shift(now, quarter int64) {
	// Callers read the clock before they queue for a lock, so small steps back are usual.
	steps := (now - m.since) / quarter
	switch {
	case steps < 0:
		m.since = now
	case steps >= int64(len(m.quarters)):
		*m = Meter{since: now}
	default:
		for _, count := range m.quarters[len(m.quarters)-int(steps):] {
			m.total -= count
		}
		copy(m.quarters[steps:], m.quarters[:])
		clear(m.quarters[:steps])
		m.since += steps * quarter
	}
}
