package store

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/internal/redisconn"
)

const maxCommitTries = 20

//go:embed commit.lua
var commitSource string

var commitScript = redisconn.NewScript(commitSource)

// A change gives one id a new value, or none, and a new history.
type change struct {
	id, value string
	history   history
}

// commit has plan decide on a snapshot, and writes its changes only if no edit
// came between. Otherwise it plans again, so two editors never both pass a check.
func (s *Store) commit(ctx context.Context, plan func(snapshot) ([]change, error)) error {
	for try := 1; try <= maxCommitTries; try++ {
		snap, err := s.read(ctx, nil)
		if err != nil {
			return err
		}
		changes, err := plan(snap)
		if err != nil || len(changes) == 0 {
			return err
		}
		if done, err := s.write(ctx, snap, changes); done || err != nil {
			return err
		}
		backoff.Sleep(backoff.Delay(try), ctx.Done())
	}
	return fmt.Errorf("%w: other edits kept coming first; try again", ErrConflict)
}

func (s *Store) write(ctx context.Context, snap snapshot, changes []change) (done bool, err error) {
	args := []string{strconv.FormatInt(snap.edits, 10)}
	for _, c := range changes {
		c.history.Version = formatVersion
		record, err := json.Marshal(c.history)
		if err != nil {
			return false, err
		}
		args = append(args, c.id, snap.values[c.id], c.value, string(record))
	}
	err = s.client.Do(ctx, s.key, func(conn *redisconn.Conn) (err error) {
		done, err = redis.Bool(commitScript.Run(ctx, conn, []string{s.key, s.editsKey(), s.historyKey()}, args...))
		return err
	})
	if err != nil {
		return false, fmt.Errorf("write the rules in %q, which may or may not have happened: %w", s.key, err)
	}
	return done, nil
}
