package compat_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const module = "github.com/seqlease/seqlease"

// linked returns the packages that a program links if it imports these, and the other modules that they come from.
func linked(t *testing.T, imports ...string) (packages, modules []string) {
	t.Helper()
	list := exec.Command("go", append([]string{"list", "-deps", "-f", "{{.ImportPath}} {{with .Module}}{{.Path}}{{end}}"}, imports...)...)
	list.Dir = "../../.."
	output, err := list.Output()
	require.NoError(t, err)
	for line := range strings.Lines(string(output)) {
		path, from, _ := strings.Cut(strings.TrimSpace(line), " ")
		packages = append(packages, path)
		if from != "" && from != module && !slices.Contains(modules, from) {
			modules = append(modules, from)
		}
	}
	return packages, modules
}

func TestCoreLinksFewModules(t *testing.T) {
	t.Parallel()
	packages, modules := linked(t, "./allocator", "./leaser", "./rules")
	assert.Contains(t, modules, "github.com/gomodule/redigo")
	assert.Subset(t, []string{"github.com/gomodule/redigo", "github.com/hashicorp/golang-lru/v2", "github.com/mna/redisc", "golang.org/x/text"}, modules)
	for _, heavy := range []string{"database/sql", "net/http", "testing", module + "/leaser/ledger/sqlledger", module + "/rules/store"} {
		assert.NotContains(t, packages, heavy)
	}
}

func TestConfigLinksNoDriverAndNoSecondRedisClient(t *testing.T) {
	t.Parallel()
	_, modules := linked(t, "./allocator/config")
	assert.Subset(t, []string{
		"github.com/gomodule/redigo", "github.com/hashicorp/golang-lru/v2", "github.com/mna/redisc", "go.yaml.in/yaml/v3", "golang.org/x/text",
	}, modules)
}
