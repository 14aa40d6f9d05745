// Package harness starts instances of a service for a test, and counts the numbers that they issue twice.
//
// A [Tally] sees every number. A [Process] is an allocator in the test's own program, whose
// leases can be held back. A [Command] runs the seqlease binary, a [Service] is one that
// serves, and a [Fleet] is several services under load.
package harness
