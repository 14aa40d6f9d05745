package doctest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A block is a fenced block of a page, or its hidden commands.
type block struct {
	line           int
	language, text string
	file           string // where to write it, if anywhere
	options        []string
}

func (b block) has(option string) bool { return slices.Contains(b.options, option) }

var (
	fence     = regexp.MustCompile("^( *)```(\\w*)$")
	directive = regexp.MustCompile(`^ *<!-- test: ((?:(?:slow|data|mysql) )*)(?:file (\S+) )?-->$`)
	fileName  = regexp.MustCompile(`^# ([\w.-]+\.[a-z]+)\n`)
)

func blocksOf(page string) (blocks []block, err error) {
	lines := strings.Split(page, "\n")
	var next block
	for i := 0; i < len(lines); i++ {
		var indent, end string
		if match := directive.FindStringSubmatch(lines[i]); match != nil {
			next = block{options: strings.Fields(match[1]), file: match[2]}
			continue
		} else if match := fence.FindStringSubmatch(lines[i]); match != nil {
			indent, end, next.language = match[1], "```", match[2]
		} else if strings.TrimSpace(lines[i]) == "<!-- test: run" {
			end, next.language = "-->", "sh"
		} else if strings.Contains(lines[i], "<!-- test") || strings.HasPrefix(strings.TrimSpace(lines[i]), "```") {
			return nil, fmt.Errorf("line %d is not understood; see go doc ./internal/test/doctest", i+1)
		} else {
			continue
		}
		next.line = i + 1
		for i++; i < len(lines) && strings.TrimSpace(lines[i]) != end; i++ {
			next.text += strings.TrimPrefix(lines[i], indent) + "\n"
		}
		if i == len(lines) {
			return nil, fmt.Errorf("the block at line %d has no end", next.line)
		}
		if match := fileName.FindStringSubmatch(next.text); match != nil && next.language != "sh" {
			next.file, next.text = match[1], strings.TrimPrefix(next.text, match[0])
		}
		blocks, next = append(blocks, next), block{}
	}
	return blocks, nil
}

func TestPageIsReadOrRefused(t *testing.T) {
	t.Parallel()
	blocks, err := blocksOf("1. Step\n   <!-- test: slow -->\n   ```yaml\n   # a.yaml\n   b:\n     c: 1\n   ```\n<!-- test: run\nls\n-->\n")
	require.NoError(t, err)
	assert.Equal(t, []block{
		{line: 3, language: "yaml", text: "b:\n  c: 1\n", file: "a.yaml", options: []string{"slow"}},
		{line: 8, language: "sh", text: "ls\n"},
	}, blocks)
	for _, page := range []string{"<!-- test: skip -->", "```sh\nls\n", "```sh title\n```"} {
		_, err := blocksOf(page)
		assert.Error(t, err, page)
	}
}
