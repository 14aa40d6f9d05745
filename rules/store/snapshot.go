package store

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

const (
	// smallHash is the most rules that are cheap to read whole.
	smallHash = 250
	// batchSize is the most fields in one command, well below any server's limit on arguments.
	batchSize = 1000
	// sharedFor is how long a reading of a large hash is reused while its head stays
	// the same. It bounds how late an HSET of an existing id is noticed there.
	sharedFor = time.Minute
)

// A head changes with every edit, and whenever an id is added or removed by hand.
type head struct {
	edits int64
	size  int
}

// A snapshot is what the store held, for all ids or for some, as it was stored. Its
// head was read first, so a write that finds the same count of edits has seen everything.
type snapshot struct {
	head
	values, histories map[string]string
	readAt            time.Time
	// editsElsewhere is the count of a backup or a ledger, above which a write must take this one.
	editsElsewhere int64

	decodeOnce sync.Once
	decoded    []row

	// The store's turn guards these.
	index     *rules.Set
	indexMark int64 // of the record
}

// rows returns every id that has a value or a history, in order.
func (snap *snapshot) rows() []row {
	snap.decodeOnce.Do(func() {
		ids := union(slices.Collect(maps.Keys(snap.values)), slices.Collect(maps.Keys(snap.histories)))
		snap.decoded = make([]row, len(ids))
		for i, id := range ids {
			snap.decoded[i] = snap.row(id)
		}
	})
	return snap.decoded
}

// lookAt reads ids for a caller who changes nothing, and who is served if either Redis or the ledger answers.
func (s *Store) lookAt(ctx context.Context, ids []string) (*snapshot, error) {
	_ = s.refill(ctx)
	snap, err := s.readSome(ctx, ids)
	if errors.Is(err, leaser.ErrUnavailable) && s.ledger != nil {
		return s.readSomeOfLedger(ctx, ids)
	}
	return snap, err
}

// lookAtAll is lookAt for the whole store. Callers share a reading, so many requests cost no more memory than one.
func (s *Store) lookAtAll(ctx context.Context) (snap *snapshot, err error) {
	err = s.inTurn(ctx, func() error {
		_ = s.refill(ctx)
		h, err := s.readHead(ctx)
		snap = s.shared
		if err == nil && snap != nil && snap.head == h && h.size > smallHash && time.Since(snap.readAt) < sharedFor {
			return nil
		}
		if err == nil {
			snap, err = s.readWhole(ctx)
		} else if errors.Is(err, leaser.ErrUnavailable) && s.ledger != nil {
			snap, err = s.readWholeOfLedger(ctx)
		}
		if err != nil {
			return err
		}
		if last := s.shared; last != nil && last.head == snap.head && maps.Equal(last.values, snap.values) && maps.Equal(last.histories, snap.histories) {
			last.readAt, snap = snap.readAt, last // it is decoded already
		}
		s.shared = snap
		return nil
	})
	return snap, err
}

func (s *Store) inTurn(ctx context.Context, work func() error) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
		return work()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// A reader reads the store's keys over one connection.
type reader struct {
	ctx  context.Context
	conn *redisconn.Conn
}

// read returns what use makes of a connection. It may call use more than once.
func read[T any](ctx context.Context, s *Store, use func(reader) (T, error)) (result T, err error) {
	err = s.client.Retry(ctx, s.key, func(conn *redisconn.Conn) (err error) {
		result, err = use(reader{ctx, conn})
		return err
	})
	if err == nil {
		return result, nil
	}
	if errors.Is(ctx.Err(), context.Canceled) {
		err = ctx.Err()
	}
	return result, fmt.Errorf("read the rules in %q: %w", s.key, err)
}

func (s *Store) readHead(ctx context.Context) (head, error) {
	return read(ctx, s, func(r reader) (h head, err error) {
		text, err := redis.String(r.conn.Do(ctx, "GET", s.editsKey()))
		if errors.Is(err, redis.ErrNil) {
			text = "0"
		} else if err != nil {
			return h, err
		}
		h.edits, _ = strconv.ParseInt(text, 10, 64)
		if h.edits < 0 || strconv.FormatInt(h.edits, 10) != text {
			return h, brokenError{fmt.Errorf("%q holds %.32q in place of the count of edits; set it to a number above any edit so far", s.editsKey(), text)}
		}
		h.size, err = redis.Int(r.conn.Do(ctx, "HLEN", s.key))
		return h, err
	})
}

func (s *Store) readSome(ctx context.Context, ids []string) (*snapshot, error) {
	return s.readSnapshot(ctx, func(r reader, key string) (map[string]string, error) { return r.fields(key, ids) })
}

func (s *Store) readWhole(ctx context.Context) (*snapshot, error) {
	return s.readSnapshot(ctx, reader.allFields)
}

// readSnapshot reads the histories after the values, so a value that an edit has just deleted shows as deleted.
func (s *Store) readSnapshot(ctx context.Context, readHash func(r reader, key string) (map[string]string, error)) (*snapshot, error) {
	began := time.Now()
	h, err := s.readHead(ctx)
	if err != nil {
		return nil, err
	}
	return read(ctx, s, func(r reader) (snap *snapshot, err error) {
		snap = &snapshot{head: h, readAt: began}
		if snap.values, err = readHash(r, s.key); err != nil {
			return nil, err
		}
		snap.histories, err = readHash(r, s.historyKey())
		return snap, err
	})
}

func (s *Store) readJournals(ctx context.Context, ids []string) (map[string]string, error) {
	if len(ids) == 0 {
		return map[string]string{}, nil
	}
	return read(ctx, s, func(r reader) (map[string]string, error) { return r.fields(s.journalKey(), ids) })
}

func (r reader) fields(key string, ids []string) (map[string]string, error) {
	found := make(map[string]string, len(ids))
	for batch := range slices.Chunk(ids, batchSize) {
		replies, err := redis.Values(r.conn.Do(r.ctx, "HMGET", slices.Concat([]string{key}, batch)...))
		if err != nil {
			return nil, err
		}
		for i, reply := range replies[:min(len(replies), len(batch))] {
			if value, err := redis.String(reply, nil); err == nil {
				found[batch[i]] = value
			}
		}
	}
	return found, nil
}

// allFields reads a hash in steps, so that Redis serves leases in between.
func (r reader) allFields(key string) (map[string]string, error) {
	found := map[string]string{}
	for cursor := "0"; ; {
		var page []string
		reply, err := redis.Values(r.conn.Do(r.ctx, "HSCAN", key, cursor, "COUNT", strconv.Itoa(batchSize)))
		if err == nil {
			_, err = redis.Scan(reply, &cursor, &page)
		}
		for i := 1; i < len(page); i += 2 {
			found[page[i-1]] = page[i]
		}
		if err != nil || cursor == "0" {
			return found, err
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}
