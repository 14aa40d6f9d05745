package config_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/seqlease/seqlease/allocator/config"
	"github.com/seqlease/seqlease/rules"
)

func loadRules(path string) (map[string]rules.Spec, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return config.ReadRules(bytes.NewReader(data), path)
}

func loadRulesNamed(t *testing.T, name, text string) (map[string]rules.Spec, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return loadRules(path)
}

func TestJSONAsOtherLanguagesWriteIt(t *testing.T) {
	want := map[string]rules.Spec{"<<": {Pattern: "INV/{serial:4}", Name: "📦 é", Start: 10, Ordered: true}}
	for writer, text := range map[string]string{
		"clean":                    `{"rules": {"<<": {"pattern": "INV/{serial:4}", "name": "📦 é", "start": 10, "ordered": true}}}`,
		"Python":                   `{"rules": {"<<": {"pattern": "INV/{serial:4}", "name": "\ud83d\udce6 \u00e9", "start": 10.0, "ordered": true, "key": null}}}`,
		"PHP":                      `{"redis":[],"rules":{"<<":{"pattern":"INV\/{serial:4}","name":"\ud83d\udce6 \u00e9","start":10,"ordered":true,"lease":[]}}}`,
		"a colon on the next line": "\t{\"rules\"\n:{\"\\u003c\\u003c\"\n:\t{\"pattern\":\"INV/{serial:4}\",\"name\":\"📦 é\",\"start\":10,\"ordered\":true}}}\n",
	} {
		saved := savedAs(text)
		for _, text := range []string{text, saved["BOM"], saved["UTF-16"], saved["CRLF"]} {
			assert.Equal(t, want, load(t, text).Rules, writer)
			got, err := loadRulesNamed(t, "rules.json", text)
			require.NoError(t, err, writer)
			assert.Equal(t, want, got, writer)
		}
	}
}

func TestErrorsInJSONNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"{\"rules\": {\"r\": {\n\n\"patern\": \"\\/\"}}}":           `rules.json:3: rules.r: "patern" is not a field`,
		"{\"rules\": {\"r\": {},\n\"r\": {}}}":                      `:2: rules: "r" is given twice`,
		"```json\n{}\n```":                                          "remove that line and the last",
		`{"rules": {"r": {"start": 1.000}}}`:                        "rules.r.start: want a whole number",
		`{"rules": {"r": {"name": "\ud83d"}}}`:                      "line 1: a string holds a broken character",
		"{\"rules\": {\"r\": {\"name\": \"\xb1\"}}}":                "save the file as UTF-8",
		"{\"rules\": {\"r\": {\n\"name\": \"a\"\n  \"key\": \"k\"}": "line 3, column 3: this is not JSON",
	} {
		_, err := loadRulesNamed(t, "rules.json", text)
		assert.ErrorContains(t, err, want)
	}
}

func TestErrorsQuoteNamesThatCouldSteerATerminal(t *testing.T) {
	for _, text := range []string{
		`rules: {"a\n\e[2Jb": {start: x}}`, `rules: {"a\n\e[2Jb": {nope: x}}`, `rules: {"a\n\e[2Jb": 7}`, `rules: {"a\n\e[2Jb": {}}`,
		`rules: {r: {vars: {"a\n\e[2Jb": {values: 7}}}}`, `{"rules": {"a\n\u001b[2Jb": {"start": "x"}}}`, `"a\n\e[2Jb": 1`,
	} {
		_, err := config.Load(write(t, text))
		require.ErrorContains(t, err, `"a\n\x1b[2Jb"`, text)
		assert.False(t, strings.ContainsAny(err.Error(), "\n\x1b"), err)
	}
}

func TestScopeLimitsAndFiscalDayInEveryForm(t *testing.T) {
	want := map[string]rules.Spec{"r": {
		Pattern: "P", YearStart: 4, YearStartDay: 6, End: 900, Scramble: true, Scope: []string{"tenant"}, Reset: rules.Quarterly,
		Vars: map[string]rules.VarLimit{"site": {Values: []string{"01", "NO"}}, "tenant": {Form: `\d{2,8}`}},
	}}
	var exported bytes.Buffer
	require.NoError(t, config.WriteRules(&exported, want))
	asJSON, err := json.Marshal(map[string]map[string]rules.Spec{"rules": want})
	require.NoError(t, err)
	const rest = `pattern: P, end: 900, scramble: true, reset: quarterly, vars: {site: {values: [01, NO]}, tenant: {form: '\d{2,8}'}}`
	for _, text := range []string{
		exported.String(), string(asJSON),
		"rules: {r: {year_start: 04-06, scope: [tenant], " + rest + "}}",
		"rules: {r: {year_start_day: 6, year_start: 04, scope: tenant, " + rest + "}}",
	} {
		got, err := loadRules(write(t, text))
		require.NoError(t, err, text)
		assert.True(t, want["r"].Equal(got["r"]), text)
	}

	got, err := loadRules(write(t, "rules: {a: &a {year_start: 04-06}, b: {<<: *a, year_start: 7}}"))
	require.NoError(t, err)
	assert.Equal(t, rules.Spec{YearStart: 7}, got["b"], "a month of its own drops the merged day")

	for fields, want := range map[string]string{
		"year_start: 31-03":                 `rules.r.year_start: "31-03" is not a month`,
		"scope: {a: b}":                     "rules.r.scope: want a list of variable names",
		"vars: {site: {value: [a]}}":        `rules.r.vars.site: "value" is not a field here; use values, form`,
		"vars: {site: {values: [a, null]}}": "rules.r.vars.site.values: an item is empty or null",
	} {
		_, err := loadRules(write(t, "rules: {r: {"+fields+"}}"))
		assert.ErrorContains(t, err, want)
	}
}

func TestAFileOfTooManyValuesIsRefusedBeforeItIsParsed(t *testing.T) {
	_, err := loadRules(write(t, "rules: ["+strings.Repeat("a,", 3_000_000)))
	assert.ErrorContains(t, err, "too many values; import it in parts")
}
