// Package ledgerfaults holds only tests: those that put the ledger's protocol through faults.
//
// A seeded simulation runs the real ledger.Leaser through interleavings of
// calls to stores in memory. Under the faults build tag it runs in full, and so
// do stories and a storm on real PostgreSQL, MariaDB and Redis servers.
//
// Each also runs with a part of the protocol taken out, and must then fail.
package ledgerfaults
