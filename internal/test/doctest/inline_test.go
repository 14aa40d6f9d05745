//go:build unix

package doctest

import (
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

var (
	inlineCommand = regexp.MustCompile("`seqlease((?: [a-z]+)*)( [^`]*)?`")
	longFlag      = regexp.MustCompile(` (--[a-z-]+)`)
)

// A command in a sentence has placeholders, so it cannot be run. It must still exist, with its flags.
func TestCommandsInSentences(t *testing.T) {
	t.Parallel()
	var known sync.Map
	helpOf := func(t *testing.T, command string) string {
		help, ok := known.Load(command)
		if !ok {
			output, _ := exec.Command(buildCommand(t), append([]string{"help"}, strings.Fields(command)...)...).CombinedOutput()
			help, _ = known.LoadOrStore(command, string(output))
		}
		return help.(string)
	}
	eachPage(t, func(t *testing.T, page, text string) {
		for _, match := range inlineCommand.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			command := ""
			for _, word := range strings.Fields(match[1]) {
				_, subcommands, isGroup := strings.Cut(helpOf(t, command), " [command]\n")
				if !isGroup {
					break // the other words are arguments
				}
				assert.True(t, strings.Contains(subcommands, "\n  "+word+" "), "%s: %s: there is no command %s", page, match[0], word)
				command += " " + word
			}
			for _, flag := range longFlag.FindAllStringSubmatch(match[2], -1) {
				assert.True(t, strings.Contains(helpOf(t, command), flag[1]+" "), "%s: %s: there is no flag %s", page, match[0], flag[1])
			}
		}
	})
}
