package sqlledger

import (
	"context"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

// Settle implements [ledger.Settler].
func (l *Ledger) Settle(ctx context.Context, owner string, dropped []leaser.Tail, closed bool) error {
	var args []any
	for _, tail := range dropped {
		id := idOf(tail.Key)
		args = append(args, id[:], tail.Last, owner, tail.First)
	}
	return l.write(ctx, func(ctx context.Context, s session) error {
		err := s.checkSchema(ctx)
		if err == nil && len(dropped) > 0 {
			_, err = s.exec(ctx, `INSERT INTO seqlease_drops (counter_id, last_serial, owner_id, first_serial, settled_ms)
				VALUES `+repeat("(?, ?, ?, ?, {now})", ", ", len(dropped))+` `+s.dialect.orKeep, args...)
		}
		if err == nil && closed {
			_, err = s.exec(ctx, `INSERT INTO seqlease_holders (owner_id, settled_ms) VALUES (?, {now}) `+s.dialect.orKeep, owner)
		}
		return err
	})
}

// forgetSettled removes about a batch of the oldest rows of each table. No claim that they tell of is left, since it is older still.
func (s session) forgetSettled(ctx context.Context, cutoff int64) (removed int64, err error) {
	for _, table := range []string{"seqlease_drops", "seqlease_holders"} {
		n, err := s.exec(ctx, `DELETE FROM `+table+` WHERE settled_ms <= (SELECT MAX(settled_ms) FROM (
			SELECT settled_ms FROM `+table+` WHERE settled_ms < ? ORDER BY settled_ms LIMIT ?) oldest)`, cutoff, int64(ledger.MaxBatch))
		if err != nil {
			return 0, err
		}
		removed += n
	}
	return removed, nil
}
