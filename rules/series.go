package rules

import (
	"net/url"
	"time"
)

// Wall returns a moment's business date, as "2006-01-02", and what the rule's
// clock reads then. [Rule.ParseTime] takes both.
func (r *Rule) Wall(at time.Time) (date, clock string) {
	m := r.calendar.momentOf(at)
	return m.date.Format(time.DateOnly), m.wall.Format(time.DateTime)
}

// Series is what a counter's key tells of its numbers.
type Series struct {
	Counter
	// Vars holds the variables that choose the counter.
	Vars map[string]string
	// Stamp prints the numbers. It is nil if they show more than the key does,
	// such as the day in a yearly series, or random digits.
	Stamp *Stamp
}

// SeriesOf reads a key, if the rule can count on it.
func (r *Rule) SeriesOf(key string) (Series, bool) {
	found, err := r.key.read(key, strictly)
	if err != nil || r.serial == noSerial {
		return Series{}, false
	}
	series := Series{Counter: r.periodAt(found.moment), Vars: map[string]string{}}
	series.Key = key
	var vars []Var
	for i, value := range found.fields {
		p := &r.key.parts[i]
		if p.kind == scoped {
			value, _ = url.PathUnescape(value) // undoes scopeEscaper
		}
		if p.kind == scoped || p.kind == variable {
			series.Vars[p.name], vars = value, append(vars, Var{p.name, value})
		}
	}
	stamp, err := r.Stamp(r.calendar.reaches(found.moment.wall), vars...)
	if err == nil && stamp.key == key && r.printsAlikeThroughout(stamp) {
		series.Stamp = stamp
	}
	return series, true
}

// printsAlikeThroughout reports whether the serial alone tells the numbers of a stamp's period apart.
func (r *Rule) printsAlikeThroughout(stamp *Stamp) bool {
	if r.text.has(random) {
		return false
	}
	if r.spec.Reset == Never {
		return !r.text.has(date)
	}
	period := stamp.Counter()
	return stamp.CoversUnix(period.Start.Unix()) && stamp.CoversUnix(period.End.Unix()-1)
}
