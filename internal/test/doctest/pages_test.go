//go:build unix

package doctest

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/testproc"
)

var buildCommand func(testing.TB) string

func TestMain(m *testing.M) {
	scratch, err := os.MkdirTemp("", "doctest")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(scratch)
	buildCommand = testproc.Seqlease(scratch)
	// For the configs that are loaded here. The pages' shells do not get it.
	if err := os.Setenv("SEQLEASE_SCRAMBLE_SECRET", strings.Repeat("0123456789abcdef", 4)); err != nil {
		log.Fatal(err)
	}
	m.Run()
}

func TestPages(t *testing.T) {
	t.Parallel()
	eachPage(t, func(t *testing.T, path, text string) { runPage(t, path, text, false) })
}

// A reader follows one page.
type reader struct {
	t       *testing.T
	slow    bool
	dir     string
	servers *servers
	shell   *shell // nil until a command needs it
}

func runPage(t *testing.T, path, text string, slow bool) {
	blocks, err := blocksOf(text)
	require.NoError(t, err, path)
	r := &reader{t: t, slow: slow, dir: t.TempDir(), servers: newServers(t)}
	// These need no server, so they come before anything that could skip the page.
	for _, b := range blocks {
		if b.language == "go" && !isProgram(b) {
			checkSnippet(t, fmt.Sprintf("%s:%d", path, b.line), b.text)
		}
	}
	for _, b := range blocks {
		if slow || !b.has("slow") {
			r.follow(path, b)
		}
	}
}

func isProgram(b block) bool { return strings.HasPrefix(b.text, "package main\n") }

func (r *reader) follow(path string, b block) {
	t, where := r.t, fmt.Sprintf("%s:%d", path, b.line)
	switch {
	case b.file != "":
		r.write(b.file, r.servers.confine(where, b.text))
	case b.language == "sh" || b.language == "console":
		for _, s := range stepsOf(b) {
			r.runStep(fmt.Sprintf("%s:%d", path, s.line), s)
		}
	case b.language == "go" && isProgram(b):
		r.runProgram(where, b.text)
	case b.language == "sql":
		r.runSQL(where, b)
	case b.language == "yaml" && b.has("data"):
		assert.NoError(t, yaml.Unmarshal([]byte(b.text), new(any)), where)
	case b.language == "yaml":
		_, err := config.Load(r.write("shown-in-the-page.yaml", b.text))
		assert.NoError(t, err, where)
	case b.language == "json":
		assert.True(t, json.Valid([]byte(b.text)), "%s: not JSON", where)
	case b.language == "text":
		assert.NotRegexp(t, `(?m)^(\$ |(seqlease|curl|redis-cli) [a-z-])`, b.text, "%s: a command belongs in an sh or console block", where)
	case b.language != "go" && b.language != "mermaid":
		t.Errorf("%s: nothing checks a block of the language %q; see go doc ./internal/test/doctest", where, b.language)
	}
}

func (r *reader) write(name, text string) string {
	path := filepath.Join(r.dir, name)
	require.NoError(r.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

var (
	checkoutCommand = regexp.MustCompile(`^(make|go|git clone) `)
	optionalProgram = regexp.MustCompile(`\b(curl|redis-cli|psql)\b`)
	inTheBackground = regexp.MustCompile(`(seqlease serve.*?) &( +#.*)?$`)
)

func (r *reader) runStep(where string, s step) {
	t := r.t
	command := strings.Replace(s.command, "go run ./cmd/seqlease ", "seqlease ", 1)
	if checkoutCommand.MatchString(command) {
		r.checkOnCheckout(where, command)
		return
	}
	for _, program := range optionalProgram.FindAllString(strings.Replace(command, "seqlease serve", "curl", 1), -1) {
		need(t, program)
	}
	if r.shell == nil {
		r.shell = startShell(t, r.dir, r.servers)
	}
	output, ok := r.shell.run(r.servers.confine(where, inTheBackground.ReplaceAllString(command, "$1")))
	shown := strings.TrimSpace(r.servers.rewrite(strings.Join(s.shown, "\n")))
	if missing := firstMissing(strings.Split(shown, "\n"), output, time.Now()); missing != "" {
		t.Errorf("%s: %s\ndid not print\n%s\nbut\n%s", where, command, missing, output)
	} else if !ok && shown == "" {
		t.Errorf("%s: %s\nfailed:\n%s", where, command, output)
	}
}

func (r *reader) runProgram(where, source string) {
	require.Regexp(r.t, `config\.Load\(|NewMemory\(|redis://`, source, "%s: the program must not fall back on a default address", where)
	program := filepath.Join(r.dir, "program")
	build := exec.Command("go", "build", "-ldflags=-s -w", "-o", program, r.write("main.go", r.servers.confine(where, source)))
	build.Dir = root
	output, err := build.CombinedOutput()
	require.NoError(r.t, err, "%s: %s", where, output)
	r.runStep(where, step{command: "./program"})
}

func (r *reader) runSQL(where string, b block) {
	scheme := "postgres"
	if b.has("mysql") {
		scheme = "mysql"
	}
	server := r.servers.database(scheme)
	db := server.DB(server.URL())
	for statement := range strings.SplitSeq(b.text, ";\n") {
		if strings.TrimSpace(statement) != "" {
			_, err := db.ExecContext(r.t.Context(), statement)
			assert.NoError(r.t, err, where)
		}
	}
}
