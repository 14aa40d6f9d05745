package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/seqlease/seqlease/internal/counter"
	"github.com/seqlease/seqlease/internal/records"
	"github.com/seqlease/seqlease/rules/store"
)

const (
	// Format 2 adds the floors, the versions of rules, and more of each guard. Format 1 reads as it is.
	backupFormat   = 2
	maxBackupBytes = 256 << 20
)

// Backup is the counters with their guards, and the stored rules with their history.
type Backup struct {
	// Format is the version of the file.
	Format  int       `json:"seqlease_backup"`
	TakenAt time.Time `json:"taken_at"`
	// KeyPrefix is that of the config, without which the keys mean nothing.
	KeyPrefix string         `json:"key_prefix"`
	Counters  []counter.Copy `json:"counters"`
	// Floors are the skips of earlier recoveries, which cover the counters that were lost with their names.
	Floors counter.Floors `json:"floors,omitempty"`
	// InDoubt says that Redis was waiting for a recovery, so that counters may be missing.
	InDoubt bool       `json:"in_doubt,omitempty"`
	Rules   store.Dump `json:"rules"`
}

// Backup reads everything while services run. Each counter is read at one moment, though not all at the same.
func (a *Admin) Backup(ctx context.Context) (*Backup, error) {
	v, err := a.view(ctx)
	if err != nil {
		return nil, err
	}
	b := &Backup{
		Format: backupFormat, TakenAt: v.now.UTC().Truncate(time.Second), KeyPrefix: a.Counters.KeyPrefix,
		Floors: v.floors(), InDoubt: v.needsRegister() && v.register.State != counter.RegisterOK,
	}
	if b.Rules, err = a.Store.Dump(ctx); err != nil {
		return nil, err
	}
	if b.Counters, err = a.Counters.AllToCarry(ctx, v.register, v.countsOn); err != nil {
		return nil, err
	}
	if err := v.complete(ctx, b.Counters); err != nil {
		return nil, err
	}
	b.Counters = slices.DeleteFunc(b.Counters, func(c counter.Copy) bool { return !c.Exists() })
	for i, c := range b.Counters {
		b.Counters[i].Top, b.Counters[i].Sign = max(c.Top, c.Value), v.measure(c).Sign
	}
	return b, nil
}

// Problems has a sentence for each counter that could not be read, and so cannot be restored.
func (b *Backup) Problems() (problems []string) {
	for _, c := range b.Counters {
		if c.Problem != "" {
			problems = append(problems, c.Problem)
		}
	}
	return problems
}

// Write writes the backup as JSON. It refuses one that [ReadBackup] would, so that nobody learns of it too late.
func (b *Backup) Write(w io.Writer) error {
	data, err := json.Marshal(b)
	if err != nil {
		return err
	}
	if len(data) >= maxBackupBytes {
		return fmt.Errorf("the backup is larger than %d MiB; lower the rules' retain, or use a ledger", maxBackupBytes>>20)
	}
	_, err = w.Write(append(data, '\n'))
	return err
}

// ReadBackup reads what [Backup.Write] wrote, up to 256 MiB. Its errors wrap [ErrInvalidFile].
func ReadBackup(r io.Reader) (*Backup, error) {
	data, err := io.ReadAll(io.LimitReader(records.Text(r), maxBackupBytes+1))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidFile, err)
	}
	if len(data) > maxBackupBytes {
		return nil, fmt.Errorf("%w: it is larger than %d MiB", ErrInvalidFile, maxBackupBytes>>20)
	}
	// The format comes first, since a newer one may give any field another meaning.
	var header struct {
		Format int `json:"seqlease_backup"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, fmt.Errorf("%w: it is cut short or is not JSON (%w); give a whole file from seqlease backup", ErrInvalidFile, err)
	case header.Format > backupFormat:
		return nil, fmt.Errorf("%w: it has format %d, so a newer seqlease wrote it; upgrade this one", ErrInvalidFile, header.Format)
	case header.Format < 1:
		return nil, fmt.Errorf("%w: it is not a backup; give a file from seqlease backup", ErrInvalidFile)
	}
	b, decoder := &Backup{}, json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(b); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidFile, err)
	}
	return b, nil
}
