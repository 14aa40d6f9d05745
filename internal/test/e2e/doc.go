// Package e2e tests seqlease in separate operating-system processes: services
// that import the library, and the seqlease binary. It holds only tests.
package e2e
