package testproc

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// Seqlease returns a function that builds the checkout's seqlease on its first call, and
// returns its path. The program goes into dir, which must outlast the tests that use it.
func Seqlease(dir string) func(testing.TB) string {
	program := filepath.Join(dir, "seqlease")
	var once sync.Once
	var output []byte
	var err error
	return func(t testing.TB) string {
		t.Helper()
		root := Root(t)
		once.Do(func() {
			build := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, "./cmd/seqlease")
			build.Dir = root
			if output, err = build.CombinedOutput(); err == nil {
				err = dependOn(root)
			}
		})
		require.NoError(t, err, "%s", output)
		return program
	}
}

// dependOn lists every source folder. go test caches a result until something
// that the test itself has opened changes, and cannot see what go build read.
func dependOn(root string) error {
	return fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (path == "bin" || path == "dist" || path == ".git") {
			return fs.SkipDir
		}
		return err
	})
}

// Root returns the checkout's top folder, also in the tests of a module below it.
func Root(t testing.TB) string {
	t.Helper()
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/seqlease/seqlease").Output()
	require.NoError(t, err)
	return strings.TrimSpace(string(dir))
}
