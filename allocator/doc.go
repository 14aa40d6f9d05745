// Package allocator serves numbers from leased ranges in memory.
//
// A counter is the run of serials behind one text and period, such as the orders
// of one day. An [Allocator] leases a range of it, keeps that as stock, and leases
// the next in the background before the stock runs out. A [Sequence] is a handle
// on one rule and its variables. A call on it takes a serial under a lock, or
// waits for a lease if there is no stock. A busy handle gets a window of the
// stock, from which a number costs one atomic add.
//
// Say the counter stands at 100 and a lease holds 10. The first call waits for
// 101 to 110 and gets 101. The second gets 102 at once, and starts the lease of
// 111 to 120. [Allocator.Close] hands 103 to 120 back, so the next process goes on
// from 103. An [Event] tells each of these steps.
//
// No number is issued twice. Within a process and a period, a sequence's
// serials only rise. Across processes they interleave, unless the rule is
// ordered, and there can be gaps.
//
// Package [github.com/seqlease/seqlease/allocator/config] builds an
// Allocator from a file; [New] builds one from code.
package allocator
