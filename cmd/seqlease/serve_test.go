package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func TestServeRefusesBadSettingsBeforeItConnects(t *testing.T) {
	c := newCLI(t, "redis://127.0.0.1:"+redistest.FreePort(t))
	for flags, message := range map[string]string{
		"--allow-host https://numbers.example.com": "write it as numbers.example.com",
		"--allow-host *":                 "not a host name",
		"--allow-origin erp.example.com": "write it as https://erp.example.com",
		"--embedded":                     "cannot stand with --redis",
		"--max-connections 0":            "--max-connections must be",
		"--idempotency-keep 0s":          "--idempotency-keep must be",
		"--idempotency-mib 0":            "--idempotency-mib must be",
	} {
		c.fails(exitUsage, "serve --listen 127.0.0.1:0 "+flags, message)
	}
	newCLI(t, "").fails(exitUsage, "serve --listen 127.0.0.1:0 --embedded --ledger "+c.url, "or --ledger")
	t.Setenv("SEQLEASE_TOKEN_FILE", filepath.Join(t.TempDir(), "absent"))
	c.fails(exitUsage, "serve --listen 127.0.0.1:0", "SEQLEASE_TOKEN_FILE")
}

// A service is seqlease serve, running in this process.
type service struct {
	t         *testing.T
	addr, log string
	token     string // sent with each request
	stop      func() (exitCode int)
}

func startService(t *testing.T, args ...string) service {
	s := service{t: t, addr: "127.0.0.1:" + redistest.FreePort(t), log: filepath.Join(t.TempDir(), "log")}
	log, err := os.Create(s.log)
	require.NoError(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	exited := make(chan int, 1)
	go func() { exited <- run(ctx, append(args, "--listen", s.addr), log, log) }()
	s.stop = sync.OnceValue(func() int {
		defer log.Close()
		cancel()
		return <-exited
	})
	t.Cleanup(func() { s.stop() })
	redistest.Await(t, "it listens or exits", func() bool { return strings.Contains(s.logged(), "listening") || len(exited) > 0 })
	require.Empty(t, exited, s.logged())
	return s
}

func (s service) logged() string {
	text, err := os.ReadFile(s.log)
	require.NoError(s.t, err)
	return string(text)
}

// ask returns the status, a space, and the body.
func (s service) ask(method, path, body string) string {
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, strings.NewReader(body))
	require.NoError(s.t, err)
	request.Header.Set("Authorization", "Bearer "+s.token)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return fmt.Sprintf("%d %s", response.StatusCode, answer)
}

func (s service) get(path string) string { return s.ask(http.MethodGet, path, "") }
