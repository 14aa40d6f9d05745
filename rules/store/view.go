package store

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/seqlease/seqlease/rules"
)

// maxMisses bounds the memory that callers can fill with ids that do not exist.
const maxMisses, maxMissBytes = 4096, 256

// A view is what a watcher knows. Only the watcher's goroutine changes followed and past.
type view struct {
	logger *slog.Logger
	served sync.Map  // id → the *rules.Rule in use, once a caller has asked for it
	past   rules.Set // every used version of every followed id

	mu          sync.Mutex // guards the fields below, and writes to served
	followed    map[string]followed
	misses      map[string]time.Time // when an id was last read and gave no rule
	wholeReadAt time.Time
	readAt      time.Time
	readErr     error
}

// followed is what a view knows of one id.
type followed struct {
	value, history string // as they were last read
	stored         bool

	rule     *rules.Rule // the last good version, or nil
	revision string      // of that version
	used     []usedVersion
	problem  error // why the stored value is not in use
	lost     bool  // the rule in use went missing with the whole hash
	deleted  int64 // the delete that a hand-written value came after, which does not concern it
}

// A usedVersion outlives the hash and the histories, and covers values that no Store has seen.
type usedVersion struct {
	rule   *rules.Rule
	forgot int64 // of its id's history when it came into use
}

func newView(logger *slog.Logger) *view {
	return &view{logger: logger, followed: map[string]followed{}, misses: map[string]time.Time{}}
}

// knows reports whether id has a rule in use, or a read of it has been tried after since.
func (v *view) knows(id string, since time.Time) bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.followed[id].rule != nil || v.wholeReadAt.After(since) || v.misses[id].After(since) || v.readErr != nil && v.readAt.After(since)
}

// serve returns id's rule, and from then on keeps it in served.
func (v *view) serve(id string) (*rules.Rule, error) {
	v.mu.Lock()
	f, readErr, wasServed := v.followed[id], v.readErr, false
	if f.rule != nil {
		_, wasServed = v.served.Swap(id, f.rule)
	}
	v.mu.Unlock()
	if f.rule == nil {
		return nil, cmp.Or(f.problem, readErr, unknown(id))
	}
	if !wasServed {
		v.warnOfMistakes(f.rule)
	}
	return f.rule, nil
}

func (v *view) warnOfMistakes(rule *rules.Rule) {
	for _, warning := range rule.Warnings() {
		v.logger.Warn("a stored rule may hold a mistake", "rule", rule.ID(), "warning", warning)
	}
}

func (v *view) lastError() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.readErr
}

func (v *view) followedIDs() []string { return sortedKeys(v.followed) }

// outOfDate returns those of ids that snap changes. A refusal can end with a change to another id, so it always counts.
func (v *view) outOfDate(snap snapshot, ids []string) []string {
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		f := v.followed[id]
		value, stored := snap.values[id]
		return f.problem == nil && f.stored == stored && f.value == value && f.history == snap.histories[id]
	})
}

// finishRead notes the outcome of a read of ids, or of the whole hash.
func (v *view) finishRead(began time.Time, ids []string, whole bool, err error) {
	if err != nil && v.lastError() == nil && len(v.followed) > 0 && !errors.Is(err, errWatcherClosed) {
		v.logger.Warn("cannot read the stored rules; keeping the last good ones", "error", err)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.readAt, v.readErr = began, err; err != nil {
		return
	}
	if whole {
		v.wholeReadAt = began
	}
	for _, id := range ids {
		if len(v.misses) == maxMisses {
			clear(v.misses)
		}
		if v.followed[id].rule == nil && len(id) <= maxMissBytes {
			v.misses[id] = began
		}
	}
}

// follow takes in rows that have changed. If hashIsGone, no id has a value.
func (v *view) follow(ctx context.Context, rows []row, hashIsGone bool) error {
	v.forget(rows)
	for i, r := range rows {
		if r.Revision == v.followed[r.ID].revision {
			continue
		}
		if err := rows[i].holdAgainstPast(ctx, &v.past); err != nil {
			return err
		}
	}
	lost := 0
	for _, r := range rows {
		old := v.followed[r.ID]
		next := v.after(old, r, hashIsGone)
		if next.lost && !old.lost {
			lost++
		}
		if next.rule != nil && !next.hasUsed(next.rule) {
			next.used = append(next.used, usedVersion{rule: next.rule, forgot: r.history.Forgot})
			v.past.AddRetired(next.rule)
		}
		if v.set(r.ID, next) && next.rule != old.rule {
			v.warnOfMistakes(next.rule)
		}
	}
	if lost > 0 {
		v.logger.Warn("the hash of stored rules is gone; keeping the last good ones, so import them again", "rules", lost)
	}
	return nil
}

// after returns what is known of an id once r has been read.
func (v *view) after(old followed, r row, hashIsGone bool) followed {
	next := old
	next.value, next.history, next.stored = r.value, r.history.raw, r.stored
	next.problem, next.lost, next.deleted = nil, false, r.history.Deleted
	switch {
	case r.stored && r.Revision == old.revision:
	case r.Rule != nil:
		next.rule, next.revision = r.Rule, r.Revision
	case r.stored:
		if next.problem = r.Err; old.rule != nil && (old.problem == nil || old.value != r.value) {
			v.logger.Warn("a stored rule cannot be used; keeping its last good version", "rule", r.ID, "error", r.Err)
		}
	case old.rule == nil || next.deleted != 0 && next.deleted != old.deleted:
		next.rule, next.revision = nil, ""
	case hashIsGone || old.lost:
		next.lost = true
	default:
		next.rule, next.revision = nil, ""
		v.logger.Warn("a rule has gone from the hash, though the store did not delete it", "rule", r.ID)
	}
	return next
}

func (f followed) hasUsed(rule *rules.Rule) bool {
	return slices.ContainsFunc(f.used, func(u usedVersion) bool { return numbering(u.rule.Spec()).Equal(numbering(rule.Spec())) })
}

// set replaces what is known of id, and reports whether callers are being served its rule.
func (v *view) set(id string, f followed) (served bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.followed[id] = f; !f.stored && f.rule == nil && len(f.used) == 0 {
		delete(v.followed, id)
	}
	if f.rule == nil {
		v.served.Delete(id)
	} else if _, served = v.served.Load(id); served {
		v.served.Store(id, f.rule)
	}
	return served
}

// forget drops the used versions that an edit has given up on purpose.
func (v *view) forget(rows []row) {
	dropped := false
	for _, r := range rows {
		f, h := v.followed[r.ID], r.history
		kept := slices.DeleteFunc(slices.Clone(f.used), func(u usedVersion) bool { return h.Forgot != 0 && h.Forgot != u.forgot && !h.has(u.rule) })
		if len(kept) < len(f.used) {
			f.used, dropped = kept, true
			v.set(r.ID, f)
		}
	}
	if !dropped {
		return
	}
	v.past = rules.Set{}
	for _, id := range v.followedIDs() {
		for _, u := range v.followed[id].used {
			v.past.AddRetired(u.rule)
		}
	}
}
