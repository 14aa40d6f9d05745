package store

import (
	"context"
	_ "embed"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/internal/logbook"
	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/rules"
)

const (
	maxCommitTries = 20
	// maxCommitBytes keeps one argument well below what Redis takes.
	maxCommitBytes = 120 << 20
	// timePerMiB is added to the timeout of a large commit.
	timePerMiB = time.Second
)

var errTooLarge = fmt.Errorf("%w: with their journals these rules take over %d MiB, the most for one edit; store them in parts",
	rules.ErrInvalidRule, maxCommitBytes>>20)

// leastBytes returns no more than it takes to commit specs: each is written as a value and a note.
func leastBytes(specs map[string]rules.Spec) (size int) {
	const framing = 250
	for _, spec := range specs {
		size += 2*(len(spec.Pattern)+len(spec.Key)+len(spec.Name)) + framing
	}
	return size
}

//go:embed commit.lua
var commitSource string

var commitScript = redisconn.NewScript(commitSource)

var errCrowded = fmt.Errorf("%w: other edits kept coming first; try again", ErrConflict)

// A change replaces one id's old value with the record's, or with none. An empty
// history or journal leaves the stored one as it is.
type change struct {
	Record
	old string
}

// commit has decide choose changes from a snapshot, and writes them only if no edit
// came between. Otherwise it decides again, so two editors never both pass a check.
func (s *Store) commit(ctx context.Context, decide func(*snapshot) ([]change, error)) error {
	for try := 1; try <= maxCommitTries; try++ {
		if done, err := s.tryCommit(ctx, decide); done || err != nil {
			return err
		}
		backoff.Sleep(backoff.Delay(try), ctx.Done())
	}
	return errCrowded
}

func (s *Store) tryCommit(ctx context.Context, decide func(*snapshot) ([]change, error)) (done bool, err error) {
	snap, err := s.readWhole(ctx)
	if err != nil {
		return false, err
	}
	log, err := s.levelLog(ctx)
	if err != nil {
		return false, err
	}
	// The snapshot stands for the ledger only if Redis has not changed, or been refilled, since.
	if h, err := s.readHead(ctx); err != nil || h != snap.head {
		return false, err
	}
	changes, err := decide(snap)
	if err != nil || len(changes) == 0 {
		return true, err
	}
	return s.write(ctx, log, snap, changes)
}

// write makes an edit. With a ledger, it is made once that has it, and Redis only follows.
func (s *Store) write(ctx context.Context, log *logbook.Reader, snap *snapshot, changes []change) (done bool, err error) {
	packed, err := pack(changes)
	if err != nil {
		return false, err
	}
	after := snap.after(changes)
	if log == nil {
		return s.runScript(ctx, snap.edits, after.edits, "", packed)
	}
	if done, err := s.appendToLedger(ctx, log, after.edits, changes); !done {
		return false, err
	}
	_, _ = s.runScript(ctx, snap.edits, after.edits, levelOf(log, after), packed) // if it fails, the next reader refills Redis
	return true, nil
}

// after returns the head that changes will leave.
func (snap *snapshot) after(changes []change) head {
	h := head{edits: max(snap.edits, snap.editsElsewhere) + 1, size: snap.size}
	for _, c := range changes {
		if _, stored := snap.values[c.ID]; stored {
			h.size--
		}
		if c.Value != "" {
			h.size++
		}
	}
	return h
}

func (s *Store) runScript(ctx context.Context, editsRead, editsAfter int64, level, packed string) (done bool, err error) {
	if ctx.Err() != nil {
		return false, context.Cause(ctx)
	}
	keys := []string{s.key, s.editsKey(), s.historyKey(), s.journalKey(), s.levelKey()}
	err = s.client.Do(ctx, s.key, func(conn *redisconn.Conn) (err error) {
		conn.Allow(conn.Timeout() + time.Duration(len(packed)>>20)*timePerMiB)
		done, err = redis.Bool(commitScript.Run(ctx, conn, keys, strconv.FormatInt(editsRead, 10), strconv.FormatInt(editsAfter, 10), level, packed))
		return err
	})
	if err != nil {
		return false, fmt.Errorf("write the rules in %q, which may or may not have happened: %w", s.key, err)
	}
	return done, nil
}

// pack joins changes into one argument, since some servers take only a few
// thousand and an import must stay one command. Each field follows its length and a colon.
func pack(changes []change) (string, error) {
	const mostFraming = 5 * len("4194304:")
	size := 0
	for _, c := range changes {
		size += c.size() + len(c.old) + mostFraming
	}
	if size > maxCommitBytes {
		return "", errTooLarge
	}
	var packed strings.Builder
	packed.Grow(size)
	for _, c := range changes {
		for _, field := range [...]string{c.ID, c.old, c.Value, c.History, c.Journal} {
			packed.WriteString(strconv.Itoa(len(field)))
			packed.WriteByte(':')
			packed.WriteString(field)
		}
	}
	return packed.String(), nil
}
