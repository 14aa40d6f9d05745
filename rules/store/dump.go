package store

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"unicode/utf8"

	"github.com/seqlease/seqlease/internal/versions"
)

// Dump is all that a store holds, as it is stored, so it also carries what this release cannot read.
type Dump struct {
	// Edits is the store's count of edits.
	Edits int64 `json:"edits"`
	// Records is in order of id.
	Records []Record `json:"records"`
	// Versions is the record of versions, of rules from any source.
	Versions []versions.Version `json:"versions,omitempty"`
}

// Rules counts the stored rules, without those that are deleted.
func (d Dump) Rules() (count int) {
	for _, record := range d.Records {
		if record.Value != "" {
			count++
		}
	}
	return count
}

// Record is what a store holds for one id. A part that is missing is empty.
type Record struct{ ID, Value, History, Journal string }

func (r Record) size() int { return len(r.ID) + len(r.Value) + len(r.History) + len(r.Journal) }

// recordJSON is a Record in JSON, which can hold only UTF-8. Any other record has its parts in base64.
type recordJSON struct {
	ID      string `json:"id"`
	Value   string `json:"value,omitempty"`
	History string `json:"history,omitempty"`
	Journal string `json:"journal,omitempty"`
	Base64  bool   `json:"base64,omitempty"`
}

func (r *recordJSON) parts() []*string { return []*string{&r.ID, &r.Value, &r.History, &r.Journal} }

// MarshalJSON implements [json.Marshaler], and keeps every byte.
func (r Record) MarshalJSON() ([]byte, error) {
	out := recordJSON{ID: r.ID, Value: r.Value, History: r.History, Journal: r.Journal}
	for _, part := range out.parts() {
		out.Base64 = out.Base64 || !utf8.ValidString(*part)
	}
	if out.Base64 {
		for _, part := range out.parts() {
			*part = base64.StdEncoding.EncodeToString([]byte(*part))
		}
	}
	return json.Marshal(out)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (r *Record) UnmarshalJSON(data []byte) error {
	var in recordJSON
	if err := decodeStrictly(string(data), &in); err != nil {
		return err
	}
	if in.Base64 {
		for _, part := range in.parts() {
			decoded, err := base64.StdEncoding.DecodeString(*part)
			if err != nil {
				return err
			}
			*part = string(decoded)
		}
	}
	*r = Record{ID: in.ID, Value: in.Value, History: in.History, Journal: in.Journal}
	return nil
}

// Dump reads the whole store as of one count of edits.
func (s *Store) Dump(ctx context.Context) (Dump, error) {
	if err := s.refill(ctx); err != nil {
		return Dump{}, err
	}
	snap, records, err := s.readRecords(ctx)
	if err != nil {
		return Dump{}, err
	}
	dump := Dump{Edits: snap.edits, Records: []Record{}}
	for _, id := range sortedKeys(records) {
		dump.Records = append(dump.Records, records[id])
	}
	dump.Versions, err = s.record.Versions(ctx, func(versions.Version) bool { return true })
	return dump, err
}

// readRecords reads all that Redis holds, again and again until no edit comes in the middle.
func (s *Store) readRecords(ctx context.Context) (*snapshot, map[string]Record, error) {
	for range maxCommitTries {
		snap, err := s.readWhole(ctx)
		if err != nil {
			return nil, nil, err
		}
		records, err := s.withJournals(ctx, snap)
		if err != nil {
			return nil, nil, err
		}
		if h, err := s.readHead(ctx); err != nil || h.edits == snap.edits {
			return snap, records, err
		}
	}
	return nil, nil, errCrowded
}

func (s *Store) withJournals(ctx context.Context, snap *snapshot) (map[string]Record, error) {
	journals, err := read(ctx, s, func(r reader) (map[string]string, error) { return r.allFields(s.journalKey()) })
	records := map[string]Record{}
	for _, hash := range []map[string]string{snap.values, snap.histories, journals} {
		for id := range hash {
			records[id] = Record{ID: id, Value: snap.values[id], History: snap.histories[id], Journal: journals[id]}
		}
	}
	return records, err
}

func snapshotOf(records map[string]Record) *snapshot {
	snap := &snapshot{values: map[string]string{}, histories: map[string]string{}}
	for id, record := range records {
		snap.histories[id] = record.History
		if record.Value != "" {
			snap.values[id] = record.Value
		}
	}
	snap.size = len(snap.values)
	return snap
}
