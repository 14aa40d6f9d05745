//go:build unix

package doctest

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/seqlease/seqlease"

// measurements are the targets that need a quiet machine and many minutes, so CI leaves them out.
var measurements = []string{"bench", "load"}

// checkOnCheckout handles a command that builds, tests or installs the project.
func (r *reader) checkOnCheckout(where, command string) {
	t := r.t
	command, _, _ = strings.Cut(command, " #")
	words := strings.Fields(command)
	read := func(name string) string {
		text, err := os.ReadFile(filepath.Join(root, name))
		require.NoError(t, err)
		return string(text)
	}
	run := func(command string) string {
		cmd := exec.Command("bash", "-o", "pipefail", "-c", command)
		cmd.Dir, cmd.Env = root, hostEnv()
		output, err := cmd.CombinedOutput()
		assert.NoError(t, err, "%s: %s\n%s", where, command, output)
		return string(output)
	}
	switch {
	case words[0] == "make" && slices.Contains(measurements, words[1]):
		assert.Contains(t, read("Makefile"), "\n"+words[1]+":", where)
	case words[0] == "make":
		assert.True(t, regexp.MustCompile(`(?m)\bmake `+words[1]+`\b`).MatchString(read(".ci/run")), "%s: CI does not run %s", where, command)
	case words[1] == "install" || words[1] == "get" || words[1] == "clone":
		// .ci/release-check fetches the module and installs the command, as an outsider.
		path, _, _ := strings.Cut(strings.TrimPrefix(words[2], "https://"), "@")
		if inside, ours := strings.CutPrefix(path, module); ours {
			assert.DirExists(t, root+inside, where)
		} else {
			assert.Contains(t, read("go.mod"), path, where)
		}
	case !r.slow:
	case !slices.Contains(words, "test"):
		run(command)
	case strings.Contains(command, "-bench"):
		assert.Regexp(t, `(?m)^Benchmark`, run(command+" -benchtime 1x -count 1"), "%s: %s matches no benchmark", where, command)
	default:
		assert.Regexp(t, `(?m)^(Test|Example|Fuzz)`, run(command+" -list ."), where) // CI runs the tests themselves
	}
}
