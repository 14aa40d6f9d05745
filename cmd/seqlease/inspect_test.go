package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/seqlease/seqlease/internal/test/redistest"
)

func TestPreviewWarnsOfLegalMistakes(t *testing.T) {
	c := newCLI(t, "redis://127.0.0.1:"+redistest.FreePort(t))
	code, stdout, stderr := c.run("preview --pattern %Y-{var:site}-{serial:4} --var site=S\u200bH")
	assert.Zero(t, code)
	assert.Contains(t, stdout, "0001")
	assert.Contains(t, stderr, "write {date:yyyy}")
	assert.Contains(t, stderr, `looks just like "SH"`)
	assert.Contains(t, stderr, "was not checked against the versions that have issued")
	c.fails(exitUsage, "preview --pattern RF{check:mod97}{serial:12}", "write {check:rf}")
	assert.NotContains(t, c.ok("preview order --json"), "warnings")
}

func TestPreviewGivesTheRecordsAnswerAndRecordsNothing(t *testing.T) {
	c, _ := withRedis(t)
	c.ok("preview --pattern Q1{serial:3}")
	c.ok("next --pattern Q{serial:4}")
	c.fails(exitUsage, "preview --pattern Q1{serial:3}", "can both print Q1001")
	c.fails(exitUsage, "preview --pattern {serial:10}{check:ch}", "has 26 before its check digit")
}

func TestParseIsStrictUnlessAsked(t *testing.T) {
	c := newCLI(t, "redis://127.0.0.1:"+redistest.FreePort(t))
	c.fails(exitUsage, "parse order so2015052000012４", "invalid number")
	assert.Regexp(t, `number +SO20150520000124\ndate +2015-05-20\n`, c.ok("parse order --loose so2015052000012４"))
	assert.JSONEq(t, `{"number":"C-01A","serial":42}`, c.ok("parse --pattern C-{serial:3:base32} C-Ola --json"))
	c.fails(exitUnavailable, "parse stored A0001", "is not in the config file")
}

func TestParseTriesEarlierVersions(t *testing.T) {
	c, _ := withRedis(t)
	c.ok("rules put ticket --pattern TK{serial:4}")
	c.ok("next ticket")
	c.ok("rules put ticket --pattern TK-{serial:5}")
	assert.JSONEq(t, `{"serial":7}`, c.ok("parse ticket TK-00007 --json"))
	assert.JSONEq(t, `{"serial":7,"earlier_version":"TK{serial:4}"}`, c.ok("parse ticket TK0007 --json"))
	assert.Regexp(t, `number +TK0007\nearlier version +TK\{serial:4\}\nserial +7`, c.ok("parse ticket tk0007 --loose"))
	c.fails(exitUsage, "parse ticket TK7", "check it against TK-{serial:5}")
	c.fails(exitUsage, "parse nothing TK7", "unknown rule")
}

func TestParseUndoesTheScrambleOfAScope(t *testing.T) {
	c, _ := withRedis(t)
	t.Setenv("SEQLEASE_SCRAMBLE_SECRET", "sixteen bytes or more")
	c.ok("rules put hidden --pattern H{serial:9} --scramble --scope tenant")
	number := c.ok("next hidden --var tenant=a")
	assert.JSONEq(t, `{"serial":1}`, c.ok("parse hidden --json --var tenant=a "+number))
	c.fails(exitUsage, "parse hidden "+number, `"tenant"`)
}
