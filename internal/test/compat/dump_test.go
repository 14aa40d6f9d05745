package compat_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func fixture(path ...string) string { return filepath.Join("testdata", filepath.Join(path...)) }

func readJSON(t *testing.T, path string, into any) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, into), path)
}

// writeJSONLines writes an array with one element to a line.
func writeJSONLines[T any](t *testing.T, path string, elements []T) {
	t.Helper()
	var lines []string
	for _, element := range elements {
		line, err := json.Marshal(element)
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	require.NoError(t, os.WriteFile(path, []byte("[\n"+strings.Join(lines, ",\n")+"\n]\n"), 0o600))
}

// identity pairs each form in which a guard names the server with the text that stands for it in a dump.
// A dump that is loaded then bears its new server's, as it would after an upgrade in place.
func identity(server *redistest.Server) [][2]string {
	replication, run := server.Info("master_replid"), server.Info("run_id")
	return [][2]string{{replication, "(replid)"}, {replication[:16], "(short replid)"}, {run[:16], "(short run_id)"}}
}

// dumpRedis writes the commands that rebuild the server's keys. It needs Redis 7.
func dumpRedis(t *testing.T, server *redistest.Server, path string) {
	var commands [][]string
	for _, key := range slices.Sorted(strings.SplitSeq(server.Do("KEYS", "*"), "\n")) {
		read := func(command string, args ...string) []string {
			return server.Strings(command, append([]string{key}, args...)...)
		}
		switch kind := server.Do("TYPE", key); kind {
		case "string":
			commands = append(commands, []string{"SET", key, server.Do("GET", key)})
		case "hash":
			commands = append(commands, append([]string{"HSET", key}, read("HGETALL")...))
		case "zset":
			for pair := range slices.Chunk(read("ZRANGE", "0", "-1", "WITHSCORES"), 2) {
				commands = append(commands, []string{"ZADD", key, pair[1], pair[0]})
			}
		default:
			t.Fatalf("%s is a %s, which cannot be dumped", key, kind)
		}
		if expiry := server.Int("PEXPIRETIME", key); expiry > 0 {
			commands = append(commands, []string{"PEXPIREAT", key, strconv.FormatInt(expiry, 10)})
		}
	}
	for _, form := range identity(server) {
		replaceAll(commands, form[0], form[1])
	}
	writeJSONLines(t, path, commands)
}

func loadRedis(t *testing.T, server *redistest.Server, path string) {
	t.Helper()
	var commands [][]string
	readJSON(t, path, &commands)
	for _, form := range identity(server) {
		replaceAll(commands, form[1], form[0])
	}
	for _, command := range commands {
		server.Do(command[0], command[1:]...)
	}
}

func replaceAll(commands [][]string, from, to string) {
	for _, command := range commands {
		for i := range command {
			command[i] = strings.ReplaceAll(command[i], from, to)
		}
	}
}
