// Package contract holds the tests that need a library which no shipped code links.
// It is a module of its own, so that those libraries stay out of users' module graphs.
package contract
