package doctest

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const root = "../../.."

// eachPage runs a subtest for README.md and each page under docs/.
func eachPage(t *testing.T, test func(t *testing.T, path, text string)) {
	paths, err := fs.Glob(os.DirFS(root), "docs/*.md")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, name := range append(paths, "README.md") {
		t.Run(path.Base(name), func(t *testing.T) {
			t.Parallel()
			text, err := os.ReadFile(path.Join(root, name))
			require.NoError(t, err)
			test(t, name, string(text))
		})
	}
}

var (
	code        = regexp.MustCompile("(?s)```.*?```")
	link        = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func anchorsOf(text string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
		anchors = append(anchors, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}

func TestLinks(t *testing.T) {
	t.Parallel()
	eachPage(t, func(t *testing.T, page, text string) {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target, anchor := path.Join(root, page), match[2]
			if match[1] != "" {
				target = path.Join(root, path.Dir(page), match[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which does not exist", page, match[1])
			} else if anchor != "" {
				linked, err := os.ReadFile(target)
				require.NoError(t, err)
				assert.Contains(t, anchorsOf(string(linked)), anchor, "%s links to %s#%s", page, match[1], anchor)
			}
		}
	})
}
