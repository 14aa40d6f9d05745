package rules

import "time"

// Counter is the run of serials that numbers one text in one period.
type Counter struct {
	// Key is the Redis key.
	Key string
	// Start and End bound the period; End is excluded. Both are zero if the rule never resets.
	Start, End time.Time
	// ExpireAt is when Redis may forget the counter, or zero for never. It
	// depends on the key alone and lies at least Retain after End in every
	// zone, so no host can reach a period whose counter another let expire.
	ExpireAt time.Time
}

// expirySlack covers the westernmost zone and the latest day start.
const expirySlack = 36 * time.Hour

// keyParts lays out the counter's key. Like the number, it is a list of parts.
func (r *Rule) keyParts() parts {
	if r.spec.Key == "" {
		key := parts{literalPart(r.keyPrefix)}
		for _, p := range r.parts {
			if p.kind == literal || p.kind == variable || r.holdsAllPeriod(p.kind) {
				key = key.with(p)
			}
		}
		return key
	}
	key := parts{literalPart(r.spec.Key + ":")}
	hourly := parts{{kind: year, width: 4}, {kind: month, width: 2}, {kind: day, width: 2}, {kind: hour, width: 2}}
	switch r.spec.Reset {
	case Hourly:
		return append(key, hourly...)
	case Daily:
		return append(key, hourly[:3]...)
	case Monthly:
		return append(key, hourly[:2]...)
	case Weekly:
		return append(key, plainTokens["isoyear"], literalPart("W"), plainTokens["isoweek"])
	case Yearly:
		return append(key, plainTokens["fy:yyyy"])
	default:
		return parts{literalPart(r.spec.Key)}
	}
}

// holdsAllPeriod reports whether k is a date field with one value throughout a period.
func (r *Rule) holdsAllPeriod(k kind) bool {
	fiscal := k == fiscalStart || k == fiscalEnd
	switch r.spec.Reset {
	case Hourly:
		return k.isDate() && k <= hour
	case Daily:
		return k.isDate() && k <= day
	case Weekly:
		return k == isoYear || k == isoWeek
	case Monthly:
		return fiscal || k == year || k == month
	case Yearly:
		return fiscal || k == year && r.spec.YearStart == 1
	default:
		return false
	}
}

func (r *Rule) counterAt(m moment, vars []Var) Counter {
	key := make([]byte, 0, 64)
	for _, p := range r.key {
		key = r.appendPart(key, p, m, vars)
	}
	counter := Counter{Key: string(key)}
	if r.spec.Reset == Never {
		return counter
	}
	c := r.calendar
	first, next := c.dates(r.spec.Reset, m.date)
	counter.Start, counter.End = c.opening(first), c.opening(next)
	counter.ExpireAt = next.Add(time.Duration(r.spec.Retain) + expirySlack)
	if r.spec.Reset == Hourly {
		top := m.wall.Truncate(time.Hour)
		counter.Start, counter.End = c.reaches(top), c.reaches(top.Add(time.Hour))
	}
	return counter
}
