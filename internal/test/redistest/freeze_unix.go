//go:build unix

package redistest

import (
	"syscall"

	"github.com/stretchr/testify/require"
)

// Freeze stops the process without closing its connections.
func (s *Server) Freeze() { require.NoError(s.t, s.process.Signal(syscall.SIGSTOP)) }

// Thaw lets a frozen process run again.
func (s *Server) Thaw() { require.NoError(s.t, s.process.Signal(syscall.SIGCONT)) }
