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
	formatVersion = 1
	maxValueBytes = 4 << 10
)

var errNewerFormat = errors.New("a newer seqlease wrote it; upgrade this one")

// document is a rule as it is stored.
type document struct {
	Version int `json:"version"`
	// Edit rises with each write, so that undoing an edit does not bring its revision back.
	Edit int64 `json:"edit,omitempty"`
	rules.Spec
}

func (s *Store) entryOf(id, value string) Entry {
	entry := Entry{ID: id, Revision: revisionOf(value)}
	doc, err := decode(value)
	if err != nil {
		entry.Err = fmt.Errorf("%w %.128q: its stored value cannot be read: %w", rules.ErrInvalidRule, id, err)
		return entry
	}
	entry.Rule, entry.Err = rules.Compile(id, doc.Spec, s.defaults)
	entry.mayHaveIssued = entry.Rule
	return entry
}

func revisionOf(value string) string {
	sum := sha256.Sum256([]byte(value))
	return hex.EncodeToString(sum[:8])
}

func encode(rule *rules.Rule, edit int64) (string, error) {
	value, err := json.Marshal(document{Version: formatVersion, Edit: edit, Spec: rule.Spec()})
	if len(value) > maxValueBytes {
		err = fmt.Errorf("%w %q: it takes %d bytes to store; shorten it to %d", rules.ErrInvalidRule, rule.ID(), len(value), maxValueBytes)
	}
	return string(value), err
}

func decode(value string) (document, error) {
	if len(value) > maxValueBytes {
		return document{}, fmt.Errorf("it is %d bytes; shorten it to %d", len(value), maxValueBytes)
	}
	value = strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF"))
	if !strings.HasPrefix(value, "{") {
		spec, err := decodeOlderForm(value)
		return document{Spec: spec}, err
	}
	// The version comes first, since a newer format may give any field another meaning.
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal([]byte(value), &header); {
	case err != nil:
		return document{}, err
	case header.Version > formatVersion:
		return document{}, fmt.Errorf("it has format version %d, so %w", header.Version, errNewerFormat)
	case header.Version != formatVersion:
		return document{}, errors.New(`it has no format version; add "version": 1`)
	}
	var doc document
	decoder := json.NewDecoder(strings.NewReader(value))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&doc)
	return doc, err
}
