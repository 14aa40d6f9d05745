package compat

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/testproc"
)

// Release is the commit that every later version must work beside.
const Release = "7c5bb78"

// building keeps parallel tests from all making the same program.
var building sync.Mutex

// Command returns the path of the release's seqlease.
func Command(t testing.TB) string {
	t.Helper()
	return build(t, "cmd/seqlease", nil)
}

// Program builds the main package in dir against the release's library, and
// returns its path. It may import the packages in the folders that follow,
// which the release must not have. Paths are relative to the calling test.
func Program(t testing.TB, dir string, imported ...string) string {
	t.Helper()
	var added []string
	for _, path := range append([]string{dir}, imported...) {
		absolute, err := filepath.Abs(path)
		require.NoError(t, err)
		relative, err := filepath.Rel(moduleRoot(t), absolute)
		require.NoError(t, err)
		added = append(added, relative)
	}
	return build(t, added[0], added)
}

// Tree returns the release's files.
func Tree(t testing.TB) fs.FS {
	t.Helper()
	git := exec.Command("git", "archive", "--format=zip", Release)
	git.Dir = moduleRoot(t)
	archive, err := git.Output()
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs release %s in the git history; run git fetch --unshallow: %v", Release, err)
	} else if err != nil {
		t.Skipf("this test needs release %s in the git history; run git fetch --unshallow: %v", Release, err)
	}
	tree, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	require.NoError(t, err)
	return tree
}

// build keeps each program under bin/, by a name that changes with the added sources.
func build(t testing.TB, main string, added []string) string {
	t.Helper()
	root, tree := moduleRoot(t), Tree(t)
	sources, digest := map[string][]byte{}, sha256.New()
	for _, dir := range added {
		names, err := fs.Glob(os.DirFS(root), filepath.ToSlash(dir)+"/*.go")
		require.NoError(t, err)
		for _, name := range names {
			sources[name], err = os.ReadFile(filepath.Join(root, name))
			require.NoError(t, err)
			digest.Write(sources[name])
		}
	}
	program := filepath.Join(root, "bin", "release-"+Release, fmt.Sprintf("%s-%.4x", filepath.Base(main), digest.Sum(nil)))
	if runtime.GOOS == "windows" {
		program += ".exe"
	}

	building.Lock()
	defer building.Unlock()
	if _, err := os.Stat(program); err == nil {
		return program
	}
	work := t.TempDir()
	require.NoError(t, os.CopyFS(work, tree))
	for name, source := range sources {
		path := filepath.Join(work, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, source, 0o600))
	}
	// Another package's tests may be building it too, so it takes its name only when whole.
	partial := fmt.Sprintf("%s.%d", program, os.Getpid())
	goBuild := exec.Command("go", "build", "-buildvcs=false", "-o", partial, "./"+filepath.ToSlash(main))
	goBuild.Dir = work
	output, err := goBuild.CombinedOutput()
	require.NoError(t, err, "building %s against the release:\n%s", main, output)
	require.NoError(t, os.Rename(partial, program))
	return program
}

func moduleRoot(t testing.TB) string {
	t.Helper()
	goMod, err := exec.Command("go", "env", "GOMOD").Output()
	require.NoError(t, err)
	return filepath.Dir(strings.TrimSpace(string(goMod)))
}

// Today is [testproc.Seqlease].
func Today(dir string) func(testing.TB) string { return testproc.Seqlease(dir) }
