package store

import (
	"slices"
	"time"

	"github.com/seqlease/seqlease/rules"
)

// A view is what a watcher knows after one attempt to read. It never changes.
type view struct {
	snapshot
	inUse    map[string]Entry // the last good version of each rule
	used     []usedVersion    // all that have been in use, these included
	problems map[string]error // why the stored value is not in use
	lost     map[string]bool  // rules in use that went missing with the whole hash
	deleted  map[string]int64 // the delete that a hand-written value came after, which does not concern it
	readAt   time.Time
	readErr  error
}

// A usedVersion outlives the hash and the histories, and covers values that no Store has seen.
type usedVersion struct {
	rule   *rules.Rule
	forgot int64 // of its id's history when it came into use
}

// follow returns the view that comes after old.
func (w *Watcher) follow(old *view, snap snapshot) view {
	next := view{inUse: map[string]Entry{}, problems: map[string]error{}, lost: map[string]bool{}, deleted: map[string]int64{}}
	next.edits, next.values = snap.edits, snap.values
	next.used = slices.DeleteFunc(slices.Clone(old.used), func(v usedVersion) bool {
		h := snap.histories[v.rule.ID()]
		return h.Forgot != 0 && h.Forgot != v.forgot && !slices.Contains(h.Versions, numbering(v.rule.Spec()))
	})
	for id, entry := range w.store.review(snap, old.inUse, next.used) {
		if deleted := snap.histories[id].Deleted; deleted != 0 {
			next.deleted[id] = deleted
		}
		if entry.Err == nil {
			next.inUse[id] = entry
			continue
		}
		next.problems[id] = entry.Err
		if last, known := old.inUse[id]; known {
			next.inUse[id] = last
			if old.problems[id] == nil || old.values[id] != snap.values[id] {
				w.options.Logger.Warn("a stored rule cannot be used; keeping its last good version", "rule", id, "error", entry.Err)
			}
		}
	}
	w.keepLostRules(old, &next, snap)
	next.rememberInUse(snap)
	return next
}

func (v *view) rememberInUse(snap snapshot) {
	known := map[string][]rules.Spec{}
	for _, version := range v.used {
		known[version.rule.ID()] = record(known[version.rule.ID()], version.rule)
	}
	for id, entry := range v.inUse {
		if !slices.Contains(known[id], numbering(entry.Rule.Spec())) {
			v.used = append(v.used, usedVersion{rule: entry.Rule, forgot: snap.histories[id].Forgot})
		}
	}
}

// keepLostRules keeps the rules that vanished with the hash in use while it is filled again.
func (w *Watcher) keepLostRules(old, next *view, snap snapshot) {
	for id, last := range old.inUse {
		deleted := snap.histories[id].Deleted
		switch _, stored := snap.values[id]; {
		case stored || deleted != 0 && deleted != old.deleted[id]:
		case len(snap.values) == 0 || old.lost[id]:
			next.inUse[id], next.lost[id], next.deleted[id] = last, true, deleted
		default:
			w.options.Logger.Warn("a rule has gone from the hash, though the store did not delete it", "rule", id)
		}
	}
	if len(next.lost) > len(old.lost) {
		w.options.Logger.Warn("the hash of stored rules is gone; keeping the last good ones, so import them again", "rules", len(next.lost))
	}
}
