package compat_test

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/internal/test/harness"
	"github.com/seqlease/seqlease/internal/test/redistest"
)

var latest = releases[len(releases)-1]

func TestScriptsAndClientsGetTheSameAnswers(t *testing.T) {
	t.Parallel()
	today, server := stored(t, latest)
	initBesideAStop(t, today)
	assertAnswers(t, fixture(latest, "interface.answers.json"), follow(t, today, server, latest, "interface"))
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z]+) `)
	flagLine    = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)( \S+)?  `)
)

// flagsOf returns a line for a command and each below it, with its flags. A flag that takes a value ends in "=".
func flagsOf(c harness.Command, command string) []string {
	help := c.Run(command + " --help")
	line := "seqlease" + command + ":"
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		for name := range strings.FieldsSeq(match[1] + " " + match[2]) {
			line += " " + name + strings.Repeat("=", min(len(match[3]), 1))
		}
	}
	lines := []string{line}
	if _, below, isGroup := strings.Cut(help, " [command]\n"); isGroup {
		for _, match := range commandLine.FindAllStringSubmatch(below, -1) {
			if name := match[1]; name != "help" && name != "seqlease" && name != "completion" {
				lines = append(lines, flagsOf(c, command+" "+name)...)
			}
		}
	}
	return lines
}

func TestEveryCommandKeepsItsFlags(t *testing.T) {
	t.Parallel()
	golden, err := os.ReadFile(fixture(latest, "flags.txt"))
	require.NoError(t, err)
	today := map[string][]string{}
	for _, line := range flagsOf(harness.Seqlease(t), "") {
		command, flags, _ := strings.Cut(line, ":")
		today[command] = strings.Fields(flags)
	}
	for line := range strings.Lines(string(golden)) {
		command, flags, _ := strings.Cut(line, ":")
		assert.Subset(t, today[command], strings.Fields(flags), command)
	}
}

// The fixtures' config has the other keys.
func TestEveryConfigKeyStillLoads(t *testing.T) {
	t.Parallel()
	certificate, secret := redistest.NewCertificate(t), harness.File(t, "a secret for fixtures only")
	for _, text := range []string{
		"lease: {size: 5}\non_loss: skip\nloss_skip: 5000\nscramble_secret_file: " + secret,
		"redis: {url: 'redis://cache/1', password: secret, durable: true}",
		"redis: {password_file: " + secret + ", sentinel: {master: main, addrs: ['a:26379'], username: watcher, password: secret}}",
		"redis: {sentinel: {master: main, addrs: ['a:26379'], password_file: " + secret + "}}",
		"redis: {url: 'redis://cache', cluster: true, cluster_addrs: ['b:6379']}",
		fmt.Sprintf("redis: {url: 'rediss://cache', tls: {ca_file: %[1]q, cert_file: %[1]q, key_file: %q, server_name: cache}}", certificate.CertFile, certificate.KeyFile),
		"ledger: {url: 'postgres://app@db/shop', stand_in: true, keep: 30d}",
		"rules: {a: {pattern: 'A{var:v}-{fy:yy}{serial:4}', year_start: '04-06', vars: {v: {form: '[A-Z]+'}}}}",
	} {
		_, err := config.Load(harness.File(t, text))
		assert.NoError(t, err, text)
	}
}
