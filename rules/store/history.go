package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/seqlease/seqlease/rules"
)

// historyFormat must stay 1 while the first release is supported: it stops
// reading every rule when it meets a history of another format.
const historyFormat = 1

// historyFields is a history as it is stored, with its versions read as V.
type historyFields[V any] struct {
	Format   int `json:"version"`
	Versions []V `json:"versions,omitempty"`
	// Revision is that of the value that a Store wrote last. Any other was written by hand.
	Revision string `json:"revision,omitempty"`
	// Forgot is the latest edit that gave versions up on purpose, so that watchers can too.
	Forgot int64 `json:"forgot,omitempty"`
	// Deleted is the edit that deleted the rule. It tells a deleted rule from one that Redis lost.
	Deleted int64 `json:"deleted,omitempty"`
}

// A history is every way in which one id has numbered. Those numbers are in
// use, so a later rule must keep clear of them even when their rule is gone.
type history struct {
	historyFields[version]
	raw string // as it was read, with any fields that only a later release knows
	err error  // why it cannot be read
}

func decodeHistory(raw string) history {
	if raw == "" {
		return history{}
	}
	fields, err := decodeHistoryAs[version](raw)
	return history{historyFields: fields, raw: raw, err: err}
}

func decodeHistoryAs[V any](raw string) (historyFields[V], error) {
	var fields historyFields[V]
	err := json.Unmarshal([]byte(raw), &fields)
	if err = formatError(fields.Format, historyFormat, err); err != nil {
		return historyFields[V]{}, err
	}
	return fields, nil
}

// formatError judges a stored JSON object by its format, and then by the error from decoding it.
func formatError(format, known int, err error) error {
	switch {
	case format > known:
		return newerFormat(format)
	case err == nil && format != known:
		return errors.New("it has no format version")
	}
	return err
}

func (h history) encode() (string, error) {
	h.Format = historyFormat
	return rewrite(h.raw, h.historyFields, "version", "versions", "revision", "forgot", "deleted")
}

// rewrite encodes the known fields of a JSON object, and keeps the others that old has.
func rewrite[T any](old string, known T, knownNames ...string) (string, error) {
	encoded, err := json.Marshal(known)
	var fields map[string]json.RawMessage
	if err != nil || old == "" || json.Unmarshal([]byte(old), &fields) != nil {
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

// A version is one way of numbering.
//
// The first release drops the fields that it does not know when it rewrites a
// history, and fails on a reset that it does not know. So a version's extensions
// are stored as JSON inside its name, which a version has no other use for.
// If they change its counters, its key ends in [foreignKeyMark].
type version struct {
	spec rules.Spec
	raw  string // as it was read, and is written again
	err  error  // why spec is not the whole of raw
}

// foreignKeyMark keeps the first release from taking a version for a plain rule
// with the same text. It would accept that rule, believing that they share counters.
const foreignKeyMark = "#newer"

func (v version) MarshalJSON() ([]byte, error) {
	if v.raw != "" {
		return []byte(v.raw), nil
	}
	plain, rest := splitExtensions(v.spec)
	if !rest.isZero() {
		name, err := json.Marshal(rest)
		if err != nil {
			return nil, err
		}
		plain.Name = string(name)
	}
	if rest.changeCounters() {
		plain.Key += foreignKeyMark
	}
	return json.Marshal(plain)
}

// UnmarshalJSON keeps its error in the version, so that the rest of the history stays readable.
func (v *version) UnmarshalJSON(data []byte) error {
	*v = decodeVersion(string(data))
	return nil
}

func decodeVersion(raw string) version {
	v := version{raw: raw}
	if v.err = decodeStrictly(v.raw, &v.spec); v.err != nil {
		var known gist
		_ = json.Unmarshal([]byte(raw), &known) // with no pattern, it may have printed anything
		v.spec = rules.Spec{Pattern: known.Pattern}
		return v
	}
	if name := v.spec.Name; len(name) > 0 && name[0] == '{' {
		pattern := v.spec.Pattern
		v.err = decodeStrictly(name, &v.spec)
		v.spec.Pattern = pattern
	}
	if _, rest := splitExtensions(v.spec); rest.changeCounters() {
		v.spec.Key = strings.TrimSuffix(v.spec.Key, foreignKeyMark)
	}
	v.spec = numbering(v.spec)
	return v
}

// A gist is as much of a version as it takes to find its neighbours.
type gist struct {
	Pattern string `json:"pattern"`
	Key     string `json:"key"`
}

// numbering strips the fields that have no bearing on which numbers a rule can repeat.
func numbering(spec rules.Spec) rules.Spec {
	spec.Name, spec.Zone, spec.DayStart, spec.Ordered = "", "", "", false
	spec.Lease, spec.OnLoss, spec.LossSkip = rules.Lease{}, "", 0
	return spec
}

func (v version) is(rule *rules.Rule) bool {
	return rule != nil && v.err == nil && v.spec.Equal(numbering(rule.Spec()))
}

func (h history) has(rule *rules.Rule) bool {
	return slices.ContainsFunc(h.Versions, func(v version) bool { return v.is(rule) })
}

// record adds rule, which may be nil, to the versions.
func (h *history) record(rule *rules.Rule) {
	if rule != nil && !h.has(rule) {
		h.Versions = append(slices.Clip(h.Versions), version{spec: numbering(rule.Spec())})
	}
}

// unreadable is the error for an id's history or journal, which stands under key.
func unreadable(id, what, key string, err error) error {
	if !errors.Is(err, errNewerFormat) {
		err = fmt.Errorf("%w; put it back from a backup, or give it up by deleting the rule with forget", err)
	}
	return brokenf(id, "its %s in %q cannot be read: %w", what, key, err)
}
