package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/seqlease/seqlease/internal/versions"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const (
	// missGap is how long the answer for an unusable id is reused.
	missGap = time.Second
	// sweepSize is how many rules one refresh reads, if no edit was counted.
	sweepSize = 500
)

// A follower decides which version of each stored rule a process uses.
type follower struct {
	store  *Store
	logger *slog.Logger
	served sync.Map // id → the *rules.Rule in use

	followed map[string]followed
	head     head     // as of the last read of every followed id
	unswept  []string // the followed ids that the refreshes have yet to reach
	failing  bool     // the last refresh could not read

	// These hold for a missGap after missesSince.
	misses      map[string]error // why an id gave no rule
	small       *snapshot        // the whole store, if it is small and an unknown id was asked for
	missesSince time.Time
}

// followed is what is known of a rule in use.
type followed struct {
	rule     *rules.Rule
	revision string
	deleted  int64  // the delete that a hand-written value came after, which does not concern it
	refused  string // the revision that was last warned of
	lost     bool   // it went missing with the whole hash
}

func (f *follower) answerFor(id string) answer {
	if rule := f.followed[id].rule; rule != nil {
		return answer{rule: rule}
	}
	return answer{err: cmp.Or(f.misses[id], unknown(id))}
}

// begin starts to follow those of ids that have a usable rule.
func (f *follower) begin(ctx context.Context, ids []string) {
	if time.Since(f.missesSince) > missGap {
		f.forgetMisses()
	}
	ids = slices.DeleteFunc(union(ids, nil), func(id string) bool {
		return f.followed[id].rule != nil || f.misses[id] != nil || f.small != nil && f.small.values[id] == ""
	})
	if len(ids) == 0 {
		return
	}
	snap, readErr := f.read(ctx, ids)
	if errors.Is(readErr, leaser.ErrUnavailable) && f.store.ledger != nil {
		snap, readErr = f.store.readSomeOfLedger(ctx, ids)
	}
	for _, id := range ids {
		err := readErr
		if err == nil {
			err = f.follow(ctx, snap.row(id))
		}
		if err != nil {
			f.misses[id] = err
		}
		if errors.Is(err, rules.ErrUnknownRule) && f.small == nil && snap.size <= smallHash {
			f.small, _ = f.store.readWhole(ctx) // so that a run of wrong ids does not each reach Redis
		}
	}
}

func (f *follower) forgetMisses() {
	f.misses, f.small, f.missesSince = map[string]error{}, nil, time.Now()
}

func (f *follower) read(ctx context.Context, ids []string) (*snapshot, error) {
	if err := f.store.refill(ctx); err != nil {
		return nil, err
	}
	return f.store.readSome(ctx, ids)
}

// refresh reads every followed id if all is set or there has been an edit, and otherwise the next few.
func (f *follower) refresh(ctx context.Context, all bool) error {
	f.forgetMisses()
	if len(f.followed) == 0 {
		return nil
	}
	if len(f.unswept) == 0 {
		f.unswept = sortedKeys(f.followed)
	}
	ids := f.unswept[:min(len(f.unswept), sweepSize)]
	f.unswept = f.unswept[len(ids):]
	snap, err := f.read(ctx, ids)
	if err == nil && (all || snap.head != f.head) {
		ids = sortedKeys(f.followed)
		snap, err = f.store.readSome(ctx, ids)
	}
	if err == nil {
		err = f.update(ctx, snap, ids)
	}
	if err != nil && !f.failing && ctx.Err() == nil {
		f.logger.Warn("cannot read the stored rules; keeping the last good ones", "error", err)
	}
	f.failing = err != nil
	return err
}

func (f *follower) update(ctx context.Context, snap *snapshot, ids []string) error {
	var gone []row
	for _, id := range ids {
		old, isFollowed := f.followed[id]
		value, stored := snap.values[id]
		switch {
		case !isFollowed:
		case !stored:
			gone = append(gone, snap.row(id))
		case revisionOf(value) == old.revision:
			f.followed[id] = followed{rule: old.rule, revision: old.revision, deleted: old.deleted}
		default:
			if err := f.change(ctx, old, snap.row(id)); err != nil {
				return err
			}
		}
	}
	if err := f.drop(ctx, gone); err != nil {
		return err
	}
	f.head = snap.head
	return nil
}

