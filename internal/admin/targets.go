package admin

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxTargetsBytes = 64 << 20
	maxTargets      = 1_000_000
)

// ReadTargets reads CSV whose rows are a key and a serial, as a query for the
// highest serial of each key gives them. The first row may be a header. A key
// that is given twice gets the higher serial. The limits are 64 MiB and a million keys.
func ReadTargets(r io.Reader) ([]Target, error) {
	data, err := readText(r, maxTargetsBytes)
	if err != nil {
		return nil, err
	}
	rows := csv.NewReader(bytes.NewReader(data))
	rows.FieldsPerRecord, rows.TrimLeadingSpace = -1, true
	var targets []Target
	places := map[string]int{}
	for first := true; ; first = false {
		row, err := rows.Read()
		switch {
		case errors.Is(err, io.EOF) && len(targets) == 0:
			return nil, fmt.Errorf("%w: it names no counter; write a key, a comma and a serial on each line", ErrInvalidFile)
		case errors.Is(err, io.EOF):
			return targets, nil
		case err != nil:
			return nil, fmt.Errorf("%w: %w", ErrInvalidFile, err)
		case strings.TrimSpace(strings.Join(row, "")) == "", first && isHeader(row):
			continue
		}
		t, err := targetOf(row)
		if err != nil {
			line, _ := rows.FieldPos(0)
			return nil, fmt.Errorf("%w: line %d: %w", ErrInvalidFile, line, err)
		}
		if i, seen := places[t.Key]; seen {
			targets[i].To = max(targets[i].To, t.To)
			continue
		}
		if len(targets) == maxTargets {
			return nil, fmt.Errorf("%w: it names more than %d counters; split it", ErrInvalidFile, maxTargets)
		}
		places[t.Key], targets = len(targets), append(targets, t)
	}
}

// isHeader is strict, since to pass over a first row that is a counter would leave it low.
func isHeader(row []string) bool {
	return len(row) == 2 && strings.TrimSpace(row[1]) != "" && !strings.ContainsAny(row[0]+row[1], "0123456789:")
}

func targetOf(row []string) (Target, error) {
	if len(row) != 2 || strings.TrimSpace(row[0]) == "" {
		return Target{}, errors.New("want a key, a comma and a serial; put a key that holds a comma in quotes")
	}
	to, err := strconv.ParseInt(strings.TrimSpace(row[1]), 10, 64)
	if err != nil || to < 0 || to > maxSerial {
		return Target{}, fmt.Errorf("%.32q is not a serial; write up to 15 digits and nothing else", row[1])
	}
	// A key can end in a space, as that of "INV {serial:4}" does, so it is not trimmed.
	return Target{Key: row[0], To: to}, nil
}

// readText reads a file that a person may have saved again.
func readText(r io.Reader, maxBytes int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("%w: %w", ErrInvalidFile, err)
	case int64(len(data)) > maxBytes:
		return nil, fmt.Errorf("%w: it is larger than %d MiB", ErrInvalidFile, maxBytes>>20)
	case !utf8.Valid(data):
		return nil, fmt.Errorf("%w: it is not UTF-8 text; save it as UTF-8", ErrInvalidFile)
	}
	return bytes.TrimPrefix(data, []byte("\uFEFF")), nil
}
