package config_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
)

func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "seqlease.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	cfg, err := config.Load(write(t, text))
	require.NoError(t, err, text)
	return cfg
}

// savedAs returns text as editors and shells save it.
func savedAs(text string) map[string]string {
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(text)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	return map[string]string{
		"CRLF": strings.ReplaceAll(text, "\n", "\r\n"), "BOM": "\uFEFF" + text, "UTF-16": string(wide),
		"document marks": "---\n" + text + "---\n", "trailing spaces": strings.ReplaceAll(text, "\n", "  \n"),
	}
}

func TestExampleReadsTheSameHoweverItIsSaved(t *testing.T) {
	example, err := os.ReadFile("../../seqlease.example.yaml")
	require.NoError(t, err)
	want := load(t, string(example))
	require.Len(t, want.Rules, 6)
	for name, text := range savedAs(string(example)) {
		assert.Equal(t, want, load(t, text), name)
	}
}

func TestExportedRulesReadBackHoweverTheyAreSaved(t *testing.T) {
	want := map[string]rules.Spec{
		"销售单号": {Pattern: "{date:yyMMdd} #{serial:4}", Name: "no", DayStart: "04:00", Retain: rules.Duration(720 * time.Hour)},
		"007":  {Pattern: "A: {serial:4}", Key: "010", Lease: rules.Lease{Min: 2, Horizon: rules.Duration(time.Minute)}},
		"<<":   {Pattern: "null", Name: "~"},
	}
	var file bytes.Buffer
	require.NoError(t, config.WriteRules(&file, want))
	for name, text := range savedAs(file.String()) {
		got, err := loadRules(write(t, text))
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestWaysToWriteOneRule(t *testing.T) {
	want := rules.Spec{Pattern: "R{date:yyMMdd}{serial:4}", DayStart: "04:00", Retain: rules.Duration(720 * time.Hour), Reset: rules.Daily, Start: 100, Ordered: true}
	for _, text := range []string{
		"rules:\n  r:\n    pattern: R{date:yyMMdd}{serial:4}\n    day_start: 04:00\n    retain: 30d\n    reset: Daily\n    start: 0100\n    ordered: yes\n",
		"{\n\t\"rules\": {\"r\": {\"pattern\":\"R{date:yyMMdd}{serial:4}\",\"day_start\":\"04:00\",\"retain\":\"720h\",\"reset\":\"day\",\"start\":100,\"ordered\":true}}\n}",
		"rules:\n  base: &base {pattern: 'B{date:yyMMdd}{serial:4}', day_start: '04:00', retain: 30d, reset: DAY, start: '100', ordered: true}\n" +
			"  r:\n    pattern: 'R{date:yyMMdd}{serial:4}'\n    <<: *base\n",
	} {
		assert.Equal(t, want, load(t, text).Rules["r"])
	}
	assert.Empty(t, load(t, "# nothing yet\n").Rules)
}

func TestErrorsNameTheFileTheFieldAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		"redis:\n  key_prefx: a":                          `:2: redis: "key_prefx" is not a field here; use url, sentinel`,
		"rules:\n  r:\n    pattern: {serial:4}":           ":3: rules.r.pattern: YAML reads a value that starts with { or [ as a map or list; put it in quotes",
		"rules:\n  r:\n    pattern: {date:yy}{serial:4}":  "put each pattern and prefix in quotes",
		"rules:\n  r:\n    pattern: INV #{serial:4}":      "rules.r.pattern: YAML reads a space and # as the start of a comment",
		"lease: {horizon: 30}":                            ":1: lease.horizon: want a positive duration with its unit, such as 500ms, 30s",
		"lease: {min: 100, max: 10}":                      "lease: min 100 is above max 10; lower min or raise max",
		"ledger: postgres://app:s3cret@db/shop":           "they are url, stand_in, keep",
		"lease: 1000":                                     "lease: want fields",
		"lease:\n  size: 1,000":                           "lease.size: want a whole number of 1 or more",
		"rules: {r: {pattern: 'A{serial:4}', start: 0}}":  "rules.r.start: want a whole number of 1 or more",
		"rules: {r: {pattern: 'A{serial:4}', reset: 1d}}": `rules.r.reset: "1d" is not a reset`,
		"rules: {r: {pattern: 'A{serial}'}}":              `invalid rule "r": pattern: position 2`,
		"rules:\n  r:\n":                                  `invalid rule "r": pattern: it is missing`,
		"zone: UTC\nzone: UTC":                            `:2: the file: "zone" is given twice`,
		"zone: UTC\n---\nzone: UTC":                       "a second document",
		"zone: CST+8":                                     "zone: ",
		"exact_clock: maybe":                              "exact_clock: want true or false",
		"redis: {key_prefix: ''}":                         "redis.key_prefix: it cannot be empty",
		"redis: {rules_key: '{a}'}":                       "rules_key: a key cannot hold braces",
		"redis: {sentinel: {master: m}}":                  "redis.sentinel: give both master and addrs",
		"redis: {tls: {ca_file: missing.pem}}":            "redis.tls.ca_file: ",
		"redis: {tls: {server_name: a}}":                  "redis.url: TLS settings need a URL that starts with rediss://",
		"redis:\n\turl: x":                                "indent with spaces",
		"zone: \xb1\xb1\xbe\xa9":                          "save the file as UTF-8",
		"#" + strings.Repeat("x", 1<<20):                  "larger than 1 MiB",
		"redis: redis://:s3cret@127.0.0.1":                "redis: want fields",
		"redis: {url:redis://:s3cret@127.0.0.1}":          `"url…" is not a field`,
		"redis: {url: 'redis://:s3cret/@127.0.0.1'}":      "redis.url: ",
		"redis: {sentinel: {password: *s3cret}}":          "put it in quotes",
		"redis: {password: a,s3cret}":                     "holds a comma in quotes",

		"redis: {tls: {cert_file: s3cret}}":                          "redis.tls.cert_file: ",
		"redis: {tls: {cert_file: seqlease.yaml, key_file: s3cret}}": "redis.tls.key_file: ",
	} {
		_, err := config.Load(write(t, text))
		require.ErrorContains(t, err, "seqlease.yaml:", want)
		assert.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}

func TestEnvironmentOverridesTheURL(t *testing.T) {
	t.Setenv("SEQLEASE_REDIS_URL", "redis://127.0.0.1:7000")
	assert.Equal(t, "redis://127.0.0.1:7000", load(t, "redis: {url: 'redis://127.0.0.1:1'}").Redis.URL)
	t.Setenv("SEQLEASE_REDIS_URL", "nonsense")
	_, err := config.Load("")
	assert.ErrorContains(t, err, "SEQLEASE_REDIS_URL: redis.url")
}
