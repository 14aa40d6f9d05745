// Package allocator serves numbers from leased ranges in memory.
//
// An [Allocator] keeps a buffer of stock for each counter in use and leases more
// in the background before it runs out. A [Sequence] is a handle on one rule and
// its variables; on a busy one, a number costs one atomic add.
//
// No number is issued twice. Within a process and a period, a sequence's
// serials only rise. Across processes they interleave, unless the rule is
// ordered, and there can be gaps.
//
// Package [github.com/seqlease/seqlease/allocator/config] builds an
// Allocator from a file; [New] builds one from code.
package allocator
