package doctest

import (
	"go/ast"
	"go/doc"
	"go/parser"
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// codeLines returns each line of Go as its tokens, so that spacing and comments do not count.
func codeLines(source string) []string {
	file := token.NewFileSet().AddFile("", 1, len(source))
	var s scanner.Scanner
	s.Init(file, []byte(source), nil, 0)
	lines := make([]string, strings.Count(source, "\n")+1)
	for pos, kind, text := s.Scan(); kind != token.EOF; pos, kind, text = s.Scan() {
		if text == "" {
			text = kind.String()
		}
		if kind != token.SEMICOLON && kind != token.IMPORT {
			lines[file.Line(pos)-1] += text + " "
		}
	}
	return slices.DeleteFunc(lines, func(line string) bool { return line == "" })
}

// linesThatRun returns a test file's code, without the functions that go test only compiles.
func linesThatRun(source string) ([]string, error) {
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		return nil, err
	}
	examples := doc.Examples(file)
	for _, declaration := range slices.Backward(file.Decls) {
		function, ok := declaration.(*ast.FuncDecl)
		if !ok {
			continue
		}
		name := function.Name.Name
		isSilent := func(e *doc.Example) bool { return "Example"+e.Name == name && e.Output == "" && !e.EmptyOutput }
		if strings.HasPrefix(name, "Benchmark") || slices.ContainsFunc(examples, isSilent) {
			source = source[:function.Pos()-file.FileStart] + source[function.End()-file.FileStart:]
		}
	}
	return codeLines(source), nil
}

var testFiles = sync.OnceValues(func() (map[string][]string, error) {
	files, checkout := map[string][]string{}, os.DirFS(root)
	return files, fs.WalkDir(checkout, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := fs.ReadFile(checkout, path)
		if err == nil {
			files[path], err = linesThatRun(string(source))
		}
		return err
	})
})

// linesFound returns how many of the snippet's first lines stand in the file, in order.
func linesFound(snippet, file []string) (found int) {
	for _, line := range file {
		if found < len(snippet) && line == snippet[found] {
			found++
		}
	}
	return found
}

func checkSnippet(t *testing.T, where, text string) {
	t.Helper()
	files, err := testFiles()
	require.NoError(t, err)
	snippet, nearest, most := codeLines(text), "none", 0
	for path, file := range files {
		if found := linesFound(snippet, file); found > most {
			nearest, most = path, found
		}
	}
	if most < len(snippet) {
		t.Errorf("%s: no test runs this snippet. The nearest file, %s, lacks the line:\n%s", where, nearest, snippet[most])
	}
}

func TestSnippetCountsOnlyWhereItRuns(t *testing.T) {
	t.Parallel()
	snippet := codeLines("a := f(1)  // first\n\ng( a )\n")
	for source, runs := range map[string]bool{
		"func TestX() {\n a := f(1)\n check()\n g(a)\n}":        true,
		"func ExampleX() {\n a := f(1)\n g(a)\n// Output: 1\n}": true,
		"func ExampleX() {\n a := f(1)\n g(a)\n}":               false,
		"func BenchmarkX() {\n a := f(1)\n g(a)\n}":             false,
		"func TestX() {\n a := f(2)\n g(a)\n}":                  false,
		"func TestX() {\n a := f(1)\n // g(a)\n}":               false,
	} {
		file, err := linesThatRun("package x\n" + source)
		require.NoError(t, err)
		assert.Equal(t, runs, linesFound(snippet, file) == len(snippet), source)
	}
}
