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
	// Deleted tells a deleted rule from one that Redis lost.
	Deleted bool `json:"deleted,omitempty"`
}

// numbering strips the fields that have no bearing on which numbers a rule can repeat.
func numbering(spec rules.Spec) rules.Spec {
	spec.Name, spec.Zone, spec.DayStart, spec.Ordered = "", "", "", false
	spec.Lease, spec.OnLoss, spec.LossSkip = rules.Lease{}, "", 0
	return spec
}

// read loads the hash, and then the histories unless skipHistories says that they are not needed.
// The count is read first: a write that it still matches has seen everything.
func (s *Store) read(ctx context.Context, skipHistories func(snapshot) bool) (snapshot, error) {
	var snap snapshot
	var histories map[string]string
	err := s.client.Retry(ctx, s.key, func(conn *redisconn.Conn) (err error) {
		if snap.edits, err = redis.Int64(conn.Do(ctx, "GET", s.editsKey())); err != nil && !errors.Is(err, redis.ErrNil) {
			return err
		}
		if snap.values, err = redis.StringMap(conn.Do(ctx, "HGETALL", s.key)); err != nil || skipHistories != nil && skipHistories(snap) {
			return err
		}
		histories, err = redis.StringMap(conn.Do(ctx, "HGETALL", s.historyKey()))
		return err
	})
	if err != nil {
		return snapshot{}, s.readError(err)
	}
	snap.histories = make(map[string]history, len(histories))
	for id, value := range histories {
		var h history
		if err := json.Unmarshal([]byte(value), &h); err != nil || h.Version != formatVersion {
			return snapshot{}, s.readError(fmt.Errorf("the history of %.128q is damaged or of a newer format; upgrade, or remove it from %s", id, s.historyKey()))
		}
		snap.histories[id] = h
	}
	return snap, nil
}

// fixedSet returns the fixed rules as a set.
func (s *Store) fixedSet() *rules.Set {
	var set rules.Set
	for _, rule := range s.fixed {
		set.Add(rule)
	}
	return &set
}

// addHistories adds each recorded version to set, except where current already has it.
func (s *Store) addHistories(set *rules.Set, snap snapshot, current map[string]Entry) {
	for id, h := range snap.histories {
		for _, spec := range h.Versions {
			if rule := current[id].Rule; rule != nil && numbering(rule.Spec()) == spec {
				continue
			}
			if rule, err := rules.Compile(id, spec, s.defaults); err == nil {
				set.Add(rule)
			}
		}
	}
}
