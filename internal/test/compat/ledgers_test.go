package compat_test

import (
	"net"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
	"github.com/seqlease/seqlease/internal/test/sqltest"
)

// A ledgerStore is an empty database for a ledger. Its functions take a folder of testdata.
type ledgerStore struct {
	url        string
	dump, load func(folder string)
}

// ledgers starts a store of each kind, by the name of its folder.
var ledgers = map[string]func(*testing.T) ledgerStore{
	"postgres":     func(t *testing.T) ledgerStore { return sqlStore(t, sqltest.Postgres) },
	"mariadb":      func(t *testing.T) ledgerStore { return sqlStore(t, sqltest.MariaDB) },
	"second-redis": redisStore,
}

func redisStore(t *testing.T) ledgerStore {
	server := redistest.Start(t)
	return ledgerStore{
		url:  server.URL(),
		dump: func(folder string) { dumpRedis(t, server, folder+"/ledger.json") },
		load: func(folder string) { loadRedis(t, server, folder+"/ledger.json") },
	}
}

// sessionLine matches the lines of a dump that are neither schema nor rows.
var sessionLine = regexp.MustCompile(`(?m)^(--.*|\\.*|SET .*|SELECT pg_catalog.set_config.*|/\*.*|)\n`)

func sqlStore(t *testing.T, kind sqltest.Kind) ledgerStore {
	server := sqltest.Start(t, kind)
	return ledgerStore{
		url: server.URL(),
		dump: func(folder string) {
			text, err := dumpCommand(t, server, kind).Output()
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(folder+"/ledger.sql", sessionLine.ReplaceAll(text, nil), 0o600))
		},
		load: func(folder string) {
			text, err := os.ReadFile(folder + "/ledger.sql")
			require.NoError(t, err)
			server.Exec(server.URL(), strings.Split(strings.TrimSuffix(string(text), ";\n"), ";\n")...)
		},
	}
}

func dumpCommand(t *testing.T, server *sqltest.Server, kind sqltest.Kind) *exec.Cmd {
	if kind == sqltest.Postgres {
		return exec.Command("pg_dump", "--inserts", "--no-owner", server.URL())
	}
	parsed, err := url.Parse(server.URL())
	require.NoError(t, err)
	host, port, err := net.SplitHostPort(server.Addr)
	require.NoError(t, err)
	return exec.Command("mariadb-dump", "--no-defaults", "--compact", "--hex-blob", "--skip-extended-insert", "--protocol=tcp", "--host", host, "--port", port,
		"--user", sqltest.User, "--password="+sqltest.Password, strings.TrimPrefix(parsed.Path, "/"))
}
