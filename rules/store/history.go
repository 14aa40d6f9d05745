package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seqlease/seqlease/internal/versions"
	"github.com/seqlease/seqlease/rules"
)

const historyFormat = 1

// A history is what the store notes of an id beside its value.
type history struct {
	Format int `json:"version"`
	// Versions are those that earlier releases kept here, before there was a record. They count as issued.
	Versions []json.RawMessage `json:"versions,omitempty"`
	// Revision is that of the value that a Store wrote last. Any other was written by hand.
	Revision string `json:"revision,omitempty"`
	// Forgot is the latest edit that took versions off this history.
	Forgot int64 `json:"forgot,omitempty"`
	// Deleted is the edit that deleted the rule. It tells a deleted rule from one that Redis lost.
	Deleted int64 `json:"deleted,omitempty"`

	raw string // as it was read, with any fields that only a later release knows
}

func decodeHistory(id, raw string) (history, error) {
	h := history{raw: raw}
	if err := decodePart(id, "history", raw, historyFormat, &h); err != nil {
		return history{}, err
	}
	return h, nil
}

// decodePart reads an id's history or journal, which may be missing.
func decodePart[T any](id, what, raw string, format int, into *T) error {
	if raw == "" {
		return nil
	}
	err := checkFormat(raw, format)
	if err == nil {
		err = json.Unmarshal([]byte(raw), into)
	}
	if err == nil {
		return nil
	}
	if !errors.Is(err, errNewerFormat) {
		err = fmt.Errorf("%w; put it back from a backup, or give it up by deleting the rule with forget", err)
	}
	return brokenf(id, "its %s cannot be read: %w", what, err)
}

func (h history) encode() (string, error) {
	h.Format = historyFormat
	return rewrite(h.raw, h, "version", "versions", "revision", "forgot", "deleted")
}

// rewrite encodes the known fields of a JSON object, and keeps the others that old has.
func rewrite[T any](old string, known T, knownNames ...string) (string, error) {
	encoded, err := json.Marshal(known)
	var fields map[string]json.RawMessage
	if err != nil || json.Unmarshal([]byte(old), &fields) != nil {
		return string(encoded), err
	}
	maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return slices.Contains(knownNames, name) })
	if len(fields) == 0 {
		return string(encoded), nil
	}
	if err := json.Unmarshal(encoded, &fields); err != nil {
		return "", err
	}
	encoded, err = json.Marshal(fields)
	return string(encoded), err
}

// decodeVersion reads one of a history's versions. The fields that format 1
// lacks stand as JSON in its name, and some of them put a mark after its key.
// With an error, the spec holds the pattern if that can be read.
func decodeVersion(raw json.RawMessage) (spec rules.Spec, err error) {
	if err := decodeStrictly(string(raw), &spec); err != nil {
		return versions.Version{Rule: raw}.Spec()
	}
	if strings.HasPrefix(spec.Name, "{") {
		err = decodeStrictly(spec.Name, &spec)
	}
	if spec.Reset == rules.Quarterly || spec.YearStartDay != 0 || spec.Scramble || len(spec.Scope) > 0 {
		spec.Key = strings.TrimSuffix(spec.Key, "#newer")
	}
	return spec, err
}

// earlierVersions returns those of r's versions from before the record that pass
// a test: the history's, and in journal those that a waiver took off it. Only the
// last, or the one that the store has put in force, goes on without a new check.
func (r row) earlierVersions(j journal, wanted func(rules.Spec) bool) (found []versions.Version) {
	if len(r.history.Versions) == 0 {
		return nil
	}
	all := slices.Concat(j.rulesBefore(r.history.Forgot), r.history.Versions)
	for i, raw := range all {
		spec, err := decodeVersion(raw)
		if !wanted(spec) {
			continue
		}
		if err != nil {
			found = append(found, versions.Version{Format: versions.Format, ID: r.id, State: versions.Replaced, Rule: raw})
			continue
		}
		spec.Zone, spec.DayStart = r.spec.Zone, r.spec.DayStart // a history kept neither
		state := versions.Replaced
		if versions.Same(spec, r.spec) && (i == len(all)-1 || !r.isHandWritten()) {
			spec, state = r.spec, versions.Issuing
		}
		found = append(found, versions.NewVersion(r.id, spec, state))
	}
	return found
}
