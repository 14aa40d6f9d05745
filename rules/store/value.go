package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

// A value has format 2 only if it needs to, so that a release that knows only
// format 1 goes on reading plain rules, and neither uses nor overwrites the others.
const (
	plainValueFormat    = 1
	extendedValueFormat = 2
	maxValueBytes       = 4 << 10
)

var errNewerFormat = errors.New("a newer seqlease wrote it; upgrade this one")

func newerFormat(version int) error {
	return fmt.Errorf("it has format version %d, so %w", version, errNewerFormat)
}

// extensions are the settings that format 1 lacks.
type extensions struct {
	Reset        rules.Reset               `json:"reset,omitempty"`
	YearStartDay int                       `json:"year_start_day,omitempty"`
	End          int64                     `json:"end,omitempty"`
	Scramble     bool                      `json:"scramble,omitempty"`
	Scope        rules.Names               `json:"scope,omitempty"`
	Vars         map[string]rules.VarLimit `json:"vars,omitzero"`
}

// changeCounters reports whether a rule without e would count on other keys, or print their serials in another way.
func (e extensions) changeCounters() bool {
	e.End, e.Vars = 0, nil
	return !e.isZero()
}

func (e extensions) isZero() bool { return reflect.ValueOf(e).IsZero() }

// splitExtensions returns spec as far as format 1 can say it, and the rest.
func splitExtensions(spec rules.Spec) (rules.Spec, extensions) {
	var rest extensions
	if spec.Reset == rules.Quarterly {
		rest.Reset, spec.Reset = spec.Reset, rules.Never
	}
	rest.YearStartDay, spec.YearStartDay = spec.YearStartDay, 0
	rest.End, spec.End = spec.End, 0
	rest.Scramble, spec.Scramble = spec.Scramble, false
	rest.Scope, spec.Scope = spec.Scope, nil
	rest.Vars, spec.Vars = spec.Vars, nil
	return spec, rest
}

func revisionOf(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:8])
}

func encode(rule *rules.Rule, edit int64) (string, error) {
	doc := struct {
		Version int `json:"version"`
		// Edit rises with each write, so that undoing an edit does not bring its revision back.
		Edit int64 `json:"edit,omitempty"`
		rules.Spec
	}{plainValueFormat, edit, rule.Spec()}
	if _, rest := splitExtensions(doc.Spec); !rest.isZero() || rule.Fingerprint() != "" {
		doc.Version = extendedValueFormat
	}
	value, err := json.Marshal(doc)
	if len(value) > maxValueBytes {
		err = fmt.Errorf("%w %q: it takes %d bytes to store; shorten it to %d", rules.ErrInvalidRule, rule.ID(), len(value), maxValueBytes)
	}
	return string(value), err
}

func decode(value string) (rules.Spec, error) {
	if len(value) > maxValueBytes {
		return rules.Spec{}, fmt.Errorf("it is %d bytes; shorten it to %d", len(value), maxValueBytes)
	}
	if value = trimmed(value); !strings.HasPrefix(value, "{") {
		return decodeOlderForm(value)
	}
	if _, err := decodePattern(value); err != nil {
		return rules.Spec{}, err
	}
	var doc struct {
		Version int   `json:"version"`
		Edit    int64 `json:"edit"`
		rules.Spec
	}
	if err := decodeStrictly(value, &doc); err != nil {
		return rules.Spec{}, err
	}
	return doc.Spec, nil
}

// decodePattern reads only the format and the pattern of a JSON value. The
// format comes first, since a newer one may give any field another meaning.
func decodePattern(value string) (string, error) {
	var header struct {
		Version int    `json:"version"`
		Pattern string `json:"pattern"`
	}
	switch err := json.Unmarshal([]byte(value), &header); {
	case header.Version > extendedValueFormat:
		return "", newerFormat(header.Version)
	case err != nil:
		return "", err
	case header.Version < plainValueFormat:
		return header.Pattern, errors.New(`it has no format version; add "version": 1`)
	}
	return header.Pattern, nil
}

func decodeStrictly[T any](text string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func trimmed(value string) string { return strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF")) }

// openingOfValue returns text that starts every number of a value, even of one
// that cannot be used. It fails for a value that is a rule in no form, from
// which nothing can issue.
func openingOfValue(value string) (opening string, isRule bool) {
	if value = trimmed(value); strings.HasPrefix(value, "{") {
		pattern, _ := decodePattern(value)
		return openingOf(pattern), true
	}
	spec, _ := decodeOlderForm(value)
	return openingOf(spec.Pattern), strings.ContainsAny(value, ":：{")
}

// openingOf returns the fixed text that starts a pattern.
func openingOf(pattern string) string {
	opening, _, _ := strings.Cut(pattern, "{")
	return opening
}

// mayClash reports whether rules with two openings can print one number.
func mayClash(a, b string) bool { return strings.HasPrefix(a, b) || strings.HasPrefix(b, a) }
