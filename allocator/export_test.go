package allocator

import "time"

// SetClock lets a test step the clock, which synctest cannot. Call it before the first number.
func (a *Allocator) SetClock(now func() time.Time) { a.now = now }

// HasWindow reports whether the sequence's next number would come from the lock-free path.
func (s *Sequence) HasWindow() bool {
	w := s.window.Load()
	return w != nil && w.cursor.Load() < w.last
}
