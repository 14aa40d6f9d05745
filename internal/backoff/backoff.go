// Package backoff spaces out retries.
package backoff

import (
	"math/rand/v2"
	"time"
)

// Delay returns how long to wait after the given number of failures in a row.
// It doubles from about 20 ms to at most 640 ms, with jitter so that processes
// that failed together do not return together.
func Delay(failures int) time.Duration {
	ceiling := 10 * time.Millisecond << min(max(failures, 1), 6)
	return ceiling/2 + rand.N(ceiling/2)
}

// Sleep waits for d, or until stop is closed. It reports whether it waited in full.
func Sleep(d time.Duration, stop <-chan struct{}) bool {
	timer := time.NewTimer(d)
	defer timer.Stop()
	select {
	case <-timer.C:
		return true
	case <-stop:
		return false
	}
}
