// Package testproc builds the command for a test, runs a server's process, and ends it whole.
package testproc

import (
	"bytes"
	"os"
	"os/exec"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Process is a server with all that it forks.
type Process struct {
	main   *os.Process
	output bytes.Buffer
	gone   chan struct{}
}

// Start starts cmd and collects what it prints. The caller must kill it.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{gone: make(chan struct{})}
	// Forks inherit the pipe behind these, so Wait returns only when the last of them has gone.
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = &p.output, &p.output, 30*time.Second
	dieWithParent(cmd)
	require.NoError(t, cmd.Start())
	p.main = cmd.Process
	go func() {
		_ = cmd.Wait()
		close(p.gone)
	}()
	return p
}

// Signal signals the main process alone.
func (p *Process) Signal(signal os.Signal) error { return p.main.Signal(signal) }

// Kill ends the process and its forks as kill -9 does, and returns when none is left to touch a file.
func (p *Process) Kill() {
	killFamily(p.main)
	<-p.gone
}

// Ended reports whether the process has gone and, if so, what it printed.
func (p *Process) Ended() (output string, ended bool) {
	select {
	case <-p.gone:
		return p.output.String(), true
	default:
		return "", false
	}
}
