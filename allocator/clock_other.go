//go:build !linux || !amd64

package allocator

import "time"

func wallClock() instant { return instantOf(time.Now()) }
