package config_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const ordered = "rules: {r: {pattern: 'R{serial:4}', ordered: true}}\n"

func assemble(t *testing.T, cfg *config.Config) *config.System {
	t.Helper()
	require.NoError(t, cfg.Init(t.Context(), config.InitOptions{}))
	sys, err := cfg.Assemble(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = sys.Close(context.Background()) })
	return sys
}

func TestPasswordFileIsReadAtEachDial(t *testing.T) {
	server := redistest.Start(t, "user app on >first ~* +@all")
	path := write(t, fmt.Sprintf("redis: {url: 'redis://app@%s', password_file: token}\n%s", server.Addr, ordered))
	token := filepath.Join(filepath.Dir(path), "token")
	require.NoError(t, os.WriteFile(token, []byte("\uFEFFfirst\r\n"), 0o600))
	cfg, err := config.Load(path)
	require.NoError(t, err)
	a := assemble(t, cfg).Allocator
	assert.Equal(t, "R0001", next(t, a, "r"))

	require.NoError(t, os.WriteFile(token, []byte("second\n"), 0o600))
	server.Do("ACL", "SETUSER", "app", "resetpass", ">second")
	require.Positive(t, server.Int("CLIENT", "KILL", "USER", "app"))
	assert.Equal(t, "R0002", next(t, a, "r"))
}

func TestWaysToGiveThePassword(t *testing.T) {
	server := redistest.Start(t, "requirepass s3cret")
	bare := "redis: {url: 'redis://" + server.Addr + "'"
	for name, prepare := range map[string]func(*testing.T) *config.Config{
		"in the file": func(t *testing.T) *config.Config { return load(t, bare+", password: s3cret}") },
		"a variable": func(t *testing.T) *config.Config {
			t.Setenv("SEQLEASE_REDIS_PASSWORD", "s3cret")
			return load(t, bare+", password_file: missing}")
		},
		"a variable's file": func(t *testing.T) *config.Config {
			t.Setenv("SEQLEASE_REDIS_PASSWORD_FILE", write(t, "s3cret\n"))
			return load(t, bare+", password: old}")
		},
		"a URL in a file, which wins": func(t *testing.T) *config.Config {
			t.Setenv("SEQLEASE_REDIS_URL_FILE", write(t, server.URL()+"\n"))
			return load(t, bare+", password: old}")
		},
		"a callback": func(t *testing.T) *config.Config {
			cfg := load(t, bare+", password: old}")
			cfg.Redis.Credentials = func(context.Context) (string, string, error) { return "default", "s3cret", nil }
			return cfg
		},
	} {
		t.Run(name, func(t *testing.T) { assemble(t, prepare(t)) })
	}
	_, err := load(t, bare+", password: old}").Open(t.Context())
	assert.ErrorIs(t, err, leaser.ErrRejected)
}

func TestSentinelPasswordFile(t *testing.T) {
	t.Setenv("SEQLEASE_SENTINEL_PASSWORD_FILE", write(t, "s3cret\n"))
	connection, err := load(t, "redis: {sentinel: {master: m, addrs: ['127.0.0.1:1'], username: watcher, password: old}}").Connection()
	require.NoError(t, err)
	username, password, err := connection.SentinelCredentials(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"watcher", "s3cret"}, []string{username, password})
}

func TestScrambleSecretFromAFileOrTheEnvironment(t *testing.T) {
	const secret, scrambled = "s3cret-of-enough-bytes", "rules: {r: {pattern: 'R{serial:6}', scramble: true}}\n"
	_, err := config.Load(write(t, scrambled))
	require.ErrorIs(t, err, rules.ErrNoSecret)
	assert.ErrorContains(t, err, "SEQLEASE_SCRAMBLE_SECRET")

	file := write(t, secret+"\r\n")
	assert.Equal(t, rules.NewSecret(secret), load(t, scrambled+"scramble_secret_file: "+file).Defaults().ScrambleSecret)
	assert.Equal(t, rules.NewSecret(secret), (&config.Config{ScrambleSecretFile: file}).Defaults().ScrambleSecret)
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", secret)
	cfg := load(t, scrambled+"scramble_secret_file: missing")
	assert.Equal(t, rules.NewSecret(secret), cfg.Defaults().ScrambleSecret)
	assert.NotContains(t, fmt.Sprintf("%+v %#v", cfg, cfg), "s3cret")

	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "s3cret")
	_, err = config.Load("")
	assert.ErrorContains(t, err, "16")
	assert.NotContains(t, err.Error(), "s3cret")
}

func TestBadSecretsAreNamedAndNeverShown(t *testing.T) {
	for text, want := range map[string]string{
		"redis: {password_file: s3cret}":                                  "redis.password_file: no such file",
		"redis: {password_file: " + write(t, " \n") + "}":                 "the file is empty",
		"redis: {password_file: " + write(t, "s\x003\x00") + "}":          "not UTF-8",
		"redis: {password: s3cret, password_file: " + write(t, "x") + "}": "keep one",
		"scramble_secret_file: s3cret":                                    "scramble_secret_file: no such file",
		"scramble_secret_file: " + write(t, strings.Repeat("x", 1<<17)):   "larger than 64 KiB",
		"ledger: {url: 'sqlite://:s3cret@db'}":                            "postgres://",
		"ledger: {url: 'redis://:s3cret/@127.0.0.1'}":                     "ledger",
	} {
		_, err := config.Load(write(t, text))
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
	t.Setenv("SEQLEASE_LEDGER_URL", "postgres://:s3cret@db/x")
	t.Setenv("SEQLEASE_LEDGER_URL_FILE", write(t, "x"))
	_, err := config.Load("")
	assert.ErrorContains(t, err, "are both set")
}
