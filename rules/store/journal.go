package store

import (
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
	maxEditorRunes = 128
)

// History is what the store remembers of one id.
type History struct {
	ID string `json:"id"`
	// Edits holds the last 100, newest first.
	Edits []Edit `json:"edits"`
	// Versions holds the ways in which the id has numbered, oldest first,
	// without the fields that have no bearing on that.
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
// cut to 128 characters. Without it, or if who is empty, they are recorded as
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

// A journal is one id's edits, oldest first. It has a key of its own because
// the first release erases what it does not know from a history.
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

func (s *Store) decodeJournal(id, raw string) (journal, error) {
	j := journal{raw: raw}
	if raw == "" {
		return j, nil
	}
	err := json.Unmarshal([]byte(raw), &j)
	if err = formatError(j.Format, journalFormat, err); err != nil {
		return journal{}, unreadable(id, "journal", s.journalKey(), err)
	}
	return j, nil
}

func (j journal) encode() (string, error) {
	j.Format, j.Edits = journalFormat, j.Edits[max(0, len(j.Edits)-maxJournalSize):]
	return rewrite(j.raw, j, "version", "edits")
}

// noteAt returns as much of a note as this release can read.
func (j journal) noteAt(i int) note {
	n := note{Action: Unrecorded}
	_ = json.Unmarshal(j.Edits[i], &n)
	return n
}

func (j journal) has(edit json.RawMessage) bool {
	return slices.ContainsFunc(j.Edits, func(other json.RawMessage) bool { return slices.Equal(edit, other) })
}

// add appends n, which left the given rule. A zero rule is none.
func (j *journal) add(n note, left rules.Spec) (err error) {
	if !left.Equal(rules.Spec{}) {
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
		last = j.noteAt(len(j.Edits) - 1)
	}
	if last.Revision == r.Revision {
		return nil
	}
	spec, err := decode(r.value)
	if err != nil {
		spec = rules.Spec{}
	}
	return j.add(note{Action: Unrecorded, Revision: r.Revision}, spec)
}

// versionsBeyond returns the versions that the journal has and h lacks, oldest first, but none that a delete gave up.
func (j journal) versionsBeyond(h history) (beyond []version) {
	for i := range j.Edits {
		n := j.noteAt(i)
		var spec rules.Spec
		if n.Action == Forgotten {
			beyond = nil
		} else if decodeStrictly(string(n.Rule), &spec) == nil {
			spec = numbering(spec)
			same := func(v version) bool { return v.spec.Equal(spec) }
			if !slices.ContainsFunc(h.Versions, same) && !slices.ContainsFunc(beyond, same) {
				beyond = append(beyond, version{spec: spec})
			}
		}
	}
	return beyond
}

// History returns the edits and versions of an id, even after its rule was
// deleted. For a fixed rule that was never stored, both are empty.
func (s *Store) History(ctx context.Context, id string) (History, error) {
	snap, j, err := s.readWithJournal(ctx, id)
	if err != nil {
		return History{}, err
	}
	r := s.rowOf(snap, id)
	if r.history.err != nil {
		return History{}, s.historyError(r)
	}
	if err := j.catchUp(r); err != nil {
		return History{}, err
	}
	if len(j.Edits) == 0 && r.history.raw == "" && s.fixed[id] == nil {
		return History{}, unknown(id)
	}
	h := History{ID: id, Edits: j.edits(), Versions: []rules.Spec{}}
	for _, v := range r.history.Versions {
		h.Versions = append(h.Versions, v.spec)
	}
	return h, nil
}

func (s *Store) readWithJournal(ctx context.Context, id string) (snapshot, journal, error) {
	var journals map[string]string
	snap, err := s.readSteadily(ctx, func(r reader, snap *snapshot) (err error) {
		if err := r.readSome(snap, []string{id}); err != nil {
			return err
		}
		journals, err = r.fields(s.journalKey(), []string{id})
		return err
	})
	if err != nil {
		return snapshot{}, journal{}, err
	}
	j, err := s.decodeJournal(id, journals[id])
	return snap, j, err
}

// edits returns the journal, newest first.
func (j journal) edits() []Edit {
	edits := make([]Edit, len(j.Edits))
	for i := range edits {
		n := j.noteAt(i)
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
		if !value.Equal(reflect.ValueOf(before).FieldByIndex(field.Index)) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			names = append(names, name)
		}
	}
	return names
}