// change follows a new value, or keeps the old one and says why.
func (f *follower) change(ctx context.Context, old followed, r row) error {
	err := f.follow(ctx, r)
	if err == nil && r.isHandWritten() && f.store.ledger != nil {
		_, err = f.store.compareWithLedger(ctx) // no edit has told it
	}
	if !errors.Is(err, rules.ErrInvalidRule) {
		return err
	}
	if old.refused != r.revision {
		f.logger.Warn("a stored rule cannot be used; keeping its last good version", "rule", r.id, "error", err)
	}
	old.refused = r.revision
	f.followed[r.id] = old
	return nil
}

// follow puts r's value in use, unless it is broken or the record would refuse it.
func (f *follower) follow(ctx context.Context, r row) error {
	if !r.stored {
		return unknown(r.id)
	}
	entry := r.entry(f.store.defaults)
	if entry.Err != nil {
		return entry.Err
	}
	if err := f.check(ctx, r, entry.Rule); errors.Is(err, rules.ErrInvalidRule) {
		return brokenError{err}
	} else if err != nil {
		return err
	}
	f.followed[r.id] = followed{rule: entry.Rule, revision: r.revision, deleted: r.history.Deleted}
	f.served.Store(r.id, entry.Rule)
	for _, warning := range entry.Rule.Warnings() {
		f.logger.Warn("a stored rule may hold a mistake", "rule", r.id, "warning", warning)
	}
	return nil
}

// check passes at once a value that the store has checked, if it follows on from the one in use.
func (f *follower) check(ctx context.Context, r row, rule *rules.Rule) error {
	old := f.followed[r.id]
	if old.rule != nil {
		if versions.Same(old.rule.Spec(), r.spec) {
			return nil
		}
		if err := f.checkSuccession(ctx, old, r, rule); err != nil {
			return err
		}
	}
	if !r.isHandWritten() || f.store.record.Has(ctx, rule) {
		return nil
	}
	return f.store.Check(ctx, map[string]rules.Spec{r.id: r.spec})
}

// checkSuccession holds a value against the one in use if no edit leads from that to
// it. Redis may have gone back, and then the record may have lost the one in use too.
func (f *follower) checkSuccession(ctx context.Context, old followed, r row, rule *rules.Rule) error {
	journals, err := f.store.readJournals(ctx, []string{r.id})
	leftOld := func(raw json.RawMessage) bool { return noteOf(raw).Revision == old.revision }
	if err != nil || slices.ContainsFunc(readableJournal(journals[r.id]).Edits, leftOld) {
		return err
	}
	var inUse rules.Set
	inUse.AddRetired(old.rule)
	if err := inUse.Overlap(ctx, rule); err != nil && !r.spec.AllowOverlap {
		return err
	}
	if !r.isHandWritten() {
		f.logger.Warn("Redis has lost edits of a stored rule; following what it holds now", "rule", r.id, "pattern", r.spec.Pattern)
	}
	return nil
}

// drop stops serving the rules that were deleted, but not those that went missing with the whole hash.
func (f *follower) drop(ctx context.Context, gone []row) error {
	if len(gone) == 0 {
		return nil
	}
	h, err := f.store.readHead(ctx) // the hash may have gone since its size was read
	if err != nil {
		return err
	}
	newlyLost := 0
	for _, r := range gone {
		old := f.followed[r.id]
		deleted := r.history.Deleted != 0 && r.history.Deleted != old.deleted
		if !deleted && (old.lost || h.size == 0) {
			if !old.lost {
				newlyLost++
			}
			old.lost = true
			f.followed[r.id] = old
			continue
		}
		if !deleted {
			f.logger.Warn("a rule has gone from the hash, though the store did not delete it", "rule", r.id)
		}
		delete(f.followed, r.id)
		f.served.Delete(r.id)
	}
	if newlyLost > 0 {
		f.logger.Warn("the hash of stored rules is gone; keeping the last good ones, so import them again", "rules", newlyLost)
	}
	return nil
}
