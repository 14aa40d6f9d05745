package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

const (
	newestValueFormat = 3
	maxValueBytes     = 4 << 10
)

var errNewerFormat = errors.New("a newer seqlease wrote it; upgrade this one")

// A storedValue is a rule in JSON.
type storedValue struct {
	Format int `json:"version"`
	// Edit rises with each write, so that undoing an edit does not bring its revision back.
	Edit int64 `json:"edit,omitempty"`
	rules.Spec
}

// formatOf returns the lowest format that can hold rule.
func formatOf(rule *rules.Rule) int {
	switch s := rule.Spec(); {
	case s.Gapless:
		return 3
	case s.Reset == rules.Quarterly || s.YearStartDay != 0 || s.End != 0 || len(s.Scope)+len(s.Vars) > 0 || rule.Fingerprint() != "":
		return 2
	}
	return 1
}

func revisionOf(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:8])
}

func encode(rule *rules.Rule, edit int64) (string, error) {
	value, err := json.Marshal(storedValue{formatOf(rule), edit, rule.Spec()})
	if len(value) > maxValueBytes {
		err = fmt.Errorf("%w %q: it takes %d bytes to store; shorten it to %d", rules.ErrInvalidRule, rule.ID(), len(value), maxValueBytes)
	}
	return string(value), err
}

func decode(value string) (rules.Spec, error) {
	if len(value) > maxValueBytes {
		return rules.Spec{}, fmt.Errorf("it is %d bytes; shorten it to %d", len(value), maxValueBytes)
	}
	value = strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF"))
	if !strings.HasPrefix(value, "{") {
		return decodeOlderForm(value)
	}
	if err := checkFormat(value, newestValueFormat); err != nil {
		return rules.Spec{}, err
	}
	var stored storedValue
	err := decodeStrictly(value, &stored)
	return stored.Spec, err
}

// checkFormat comes before decoding a JSON object, since a newer format may give any field another meaning.
func checkFormat(object string, newest int) error {
	var header struct {
		Format int `json:"version"`
	}
	switch err := json.Unmarshal([]byte(object), &header); {
	case header.Format > newest:
		return fmt.Errorf("it has format version %d, so %w", header.Format, errNewerFormat)
	case err == nil && header.Format < 1:
		return errors.New(`it has no format version; add "version": 1`)
	default:
		return err
	}
}

func decodeStrictly[T any](text string, into *T) error {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}
