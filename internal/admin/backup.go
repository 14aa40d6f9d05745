package admin

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules/store"
)

const (
	backupFormat   = 1
	maxBackupBytes = 256 << 20
)

// Backup is the counters with their guards, and the stored rules with their history.
type Backup struct {
	// Format is the version of the file.
	Format  int       `json:"seqlease_backup"`
	TakenAt time.Time `json:"taken_at"`
	// KeyPrefix is that of the config, without which the keys mean nothing.
	KeyPrefix string        `json:"key_prefix"`
	Counters  []leaser.Copy `json:"counters"`
	Rules     store.Dump    `json:"rules"`
}

// Backup reads everything while services run. Each counter is read at one moment, though not all at the same.
func (a *Admin) Backup(ctx context.Context) (*Backup, error) {
	index, err := a.rulesToCarry(ctx)
	if err != nil {
		return nil, err
	}
	b := &Backup{Format: backupFormat, TakenAt: a.now().UTC().Truncate(time.Second), KeyPrefix: a.keyPrefix}
	if b.Rules, err = a.store.Dump(ctx); err != nil {
		return nil, err
	}
	if b.Counters, err = a.redis.CopyOut(ctx, index.ownKeys(a.keyPrefix)); err != nil {
		return nil, err
	}
	for i, c := range b.Counters {
		if c.Limit == 0 {
			b.Counters[i].RuleLimit = index.lowestLimit(c.Key)
		}
	}
	return b, nil
}

func (a *Admin) rulesToCarry(ctx context.Context) (ruleIndex, error) {
	if a.redis == nil || a.store == nil {
		return ruleIndex{}, ErrUnsupported
	}
	return a.readRules(ctx)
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
	data, err := readText(r, maxBackupBytes)
	if err != nil {
		return nil, err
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
	case header.Format != backupFormat:
		return nil, fmt.Errorf("%w: it is not a backup; give a file from seqlease backup", ErrInvalidFile)
	}
	b, decoder := &Backup{}, json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(b); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalidFile, err)
	}
	return b, nil
}

// Restored is what a restore did.
type Restored struct {
	Counters leaser.Carried `json:"counters"`
	Rules    store.Restored `json:"rules"`
}

// Restore merges a backup into Redis. It lowers nothing, undoes no later edit
// of a rule, and is safe to run again after an error.
//
// A ledger does not stand in for options.Vouch, since it may never have seen a
// counter. For one that it knows, the next lease settles the doubt with no gap.
func (a *Admin) Restore(ctx context.Context, b *Backup, options leaser.CopyInOptions) (done Restored, err error) {
	if a.redis == nil || a.store == nil {
		return done, ErrUnsupported
	}
	if b.KeyPrefix != a.keyPrefix {
		return done, fmt.Errorf("%w: its counters are under %.80q, so those under %q would start again; set redis.key_prefix as it was",
			ErrInvalidFile, b.KeyPrefix, a.keyPrefix)
	}
	defer a.outdate()
	// Counters go first: a rule that came back before its counter would start it again.
	if done.Counters, err = a.redis.CopyIn(ctx, b.Counters, options); err != nil {
		return done, err
	}
	done.Rules, err = a.restoreRules(ctx, b.Rules, options.DryRun)
	return done, err
}

func (a *Admin) restoreRules(ctx context.Context, dump store.Dump, dryRun bool) (store.Restored, error) {
	if dryRun {
		return a.store.TryRestore(ctx, dump)
	}
	return a.store.Restore(ctx, dump)
}

func (a *Admin) outdate() {
	a.rules.outdate()
	a.keys.outdate()
	a.overview.outdate()
}
