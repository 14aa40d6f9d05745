package compat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v3"

	"github.com/seqlease/seqlease/internal/test/compat"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z]+) `)
	flagLine    = regexp.MustCompile(`(?m)^ +(-\w, )?(--[a-z-]+)( \S+)?  `)
)

// flagsOf reads a command's help. It maps each long and short flag to whether it takes a value.
func flagsOf(v version, command string) map[string]bool {
	flags := map[string]bool{}
	for _, match := range flagLine.FindAllStringSubmatch(v.run(command+" --help"), -1) {
		for _, name := range strings.Fields(strings.Replace(match[1], ",", "", 1) + match[2]) {
			flags[name] = match[3] != ""
		}
	}
	return flags
}

func TestEveryCommandKeepsItsFlags(t *testing.T) {
	t.Parallel()
	old, current := offline(t)
	seen := 0
	var walk func(command string)
	walk = func(command string) {
		assert.Regexp(t, `Usage:\n  seqlease`+command+`\s`, current.run(command+" --help"))
		flags := flagsOf(old, command)
		assert.Subset(t, flagsOf(current, command), flags, "seqlease"+command)
		seen += len(flags)
		_, subcommands, _ := strings.Cut(old.run(command+" --help"), "Available Commands:")
		for _, match := range commandLine.FindAllStringSubmatch(subcommands, -1) {
			if match[1] != "help" {
				walk(command + " " + match[1])
			}
		}
	}
	walk("")
	assert.Greater(t, seen, 100, "the release's help was not understood")
}

func TestScriptsGetTheSameAnswers(t *testing.T) {
	t.Parallel()
	old, current := apart(t)
	for _, line := range []string{
		"next order",
		"next order -n 3",
		"next order --count 2",
		"next invoice --at 2026-03-31",
		"next receipt --at 2026-03-31T07:59:00Z",
		"next zone --var site=SH --count 101",
		"next payment",
		"next --pattern X{serial:3}{check:luhn}",
		"next tiny --count 10",
		"next zone",
		"next nobody",
		"next order --no-such-flag",
		"preview receipt --at 2026-03-31 --json",
		"preview zone --var site=SH --json",
		"parse receipt R260331-0500 --json",
		"parse zone WZ-SH-07 --json",
		"parse payment 90000000100",
		"counters list --json",
		"counters list shop:n:WZ --json",
		"counters show seq_payment --json",
		"counters show shop:n:nothing",
		"counters advance shop:n:SO --to 5000 --json",
		"counters advance shop:n:fresh --to 000124 --json",
		"next order",
		"rules put ticket --pattern TK{date:yyMM}{serial:5} --name Ticket --reset month --zone UTC --day-start 04:00 --start 10" +
			" --retain 7300d --length 11 --overflow error --lease-size 5 --on-loss refuse --loss-skip 9 --json",
		"rules put year --pattern Y{fy:yy}{serial:5} --year-start 4 --key years --max-length 30 --ordered --allow-overlap --json",
		"rules put wide --pattern W{serial:9} --lease-min 2 --lease-max 9 --lease-horizon 10s --json",
		"rules put wide --lease-min 3 --revision stale",
		"rules put twin --pattern W{serial:9} --key other",
		"next ticket --at 2026-03-31",
		"rules get ticket --json",
		"rules list --json",
		"rules list --prefix ti --reset month --width-below 6 --width-above 2 --json",
		"rules delete wide --forget",
		"rules get wide",
		"next order --redis redis://127.0.0.1:" + redistest.FreePort(t) + " --config " + writeFile(t, `{max_wait: 50ms, rules: {order: {pattern: "SO{serial:8}"}}}`),
	} {
		want, got := old.try(line), current.try(line)
		assert.Equal(t, want.status, got.status, "seqlease %s: %s", line, got.stderr)
		if strings.HasSuffix(line, "--json") {
			require.Zero(t, want.status, "seqlease %s: %s", line, want.stderr)
			assertKeepsJSON(t, line, want.stdout, got.stdout, true)
		} else if strings.HasPrefix(line, "next") {
			assert.Equal(t, want.stdout, got.stdout, line)
		}
	}
	assertKeepsJSON(t, "doctor", old.try("doctor --high-water --json").stdout, current.try("doctor --high-water --json").stdout, false)
}

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestEveryConfigKeyStillLoads(t *testing.T) {
	t.Parallel()
	old, current := released(t, ""), today(t, "") // each file names its own address
	addr := "127.0.0.1:" + redistest.FreePort(t)
	certificate := redistest.NewCertificate(t)
	main, err := os.ReadFile("testdata/seqlease.yaml")
	require.NoError(t, err)
	const rule = "\nrules: {order: {pattern: 'SO{serial:8}'}}"
	used := map[string]bool{}
	for _, text := range []string{
		strings.Replace(string(main), "redis:", "redis:\n  url: redis://ADDR/0", 1),
		"redis: {url: 'redis://ADDR'}\nlease: {size: 5}" + rule,
		"redis: {url: 'redis://ADDR', sentinel: {master: main, addrs: ['ADDR'], username: watcher, password: secret}}" + rule,
		"redis: {url: 'redis://ADDR', cluster: true, cluster_addrs: ['ADDR']}" + rule,
		fmt.Sprintf("redis: {url: 'rediss://ADDR', tls: {ca_file: %[1]q, cert_file: %[1]q, key_file: %q, server_name: cache}}",
			certificate.CertFile, certificate.KeyFile) + rule,
	} {
		line := "preview order --json --config " + writeFile(t, strings.ReplaceAll(text, "ADDR", addr))
		assertKeepsJSON(t, text, old.run(line), current.run(line), true)
		var document any
		require.NoError(t, yaml.Unmarshal([]byte(text), &document))
		collectKeys("", document, used)
	}

	keys, err := exec.Command(compat.Program(t, "testdata/configkeys")).Output()
	require.NoError(t, err)
	require.Contains(t, string(keys), "rules.*.lease.horizon")
	for key := range strings.FieldsSeq(string(keys)) {
		assert.True(t, used["."+key], "no config here sets the release's key %s", key)
	}
}

func collectKeys(path string, document any, into map[string]bool) {
	into[path] = true
	fields, _ := document.(map[string]any)
	for name, value := range fields {
		if path == ".rules" {
			name = "*"
		}
		collectKeys(path+"."+name, value, into)
	}
}
