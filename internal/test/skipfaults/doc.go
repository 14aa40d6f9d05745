// Package skipfaults holds only tests. They stage faults on real Redis servers for
// processes with on_loss: skip, and show where the skip holds and where numbers repeat.
//
// A process is one allocator with its own connections and a caller. A crew is
// several processes of one kind that share counters. A fleet is every crew on one
// Redis, so that one staging of a fault tests them all. A control, which leases
// with plain INCRBY, goes through the same fault to show that it was staged.
//
// The build tag faults adds the Sentinel and Cluster rows, and the crews that use
// a ledger, go-redis or many narrow counters:
//
//	go test -race -tags faults -v ./internal/test/skipfaults -run 'TestFaultTable/FLUSHALL'
package skipfaults
