package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/seqlease/seqlease/internal/backoff"
	"github.com/seqlease/seqlease/internal/logbook"
)

// A ledger holds a log with an entry for each id that an edit changes. Redis keeps
// its level: the end of that log, and its own head, as of when the two last agreed.
// If either has moved since, they are compared whole, and the one behind is refilled.

const ledgerFormat = 1

// A loggedEdit is what an edit left for one id.
type loggedEdit struct {
	Format int    `json:"version"`
	Edit   int64  `json:"edit"`
	Record Record `json:"record"`
}

func (s *Store) newLog() *logbook.Reader { return &logbook.Reader{Log: s.ledger, Name: s.editsKey()} }

func levelOf(log *logbook.Reader, h head) string {
	if log.Count == 0 && h == (head{}) {
		return ""
	}
	return fmt.Sprintf("%d:%s:%d:%d", log.Count, revisionOf(log.Last.Value), h.edits, h.size)
}

// refill brings Redis and the ledger level, if there is a ledger.
func (s *Store) refill(ctx context.Context) error {
	_, err := s.levelLog(ctx)
	return err
}

// levelLog is refill, and returns the end of the ledger's log, or nil if there is no ledger.
func (s *Store) levelLog(ctx context.Context) (log *logbook.Reader, err error) {
	if s.ledger == nil {
		return nil, nil
	}
	h, err := s.readHead(ctx)
	if err != nil {
		return nil, err
	}
	stored, err := read(ctx, s, func(r reader) (map[string]string, error) { return r.fields(s.levelKey(), []string{"level"}) })
	if err != nil {
		return nil, err
	}
	count, _, _ := strings.Cut(stored["level"], ":")
	log = s.newLog()
	log.Count, _ = strconv.ParseInt(count, 10, 64)
	end, err := s.ledger.Read(ctx, log.Name, max(log.Count-1, 0), 2)
	if err != nil {
		return nil, ledgerFault(err)
	}
	if len(end) > 0 {
		log.Last = end[0]
	}
	if int64(len(end)) == min(log.Count, 1) && stored["level"] == levelOf(log, h) {
		return log, nil
	}
	return s.compareWithLedger(ctx)
}

// compareWithLedger gives each of Redis and the ledger what the other has later word of.
func (s *Store) compareWithLedger(ctx context.Context) (*logbook.Reader, error) {
	for try := 1; try <= maxCommitTries; try++ {
		// An edit reaches the ledger first, so in this order none seems to be missing there.
		snap, records, err := s.readRecords(ctx)
		if err != nil {
			return nil, err
		}
		log, logged, err := s.readLedger(ctx)
		if err != nil {
			return nil, err
		}
		toRedis, toLedger := differences(snap, records, logged)
		if levelOf(log, snap.head) == "" {
			return log, nil
		}
		done, err := s.exchange(ctx, log, snap, toRedis, toLedger)
		if done || err != nil {
			return log, err
		}
		backoff.Sleep(backoff.Delay(try/4), ctx.Done())
	}
	return nil, errCrowded
}

func differences(snap *snapshot, records map[string]Record, logged map[string]loggedEdit) (toRedis, toLedger []change) {
	for _, id := range union(sortedKeys(records), sortedKeys(logged)) {
		inRedis := records[id]
		inLedger, known := logged[id]
		snap.editsElsewhere = max(snap.editsElsewhere, inLedger.Edit)
		switch {
		case inRedis == inLedger.Record:
		case !known || snap.edits >= inLedger.Edit && inRedis.goesOnFrom(inLedger.Record):
			toLedger = append(toLedger, change{Record: inRedis})
		default:
			toRedis = append(toRedis, change{Record: inLedger.Record, old: inRedis.Value})
		}
	}
	return toRedis, toLedger
}

// exchange writes to both. Redis takes as much as one write carries, and its level only with the last.
func (s *Store) exchange(ctx context.Context, log *logbook.Reader, snap *snapshot, toRedis, toLedger []change) (done bool, err error) {
	part := toRedis[:fitting(toRedis)]
	after := snap.after(part)
	if done, err := s.appendToLedger(ctx, log, after.edits, toLedger); !done {
		return false, err
	}
	packed, err := pack(part)
	if err != nil {
		return false, err
	}
	level := ""
	if len(part) == len(toRedis) {
		level = levelOf(log, after)
	}
	done, err = s.runScript(ctx, snap.edits, after.edits, level, packed)
	return done && level != "", err
}

func (s *Store) appendToLedger(ctx context.Context, log *logbook.Reader, edit int64, changes []change) (done bool, err error) {
	entries := make([]logbook.Entry, len(changes))
	for i, c := range changes {
		value, err := json.Marshal(loggedEdit{ledgerFormat, edit, c.Record})
		if err != nil {
			return false, err
		}
		entries[i] = logbook.Entry{Key: strconv.Quote(c.ID), Value: string(value)}
	}
	if done, err = log.Append(ctx, entries); err != nil {
		return false, fmt.Errorf("write the rules to the ledger, which may or may not have happened: %w", err)
	}
	return done, nil
}

// readLedger returns the last edit of each id.
func (s *Store) readLedger(ctx context.Context) (*logbook.Reader, map[string]loggedEdit, error) {
	log, latest := s.newLog(), map[string]string{}
	if err := log.CatchUp(ctx, func() { clear(latest) }, func(e logbook.Entry) { latest[e.Key] = e.Value }); err != nil {
		return nil, nil, ledgerFault(err)
	}
	logged, err := decodeLogged(latest)
	return log, logged, err
}

func (s *Store) readWholeOfLedger(ctx context.Context) (*snapshot, error) {
	_, logged, err := s.readLedger(ctx)
	return snapshotOfLogged(logged), err
}

func (s *Store) readSomeOfLedger(ctx context.Context, ids []string) (*snapshot, error) {
	latest := map[string]string{}
	for _, id := range ids {
		value, err := s.ledger.Latest(ctx, s.editsKey(), strconv.Quote(id))
		if err != nil {
			return nil, ledgerFault(err)
		}
		if value != "" {
			latest[strconv.Quote(id)] = value
		}
	}
	logged, err := decodeLogged(latest)
	return snapshotOfLogged(logged), err
}

func decodeLogged(latest map[string]string) (map[string]loggedEdit, error) {
	logged := make(map[string]loggedEdit, len(latest))
	for key, value := range latest {
		var edit loggedEdit
		if err := decodePart(strings.Trim(key, `"`), "copy in the ledger", value, ledgerFormat, &edit); err != nil {
			return nil, err
		}
		logged[edit.Record.ID] = edit
	}
	return logged, nil
}

func snapshotOfLogged(logged map[string]loggedEdit) *snapshot {
	records := make(map[string]Record, len(logged))
	for id, edit := range logged {
		records[id] = edit.Record
	}
	return snapshotOf(records)
}

func ledgerFault(err error) error { return fmt.Errorf("read the rules in the ledger: %w", err) }
