package allocator

import "syscall"

// wallClock takes half as long as time.Now, which reads the monotonic clock too. It does not enter the kernel.
func wallClock() instant {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // fails only for a bad address
	return instant(now.Sec*1e6 + now.Usec)
}
