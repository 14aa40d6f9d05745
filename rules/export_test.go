package rules

import "time"

// Span returns the stretch of time that the stamp covers; until is excluded.
func (s *Stamp) Span() (from, until time.Time) { return time.Unix(s.from, 0), time.Unix(s.until, 0) }
