// Package bench holds seqlease's benchmarks. Those that compare it with other
// generators are in bench/peers.
package bench
