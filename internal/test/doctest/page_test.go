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
	directive = regexp.MustCompile(`^ *<!-- test: ((?:(?:exact|slow|data|mysql) )*)(?:file (\S+) )?-->$`)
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

var quantity = regexp.MustCompile(`\d+(\.\d+)?([nµm]?s\b)?`)

// firstMissing returns the first shown line that the output lacks, or "".
func firstMissing(shown []string, output string, exact bool) string {
	tidy := func(line string) string {
		if !exact {
			line = quantity.ReplaceAllString(line, "0")
		}
		return strings.Join(strings.Fields(strings.ReplaceAll(line, "…", "...")), " ")
	}
	rest := strings.Split(output, "\n")
	for _, line := range shown {
		if tidy(line) == "" || tidy(line) == "..." {
			continue
		}
		pattern := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(tidy(line)), `\.\.\.`, ".*") + "$")
		at := slices.IndexFunc(rest, func(printed string) bool { return pattern.MatchString(tidy(printed)) })
		if at < 0 {
			return line
		}
		rest = rest[at+1:]
	}
	return ""
}

func TestShownOutputMustBePrinted(t *testing.T) {
	t.Parallel()
	const output = "KEY   VALUE\nSO26  124\nstate ok\n"
	for _, c := range []struct {
		shown   []string
		exact   bool
		missing string
	}{
		{[]string{"KEY VALUE", "SO27 9"}, false, ""},
		{[]string{"KEY VALUE", "SO27 9"}, true, "SO27 9"},
		{[]string{"SO... 124", "...", "state ok"}, true, ""},
		{[]string{"state ok", "KEY VALUE"}, false, "KEY VALUE"},
		{[]string{"state"}, false, "state"},
	} {
		assert.Equal(t, c.missing, firstMissing(c.shown, output, c.exact))
	}
}

func TestPageIsReadOrRefused(t *testing.T) {
	t.Parallel()
	blocks, err := blocksOf("1. Step\n   <!-- test: exact -->\n   ```yaml\n   # a.yaml\n   b:\n     c: 1\n   ```\n<!-- test: run\nls\n-->\n")
	require.NoError(t, err)
	assert.Equal(t, []block{
		{line: 3, language: "yaml", text: "b:\n  c: 1\n", file: "a.yaml", options: []string{"exact"}},
		{line: 8, language: "sh", text: "ls\n"},
	}, blocks)
	for _, page := range []string{"<!-- test: skip -->", "```sh\nls\n", "```sh title\n```"} {
		_, err := blocksOf(page)
		assert.Error(t, err, page)
	}
}
