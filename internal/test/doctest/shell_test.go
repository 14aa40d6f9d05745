//go:build unix

package doctest

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A shell is the bash in which one page's commands run.
type shell struct {
	t            *testing.T
	dir, scratch string
	input        io.Writer
	statuses     *bufio.Reader
}

// hostEnv returns the environment without anything that points seqlease or psql somewhere.
func hostEnv() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "PG") || strings.HasPrefix(v, "SEQLEASE_") && !strings.HasPrefix(v, "SEQLEASE_TEST_")
	})
}

func need(t *testing.T, program string) {
	t.Helper()
	if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs %s: %v", program, err)
	} else if err != nil {
		t.Skipf("this page needs %s: %v", program, err)
	}
}

func startShell(t *testing.T, dir string, on *servers) *shell {
	t.Helper()
	need(t, "bash")
	s := &shell{t: t, dir: dir, scratch: t.TempDir()}
	program, redis := buildCommand(t), on.redisAt(localRedis)
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	bash := exec.CommandContext(ctx, "bash", "--noprofile", "--norc")
	bash.Dir, bash.SysProcAttr = dir, &syscall.SysProcAttr{Setpgid: true}
	bash.Cancel = func() error { return syscall.Kill(-bash.Process.Pid, syscall.SIGKILL) }
	bash.Env = append(hostEnv(),
		"PATH="+filepath.Dir(program)+":"+os.Getenv("PATH"), "SEQLEASE_REDIS_URL="+redis.URL(), "PGHOST="+s.scratch,
		"DOCTEST_SEQLEASE="+program, "DOCTEST_SCRATCH="+s.scratch, "DOCTEST_HTTP="+on.http, "DOCTEST_REDIS_PORT="+redis.Port)
	input, err := bash.StdinPipe()
	require.NoError(t, err)
	statuses, err := bash.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, bash.Start())
	t.Cleanup(func() {
		_ = input.Close()
		_ = bash.Wait()
		cancel()
	})
	s.input, s.statuses = input, bufio.NewReader(statuses)

	prelude, err := os.ReadFile("testdata/session.bash")
	require.NoError(t, err)
	output, ok := s.run(string(prelude))
	require.True(t, ok, output)
	return s
}

// run returns all that the command printed, and whether it succeeded.
func (s *shell) run(command string) (output string, ok bool) {
	s.t.Helper()
	script, log := filepath.Join(s.scratch, "command"), filepath.Join(s.scratch, "output")
	require.NoError(s.t, os.WriteFile(script, []byte(command), 0o600))
	_, err := fmt.Fprintf(s.input, "source '%s' &>'%s' </dev/null; echo $?\n", script, log)
	require.NoError(s.t, err)
	status, ended := s.statuses.ReadString('\n')
	printed, err := os.ReadFile(log)
	require.NoError(s.t, err)
	require.NoError(s.t, ended, "the shell ended in %s\n%s", command, printed)
	return string(printed), status == "0\n"
}

// A step is one command, and the output that the page shows for it.
type step struct {
	line    int
	command string
	shown   []string
}

func stepsOf(b block) (steps []step) {
	open := false // the last command goes on in the next line
	for i, line := range strings.Split(strings.TrimSuffix(b.text, "\n"), "\n") {
		command, prompted := strings.CutPrefix(line, "$ ")
		switch {
		case open:
			steps[len(steps)-1].command += "\n" + line
		case b.language == "console" && !prompted && len(steps) > 0:
			steps[len(steps)-1].shown = append(steps[len(steps)-1].shown, line)
			continue
		default:
			steps = append(steps, step{line: b.line + 1 + i, command: command})
		}
		open = !isWhole(steps[len(steps)-1].command)
	}
	return steps
}

// isWhole asks bash, which complains of an open quote, loop, pipe or here-document.
func isWhole(command string) bool {
	complaint, _ := exec.Command("bash", "-n", "-c", command).CombinedOutput()
	return len(complaint) == 0 && !strings.HasSuffix(command, `\`)
}
