// Package faults holds only tests. They stage each row of the fault table in docs/guarantees.md on
// real Redis servers, for processes with default settings, and count the numbers issued twice.
//
// A crew is the processes of one kind that share a config file, and so their counters. A fleet is
// every crew on one Redis, so that one staging of a fault tests them all. A control, which leases
// with plain INCRBY, goes through the same fault to show that it was staged. Where a crew
// stops, the test runs "seqlease recover" as the manual says, and the crew must issue again.
//
// The build tag faults adds the Sentinel and Cluster rows, and the crews that use
// 500 tenants, go-redis or a ledger:
//
//	go test -race -tags faults -v ./internal/test/faults -run 'TestFaultTable/FLUSHALL' -tenants 20
package faults
