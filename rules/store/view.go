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
	next := view{inUse: map[string]Entry{}, problems: map[string]error{}, lost: map[string]bool{}}
	next.edits, next.values = snap.edits, snap.values
	next.used = slices.DeleteFunc(slices.Clone(old.used), func(v usedVersion) bool {
		forgot := snap.histories[v.rule.ID()].Forgot
		return forgot != 0 && forgot != v.forgot
	})
	for id, entry := range w.store.review(snap, old.inUse, next.used) {
		last, known := old.inUse[id]
		if entry.Err == nil {
			next.inUse[id] = entry
			forgot := snap.histories[id].Forgot
			if !known || numbering(entry.Rule.Spec()) != numbering(last.Rule.Spec()) || forgot != 0 && entry.Rule != last.Rule {
				next.used = append(next.used, usedVersion{rule: entry.Rule, forgot: forgot})
			}
			continue
		}
		if next.problems[id] = entry.Err; known {
			next.inUse[id] = last
			if old.problems[id] == nil || old.values[id] != snap.values[id] {
				w.options.Logger.Warn("a stored rule cannot be used; keeping its last good version", "rule", id, "error", entry.Err)
			}
		}
	}
	w.keepLostRules(old, &next, snap)
	return next
}

// keepLostRules keeps the rules that vanished with the hash in use while it is filled again.
func (w *Watcher) keepLostRules(old, next *view, snap snapshot) {
	for id, last := range old.inUse {
		switch _, stored := snap.values[id]; {
		case stored || snap.histories[id].Deleted:
		case len(snap.values) == 0 || old.lost[id]:
			next.inUse[id], next.lost[id] = last, true
		default:
			w.options.Logger.Warn("a rule has gone from the hash, though the store did not delete it", "rule", id)
		}
	}
	if len(next.lost) > len(old.lost) {
		w.options.Logger.Warn("the hash of stored rules is gone; keeping the last good ones, so import them again", "rules", len(next.lost))
	}
}
