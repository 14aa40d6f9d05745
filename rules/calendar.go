package rules

import (
	"fmt"
	"time"
)

// Business dates lie in these years, which keeps every year field four digits wide.
const firstYear, lastYear = 1971, 2998

// A calendar turns moments into business dates and back. A "wall" time is a
// reading of the zone's clock held in UTC, where every day has 24 hours.
type calendar struct {
	zone      *time.Location
	dayStart  time.Duration
	yearStart time.Month
}

// A moment is a business date, at midnight UTC, and the wall time that fell in it.
type moment struct {
	date, wall time.Time
}

func (c calendar) momentOf(t time.Time) moment {
	_, offset := t.In(c.zone).Zone()
	wall := t.UTC().Add(time.Duration(offset) * time.Second)
	date := wall.Add(-c.dayStart).Truncate(oneDay)
	// A day that has begun stays begun when daylight saving turns the clock back.
	if next := date.Add(oneDay); !t.Before(c.opening(next)) {
		date = next
	}
	return moment{date: date, wall: wall}
}

// opening returns when a business date begins.
func (c calendar) opening(date time.Time) time.Time { return c.reaches(date.Add(c.dayStart)) }

// reaches returns the first instant at which the clock reads wall or later.
// time.Date leaves skipped and repeated readings unspecified.
func (c calendar) reaches(wall time.Time) time.Time {
	for t := wall.Add(-oneDay).In(c.zone); ; {
		_, offset := t.Zone()
		candidate := wall.Add(-time.Duration(offset) * time.Second).In(c.zone)
		if candidate.Before(t) {
			return t
		}
		if t = c.offsetHoldsUntil(t); candidate.Before(t) {
			return candidate
		}
	}
}

// offsetHoldsUntil returns an instant after t before which the zone's offset does not change.
func (c calendar) offsetHoldsUntil(t time.Time) time.Time {
	// The end is zero for a fixed zone, and already past on the last day of some leap years.
	if _, end := t.In(c.zone).ZoneBounds(); end.After(t) {
		return end
	}
	return t.Add(3 * oneDay).In(c.zone)
}

func (c calendar) field(k kind, m moment) int {
	switch k {
	case year:
		return m.date.Year()
	case fiscalStart:
		return c.yearOpening(m.date).Year()
	case fiscalEnd:
		return c.yearOpening(m.date).AddDate(1, 0, -1).Year()
	case isoYear:
		y, _ := m.date.ISOWeek()
		return y
	case isoWeek:
		_, week := m.date.ISOWeek()
		return week
	case month:
		return int(m.date.Month())
	case day:
		return m.date.Day()
	case hour:
		return m.wall.Hour()
	case minute:
		return m.wall.Minute()
	default:
		return m.wall.Second()
	}
}

// yearOpening returns the first date of the fiscal year that holds date.
func (c calendar) yearOpening(date time.Time) time.Time {
	y := date.Year()
	if date.Month() < c.yearStart {
		y--
	}
	return time.Date(y, c.yearStart, 1, 0, 0, 0, 0, time.UTC)
}

// dates returns the first business date of the period that holds date, and of
// the one after. An hour counts as its day.
func (c calendar) dates(reset Reset, date time.Time) (first, next time.Time) {
	switch reset {
	case Weekly:
		first = date.AddDate(0, 0, -(int(date.Weekday())+6)%7)
		return first, first.AddDate(0, 0, 7)
	case Monthly:
		first = date.AddDate(0, 0, 1-date.Day())
		return first, first.AddDate(0, 1, 0)
	case Yearly:
		first = c.yearOpening(date)
		return first, first.AddDate(1, 0, 0)
	default:
		return date, date.Add(oneDay)
	}
}

// ParseTime reads a moment as people type it: RFC 3339, "2006-01-02 15:04:05"
// or "2006-01-02 15:04" in the rule's zone, or "2006-01-02" for the start of
// that business day. Its errors wrap [ErrInvalidTime].
func (r *Rule) ParseTime(text string) (time.Time, error) {
	if t, err := time.Parse(time.RFC3339, text); err == nil {
		return t, nil
	}
	if date, err := time.Parse(time.DateOnly, text); err == nil {
		return r.calendar.opening(date), nil
	}
	for _, layout := range []string{time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04"} {
		if wall, err := time.Parse(layout, text); err == nil {
			return r.calendar.reaches(wall), nil
		}
	}
	return time.Time{}, fmt.Errorf("%w %.40q: write 2026-03-31, 2026-03-31T15:04:05 or 2026-03-31T15:04:05+08:00", ErrInvalidTime, text)
}

func earlier(a, b time.Time) time.Time {
	if b.Before(a) {
		return b
	}
	return a
}
