package harness

import (
	"bytes"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/testproc"
)

var build func(testing.TB) string

// Main runs the tests of a package that uses [Seqlease], and then removes the program.
func Main(m *testing.M) {
	scratch, err := os.MkdirTemp("", "seqlease")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	build = testproc.Seqlease(scratch)
	m.Run()
}

// A Command is one build of seqlease, with all of its environment.
type Command struct {
	Program string
	Env     []string
	t       testing.TB
}

// Seqlease returns the checkout's command, which it builds on first use. Each of env is NAME=value.
func Seqlease(t testing.TB, env ...string) Command {
	t.Helper()
	require.NotNil(t, build, "the package's TestMain must call harness.Main")
	return Other(t, build(t), env...)
}

// Other is [Seqlease] for a program that is built already.
func Other(t testing.TB, program string, env ...string) Command {
	return Command{Program: program, Env: append([]string{"TMPDIR=" + t.TempDir()}, env...), t: t}
}

// With returns the command with more variables, or other values for them.
func (c Command) With(env ...string) Command {
	c.Env = slices.Concat(c.Env, env)
	return c
}

// An Outcome is how a command ended.
type Outcome struct {
	Status         int
	Stdout, Stderr string
}

// Try runs a line, which it splits at spaces.
func (c Command) Try(line string) Outcome {
	c.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(c.t.Context(), c.Program, strings.Fields(line)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = c.Env, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		require.ErrorAs(c.t, err, new(*exec.ExitError))
	}
	return Outcome{cmd.ProcessState.ExitCode(), strings.TrimSpace(stdout.String()), stderr.String()}
}

// Run is Try for a line that must succeed. It returns the output.
func (c Command) Run(line string) string {
	c.t.Helper()
	result := c.Try(line)
	require.Zero(c.t, result.Status, "seqlease %s: %s\n%s", line, result.Stderr, result.Stdout)
	return result.Stdout
}

// File writes text to a file that lasts as long as the test, and returns its path.
func File(t testing.TB, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
