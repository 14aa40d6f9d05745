package main

import (
	"path/filepath"
	"testing"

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
