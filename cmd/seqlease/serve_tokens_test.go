package main

import (
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATokenIsReplacedWithNoRestart(t *testing.T) {
	newCLI(t, "")
	path := filepath.Join(t.TempDir(), "token")
	t.Setenv("SEQLEASE_TOKEN_FILE", path)
	t.Setenv("SEQLEASE_READ_TOKEN", "s3cret-read")
	require.NoError(t, os.WriteFile(path, []byte("s3cret-old\n"), 0o600))
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		keys, err := newKeyring()
		require.NoError(t, err)
		go keys.follow(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
		after := func(text string) []string {
			require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
			time.Sleep(2 * tokenRefresh)
			synctest.Wait()
			return keys.tokens().Draw
		}
		both := []string{"s3cret-old", "s3cret-new"}
		assert.Equal(t, both, after("\uFEFFs3cret-old \r\n\r\n s3cret-new\r\n"))
		for _, unusable := range []string{"", "\n", "# revoked", "s3cret-1\ns3cret-2\ns3cret-3", "# s3cret of May\ns3cret-1", "s3cret-read"} {
			assert.Equal(t, both, after(unusable), unusable)
		}
		assert.Equal(t, []string{"s3cret-new"}, after("s3cret-new"))
		assert.Equal(t, 1, strings.Count(log.String(), "WARN"))
		assert.NotContains(t, log.String(), "s3cret")
	})
}

func TestABadTokenFileHarmsNoToken(t *testing.T) {
	newCLI(t, "")
	admin, read := filepath.Join(t.TempDir(), "admin"), filepath.Join(t.TempDir(), "read")
	t.Setenv("SEQLEASE_ADMIN_TOKEN_FILE", admin)
	t.Setenv("SEQLEASE_READ_TOKEN_FILE", read)
	require.NoError(t, os.WriteFile(admin, []byte("s3cret-old"), 0o600))
	require.NoError(t, os.WriteFile(read, []byte("s3cret-read"), 0o600))
	synctest.Test(t, func(t *testing.T) {
		keys, err := newKeyring()
		require.NoError(t, err)
		go keys.follow(t.Context(), slog.New(slog.DiscardHandler))
		after := func(text string, reads time.Duration) []string {
			require.NoError(t, os.WriteFile(admin, []byte(text), 0o600))
			time.Sleep(reads * tokenRefresh)
			synctest.Wait()
			return keys.tokens().Admin
		}
		assert.Equal(t, []string{"s3cret-old"}, after("s", 1), "half written")
		require.NoError(t, os.Remove(read))
		assert.Equal(t, []string{"s3cret-new"}, after("s3cret-new", 2), "another file is missing")
		assert.Equal(t, []string{"s3cret-read"}, keys.tokens().Read)
	})
}
