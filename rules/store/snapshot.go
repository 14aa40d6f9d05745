package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/gomodule/redigo/redis"

	"github.com/seqlease/seqlease/internal/redisconn"
	"github.com/seqlease/seqlease/rules"
)

// The store's own keys stand beside the hash, in its Cluster slot, so that an
// older system can go on reading the hash.
func (s *Store) editsKey() string   { return "{" + s.key + "}:edits" }
func (s *Store) historyKey() string { return "{" + s.key + "}:history" }

// A snapshot is the hash as of some count of edits.
type snapshot struct {
	edits     int64
	values    map[string]string
	histories map[string]history
}

// A history is every way in which one id has numbered. Those numbers are in
// use, so a later rule must keep clear of them even when their rule is gone.
type history struct {
	Version  int          `json:"version"`
	Versions []rules.Spec `json:"versions,omitempty"`
	// Revision is that of the value that a Store wrote last. Any other was written by hand.
	Revision string `json:"revision,omitempty"`
	// Forgot is the latest edit that gave versions up on purpose, so that watchers can too.
	Forgot int64 `json:"forgot,omitempty"`
	// Deleted is the edit that deleted the rule. It tells a deleted rule from one that Redis lost.
	Deleted int64 `json:"deleted,omitempty"`
}

// numbering strips the fields that have no bearing on which numbers a rule can repeat.
func numbering(spec rules.Spec) rules.Spec {
	spec.Name, spec.Zone, spec.DayStart, spec.Ordered = "", "", "", false
	spec.Lease, spec.OnLoss, spec.LossSkip = rules.Lease{}, "", 0
	return spec
}

// maxTornReads bounds how often a read starts again because an edit came in the middle.
const maxTornReads = 5

// read loads the hash, and then the histories unless skipHistories says that they are not needed.
// The count is from before both: a write that it still matches has seen everything.
func (s *Store) read(ctx context.Context, skipHistories func(snapshot) bool) (snapshot, error) {
	var snap snapshot
	var histories map[string]string
	err := s.client.Retry(ctx, s.key, func(conn *redisconn.Conn) error {
		for tries := 0; ; tries++ {
			edits, err := redis.Int64(conn.Do(ctx, "GET", s.editsKey()))
			if err != nil && !errors.Is(err, redis.ErrNil) {
				return err
			}
			if tries > 0 && edits == snap.edits || tries > maxTornReads {
				return nil
			}
			snap.edits = edits
			if snap.values, err = redis.StringMap(conn.Do(ctx, "HGETALL", s.key)); err != nil || skipHistories != nil && skipHistories(snap) {
				return err
			}
			if histories, err = redis.StringMap(conn.Do(ctx, "HGETALL", s.historyKey())); err != nil {
				return err
			}
		}
	})
	if err != nil {
		return snapshot{}, s.readError(err)
	}
	snap.histories, err = s.decodeHistories(histories)
	return snap, err
}

// readOne loads the part of the hash and the histories that concerns one id.
func (s *Store) readOne(ctx context.Context, id string) (snapshot, error) {
	snap, histories := snapshot{values: map[string]string{}}, map[string]string{}
	err := s.client.Retry(ctx, s.key, func(conn *redisconn.Conn) error {
		for key, into := range map[string]map[string]string{s.key: snap.values, s.historyKey(): histories} {
			value, err := redis.String(conn.Do(ctx, "HGET", key, id))
			if err == nil {
				into[id] = value
			} else if !errors.Is(err, redis.ErrNil) {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return snapshot{}, s.readError(err)
	}
	snap.histories, err = s.decodeHistories(histories)
	return snap, err
}

func (s *Store) decodeHistories(values map[string]string) (map[string]history, error) {
	histories := make(map[string]history, len(values))
	for id, value := range values {
		var h history
		if err := json.Unmarshal([]byte(value), &h); err != nil || h.Version != formatVersion {
			return nil, s.readError(fmt.Errorf("the history of %.128q is damaged or of a newer format; upgrade, or remove it from %s", id, s.historyKey()))
		}
		histories[id] = h
	}
	return histories, nil
}
