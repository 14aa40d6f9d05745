//go:build !unix

package redistest

// Freeze skips the test: this system cannot stop a process.
func (s *Server) Freeze() { s.t.Skip("this test needs SIGSTOP") }

// Thaw skips the test, as Freeze does.
func (s *Server) Thaw() { s.Freeze() }
