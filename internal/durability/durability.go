// Package durability holds what a ledger tells the doctor of its server.
package durability

import "context"

// Describer is a ledger that can tell of its server.
type Describer interface {
	Describe(ctx context.Context) (Server, error)
}

// Server is the server that holds a ledger.
type Server struct {
	// Name says what and where it is, and holds no secret.
	Name string
	// RunID tells one Redis process from another, and Addr is its host and port. Each is empty if it is not known, or the server is no Redis.
	RunID, Addr string
	// Settings are those that decide whether a confirmed claim survives a crash.
	Settings []Setting
}

// Setting is one setting of a server.
type Setting struct {
	Name string
	// Value is empty if the server will not tell.
	Value string
	// Durable lists the values under which no confirmed claim is lost, the usual one first.
	Durable []string
}
