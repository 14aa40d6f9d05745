package sqlledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seqlease/seqlease/leaser/ledger"
)

const (
	schemaVersion = 1
	// selectVersion gives 0 unless the schema also has the revision that this program needs.
	selectVersion = `SELECT COALESCE(MAX(version), 0) AS version FROM seqlease_schema
		WHERE version > 1 OR EXISTS (SELECT 1 FROM seqlease_revisions WHERE revision = 2)`
	// migrationTimeout leaves time to index a large table.
	migrationTimeout = 10 * time.Minute
)

// Init implements [ledger.Ledger]. If the schema is up to date, it needs no right to change it.
func (l *Ledger) Init(ctx context.Context) error {
	if _, err := l.Records(ctx, "", 0, 1); !errors.Is(err, ledger.ErrNotInitialized) {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, migrationTimeout)
	defer cancel()
	// A transaction for each statement locks one table at a time, and so cannot deadlock with a lease.
	for statement := range strings.SplitSeq(strings.TrimSpace(l.dialect.schema), ";\n") {
		err := l.write(ctx, func(ctx context.Context, s session) error {
			return s.execAll(ctx, l.dialect.lockSchema+";\n"+statement)
		})
		if err != nil && !alreadyAdded(err) {
			return fmt.Errorf("the ledger's tables are not complete; mend this, or let a backup end, and run seqlease init again: %w", err)
		}
	}
	return nil
}

// alreadyAdded reports whether MySQL has the column or index that it was asked to add.
func alreadyAdded(err error) bool {
	code, _ := serverCode(err)
	return code == "1060" || code == "1061"
}

func (s session) checkSchema(ctx context.Context) error {
	var version int
	if err := s.query(ctx, into(&version), selectVersion); err != nil {
		return err
	}
	return checkVersion(version)
}

func checkVersion(version int) error {
	switch {
	case version < schemaVersion:
		return ledger.ErrNotInitialized
	case version > schemaVersion:
		return ledger.ErrNewerSchema
	}
	return nil
}

// hasNewerSchema reads only the table that every version keeps.
func (s session) hasNewerSchema(ctx context.Context) bool {
	var version int
	err := s.query(ctx, into(&version), `SELECT COALESCE(MAX(version), 0) FROM seqlease_schema`)
	return err == nil && version > schemaVersion
}
