package store

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"os/user"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seqlease/seqlease/rules"
)

const (
	journalFormat  = 1
	maxJournalSize = 100
	maxEditorRunes = 200
)

// History is what the store remembers of one id.
type History struct {
	ID string `json:"id"`
	// Edits holds the last 100, newest first.
	Edits []Edit `json:"edits"`
	// Versions holds the ways in which the id has issued numbers, oldest first.
	Versions []rules.Spec `json:"versions"`
}

// Edit is one change to a stored rule.
type Edit struct {
	Action Action `json:"action"`
	// Time, by the editor's clock, and By are zero if the action is [Unrecorded].
	Time time.Time `json:"time,omitzero"`
	By   string    `json:"by,omitempty"`
	// Revision and Rule are what the edit left. They are zero if it left no rule.
	Revision string     `json:"revision,omitempty"`
	Rule     rules.Spec `json:"rule,omitzero"`
	// Changed names the fields that differ from the edit before.
	Changed []string `json:"changed,omitempty"`
}

// Action is the kind of an [Edit].
type Action string

// The actions.
const (
	Created    Action = "created"
	Updated    Action = "updated"
	Deleted    Action = "deleted"
	Forgotten  Action = "forgotten"  // deleted, and its versions given up
	Unrecorded Action = "unrecorded" // written or removed by hand, or by a release that kept no journal
)

type editorKey struct{}

// WithEditor returns a context under which edits are recorded as made by who,
// cut to 200 characters. Without it, or if who is empty, they are recorded as
// the process's user@host. The name is taken on trust.
func WithEditor(ctx context.Context, who string) context.Context {
	return context.WithValue(ctx, editorKey{}, who)
}

func editorOf(ctx context.Context) string {
	who, _ := ctx.Value(editorKey{}).(string)
	if name := []rune(strings.TrimSpace(who)); len(name) > 0 {
		return string(name[:min(len(name), maxEditorRunes)])
	}
	return processOwner()
}

var processOwner = sync.OnceValue(func() string {
	name := "unknown"
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	host, _ := os.Hostname()
	return name + "@" + host
})

// A journal is one id's edits, oldest first.
type journal struct {
	Format int               `json:"version"`
	Edits  []json.RawMessage `json:"edits"` // each a note, kept as it was written
	raw    string
}

// A note is an [Edit] as it is stored.
type note struct {
	Action   Action          `json:"action"`
	Edit     int64           `json:"edit,omitempty"`
	Time     time.Time       `json:"time,omitzero"`
	By       string          `json:"by,omitempty"`
	Revision string          `json:"revision,omitempty"`
	Rule     json.RawMessage `json:"rule,omitempty"`
}

func decodeJournal(id, raw string) (journal, error) {
	j := journal{raw: raw}
	if err := decodePart(id, "journal", raw, journalFormat, &j); err != nil {
		return journal{}, err
	}
	return j, nil
}

// readableJournal is empty if raw cannot be read.
func readableJournal(raw string) journal {
	j, _ := decodeJournal("", raw)
	return j
}

func (j journal) encode() (string, error) {
	j.Format, j.Edits = journalFormat, j.Edits[max(0, len(j.Edits)-maxJournalSize):]
	return rewrite(j.raw, j, "version", "edits")
}

// noteOf returns as much of a note as this release can read.
func noteOf(raw json.RawMessage) note {
	n := note{Action: Unrecorded}
	_ = json.Unmarshal(raw, &n)
	return n
}

func (j journal) has(edit json.RawMessage) bool {
	return slices.ContainsFunc(j.Edits, func(other json.RawMessage) bool { return slices.Equal(edit, other) })
}

// follows reports whether j passes through the last edit of earlier. A revision
// would not show that: it can come again after a loss, when the count of edits starts afresh.
func (j journal) follows(earlier journal) bool {
	return len(earlier.Edits) > 0 && j.has(earlier.Edits[len(earlier.Edits)-1])
}

// add appends n, which left the given rule. One with no pattern is none.
func (j *journal) add(n note, left rules.Spec) (err error) {
	if left.Pattern != "" {
		if n.Rule, err = json.Marshal(left); err != nil {
			return err
		}
	}
	encoded, err := json.Marshal(n)
	j.Edits = append(j.Edits, encoded)
	return err
}

// catchUp notes what r holds, if the journal's last edit did not leave that.
func (j *journal) catchUp(r row) error {
	var last note
	if len(j.Edits) > 0 {
		last = noteOf(j.Edits[len(j.Edits)-1])
	}
	if last.Revision == r.revision {
		return nil
	}
	return j.add(note{Action: Unrecorded, Revision: r.revision}, r.spec)
}

// rulesBefore returns the rules that were stored before an edit, since they were last given up.
func (j journal) rulesBefore(edit int64) (stored []json.RawMessage) {
	for _, raw := range j.Edits {
		switch n := noteOf(raw); {
		case n.Action == Forgotten:
			stored = nil
		case n.Edit >= edit:
			return stored
		case n.Rule != nil:
			stored = append(stored, n.Rule)
		}
	}
	return stored
}

// History returns the edits and versions of an id, even after its rule was
// deleted. A rule from a file or from code has versions, but no edits.
func (s *Store) History(ctx context.Context, id string) (History, error) {
	snap, err := s.lookAt(ctx, []string{id})
	if err != nil {
		return History{}, err
	}
	r := snap.row(id)
	j, err := s.journalOf(ctx, id)
	if err == nil {
		err = cmp.Or(r.historyErr, j.catchUp(r), s.record.Learn(ctx, r.earlierVersions(j, anySpec)))
	}
	if err != nil {
		return History{}, err
	}
	onRecord, err := s.versionsOf(ctx, id)
	if err != nil {
		return History{}, err
	}
	if len(j.Edits)+len(onRecord) == 0 && r.history.raw == "" && s.fixed[id] == nil {
		return History{}, unknown(id)
	}
	h := History{ID: id, Edits: j.edits(), Versions: []rules.Spec{}}
	for _, v := range onRecord {
		spec, _ := v.Spec() // it shows as much as can be read
		h.Versions = append(h.Versions, spec)
	}
	return h, nil
}

func (s *Store) journalOf(ctx context.Context, id string) (journal, error) {
	journals, err := s.readJournals(ctx, []string{id})
	if err != nil {
		return journal{}, err
	}
	return decodeJournal(id, journals[id])
}

// edits returns the journal, newest first.
func (j journal) edits() []Edit {
	edits := make([]Edit, len(j.Edits))
	for i := range edits {
		n := noteOf(j.Edits[i])
		edits[i] = Edit{Action: n.Action, Time: n.Time, By: n.By, Revision: n.Revision}
		_ = json.Unmarshal(n.Rule, &edits[i].Rule) // it shows the fields that this release knows
		if i > 0 && edits[i].Rule.Pattern != "" && edits[i-1].Rule.Pattern != "" {
			edits[i].Changed = changedFields(edits[i-1].Rule, edits[i].Rule)
		}
	}
	slices.Reverse(edits)
	return edits[:min(len(edits), maxJournalSize)]
}

func changedFields(before, after rules.Spec) (names []string) {
	for field, value := range reflect.ValueOf(after).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(before).FieldByIndex(field.Index).Interface()) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}
