// Package faults holds only tests. Each one breaks real Redis servers while
// several allocators draw from them, and counts the numbers issued twice. A
// plain INCRBY leaser goes through the same fault, to show that it was staged.
//
// The Sentinel and Cluster tests are slow, so they need the build tag faults:
//
//	go test -race -tags faults -v ./internal/faults
package faults
