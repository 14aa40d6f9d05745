package faults

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"

	"github.com/stretchr/testify/require"
)

// A journal collects what allocators log. Read it only once they are closed.
type journal struct {
	logger *slog.Logger
	text   bytes.Buffer
}

type lossRecord struct {
	Level, Key, Sign           string
	Counter, Evidence, Skipped int64
}

func newJournal() *journal {
	j := &journal{}
	j.logger = slog.New(slog.NewJSONHandler(&j.text, nil))
	return j
}

func (j *journal) losses(t *testing.T) (records []lossRecord) {
	t.Helper()
	for line := range bytes.Lines(j.text.Bytes()) {
		var record lossRecord
		require.NoError(t, json.Unmarshal(line, &record))
		if record.Sign != "" {
			records = append(records, record)
		}
	}
	return records
}
