package sqlledger

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/seqlease/seqlease/leaser/ledger"
)

// An oldClaim is a claim that is due to be folded into its closed mark.
type oldClaim struct {
	counter     counterID
	id          string
	first, kept int64
}

// Prune implements [ledger.Ledger].
func (l *Ledger) Prune(ctx context.Context, keep time.Duration) (int, error) {
	var removed int64
	err := l.write(ctx, func(ctx context.Context, s session) error {
		var version int
		var cutoff int64
		if err := s.query(ctx, into(&version, &cutoff), `SELECT (`+selectVersion+`), {now} - ?`, keep.Milliseconds()); err != nil {
			return err
		}
		if err := checkVersion(version); err != nil {
			return err
		}
		old, err := s.oldClaims(ctx, cutoff)
		switch {
		case err != nil:
		case len(old) > 0:
			removed, err = s.fold(ctx, old, cutoff)
		default:
			removed, err = s.forget(ctx, cutoff)
		}
		if err == nil && removed == 0 {
			removed, err = s.forgetSettled(ctx, cutoff)
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	return int(removed), nil
}

func (s session) oldClaims(ctx context.Context, cutoff int64) (old []oldClaim, err error) {
	scan := func(rows *sql.Rows) error {
		var claim oldClaim
		var counter []byte
		err := rows.Scan(&counter, &claim.id, &claim.first, &claim.kept)
		copy(claim.counter[:], counter)
		old = append(old, claim)
		return err
	}
	err = s.query(ctx, scan, `SELECT counter_id, id, first_serial, kept FROM seqlease_claims WHERE claimed_ms < ? ORDER BY claimed_ms LIMIT ?`,
		cutoff, int64(ledger.MaxBatch))
	return old, err
}

func (s session) fold(ctx context.Context, seen []oldClaim, cutoff int64) (int64, error) {
	var ids []counterID
	for _, claim := range seen {
		ids = append(ids, claim.counter)
	}
	// A counter's row is made with its first claim and outlasts its last, so each is there to lock.
	if _, err := s.lock(ctx, ids); err != nil {
		return 0, err
	}
	// Until the locks were held, a claim could still be handed back, or folded by another process.
	old, err := s.oldClaims(ctx, cutoff)
	old = slices.DeleteFunc(old, func(claim oldClaim) bool { return !slices.Contains(ids, claim.counter) })
	if err != nil || len(old) == 0 {
		return 0, err
	}
	var rows []any
	marks := map[counterID]int64{}
	for _, claim := range old {
		rows = append(rows, claim.counter[:], claim.kept, claim.id)
		if claim.kept >= claim.first {
			marks[claim.counter] = max(marks[claim.counter], claim.kept)
		}
	}
	if err := s.closeAt(ctx, marks); err != nil {
		return 0, err
	}
	return s.exec(ctx, `DELETE FROM seqlease_claims WHERE `+repeat("counter_id = ? AND kept = ? AND id = ?", " OR ", len(old)), rows...)
}

func (s session) closeAt(ctx context.Context, marks map[counterID]int64) error {
	if len(marks) == 0 {
		return nil
	}
	var ids, cases []any
	for id, mark := range marks {
		ids, cases = append(ids, id[:]), append(cases, id[:], mark)
	}
	_, err := s.exec(ctx, `UPDATE seqlease_counters SET closed = GREATEST(closed, CASE id `+repeat("WHEN ? THEN ?", " ", len(marks))+` END)
		WHERE id IN (`+repeat("?", ", ", len(marks))+`)`, append(cases, ids...)...)
	return err
}

// forget leaves no claim behind: each was made before its key expired, so it was folded first.
func (s session) forget(ctx context.Context, cutoff int64) (int64, error) {
	var ids []any
	scan := func(rows *sql.Rows) error {
		var id []byte
		err := rows.Scan(&id)
		ids = append(ids, id)
		return err
	}
	err := s.query(ctx, scan, `SELECT id FROM seqlease_counters WHERE expire_ms < ? ORDER BY expire_ms LIMIT ?`, cutoff, int64(ledger.MaxBatch))
	if err != nil || len(ids) == 0 {
		return 0, err
	}
	return s.exec(ctx, `DELETE FROM seqlease_counters WHERE id IN (`+repeat("?", ", ", len(ids))+`) AND expire_ms < ?`, append(ids, cutoff)...)
}
