package config

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
	"github.com/seqlease/seqlease/leaser/ledger/redisledger"
	"github.com/seqlease/seqlease/leaser/ledger/sqlledger"
	"github.com/seqlease/seqlease/rules"
)

// Ledger says where each leased range is also recorded. The zero value means nowhere.
type Ledger struct {
	// URL starts with postgres://, mysql://, mariadb://, redis:// or rediss://. SEQLEASE_LEDGER_URL overrides the file's.
	URL string `yaml:"url"`
	// StandIn leases from the ledger alone while Redis is down.
	StandIn bool `yaml:"stand_in"`
	// Keep is how long single claims stay on record. Zero means 400 days.
	Keep rules.Duration `yaml:"keep"`

	// Own is the caller's ledger, such as one from sqlledger.New on its own
	// *sql.DB. It is used in place of URL, and never closed. Set it in code.
	Own ledger.Ledger `yaml:"-"`
}

func (l Ledger) inRedis() bool {
	scheme, _, _ := strings.Cut(strings.TrimSpace(l.URL), "://")
	return strings.EqualFold(scheme, "redis") || strings.EqualFold(scheme, "rediss")
}

// validate needs no SQL driver, so a program without one can still read the file.
func (l Ledger) validate() error {
	switch {
	case l.URL == "" || l.Own != nil:
		return nil
	case l.inRedis():
		_, closer, err := l.open()
		if err != nil {
			return err
		}
		return closer.Close()
	}
	_, err := sqlledger.DialectOf(l.URL)
	return err
}

// open does no I/O. The ledger is nil if there is none, and the closer unless it was opened here.
func (l Ledger) open() (ledger.Ledger, io.Closer, error) {
	switch {
	case l.Own != nil:
		return l.Own, nil, nil
	case l.URL == "" && (l.StandIn || l.Keep != 0):
		// Most likely the variable is missing, and to go on would quietly void the ledger's promise.
		return nil, nil, errors.New("ledger: it has settings but no url; set ledger.url or SEQLEASE_LEDGER_URL")
	case l.URL == "":
		return nil, nil, nil
	case l.inRedis():
		book, err := redisledger.New(leaser.Connection{URL: l.URL})
		if err != nil {
			return nil, nil, fmt.Errorf("ledger.%w", err)
		}
		return book, book, nil
	}
	book, err := sqlledger.Open(l.URL)
	if err != nil {
		return nil, nil, err
	}
	return book, book, nil
}
