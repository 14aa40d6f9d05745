// Package bench tunes the lease size for a workload. Its tests hold seqlease's
// benchmarks; those that compare it with other generators are in bench/peers.
package bench
