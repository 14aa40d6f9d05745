package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Book is a [Ledger] in a SQL database, which also holds gapless numbers and
// voids. sqlledger implements it, and allocator and audit call it.
type Book interface {
	Ledger
	Lister

	// TakeIn gives a draw the serial above its counter's floor, and closes the counter
	// there, unless its ref has a number, which it returns. After the first call it
	// uses only tx, or with nil a transaction of its own. If the database fails, it rolls tx back.
	TakeIn(ctx context.Context, tx Tx, draw Draw) (Issue, error)

	// Void records a void and closes its counter there, so that the serial cannot be
	// handed back. It fails with [ErrNotIssued] above the floor. It reports
	// whether this is the serial's first void, which stands.
	Void(ctx context.Context, key string, void Void) (recorded bool, err error)

	// Notes returns a serial's issue and its void. Either is nil if there is none.
	Notes(ctx context.Context, key string, serial int64) (*Issue, *Void, error)

	// Voids returns a key's voids, in order.
	Voids(ctx context.Context, key string) ([]Void, error)

	// Issues returns up to limit of a key's issues above after, in order, with only Serial, Rule, Ref and Date.
	Issues(ctx context.Context, key string, after int64, limit int) ([]Issue, error)
}

// Errors of a [Book], to test for with [errors.Is].
var (
	// ErrNoBook means that there is no ledger, or that it is not in a SQL database.
	ErrNoBook = errors.New("a SQL ledger is needed; set ledger.url to a postgres:// or mysql:// database, and run seqlease init")
	// ErrOtherDatabase means that a transaction cannot see the ledger. It wraps [leaser.ErrRejected].
	ErrOtherDatabase = fmt.Errorf("the ledger %w: the transaction is on another database; begin it on the one in ledger.url, "+
		"since a retry here will not help", leaser.ErrRejected)
	// ErrDateOutOfOrder means that a rule has dates_rise, and its counter has numbered a later date.
	ErrDateOutOfOrder = errors.New("date out of order")
	// ErrNotIssued means that a number cannot be voided, since nobody was given it.
	ErrNotIssued = errors.New("the number was never issued")
)

// Tx is a caller's open transaction. Get one from sqlledger.InTx or pgxledger.InTx.
// Once it has ended, its errors wrap sql.ErrTxDone.
type Tx interface {
	// Exec returns how many rows the statement changed.
	Exec(ctx context.Context, statement string, args ...any) (int64, error)
	// QueryRow scans the first row into targets, or fails with sql.ErrNoRows.
	QueryRow(ctx context.Context, targets []any, statement string, args ...any) error
	Rollback(ctx context.Context) error
}

// Issue is the record of a gapless number.
type Issue struct {
	Serial    int64
	Rule, Ref string
	// Date is the business date. Time is when it was numbered, by the ledger's clock; a draw that makes the issue leaves it zero.
	Date string
	Time time.Time
	// Spec, Vars and Clock print the number again, whatever becomes of the rule.
	Spec  rules.Spec
	Vars  map[string]string
	Clock string
}

// Stamp returns the stamp that the number was printed with.
func (e Issue) Stamp(defaults rules.Defaults) (*rules.Stamp, error) {
	rule, err := rules.Compile(e.Rule, e.Spec, defaults)
	if err != nil {
		return nil, err
	}
	at, err := rule.ParseTime(e.Clock)
	if err != nil {
		return nil, err
	}
	var vars []rules.Var
	for name, value := range e.Vars {
		vars = append(vars, rules.Var{Name: name, Value: value})
	}
	return rule.Stamp(at, vars...)
}

// Draw asks for a gapless number.
type Draw struct {
	// Issue is what to record, less its Serial and Time.
	Issue
	// RefKey names the ref among those of all rules and scopes. It is empty if there is none.
	RefKey string
	// These are as in [leaser.Request].
	Key, Fingerprint string
	Start, Limit     int64
	Begins, ExpireAt time.Time
	// SkipIfNew is how many serials a new counter passes over, for a recovery from before the ledger.
	SkipIfNew int64
	// Refusal, if set, answers any draw whose ref has no number, and
	// RefusalIfNew any that would be the counter's first.
	Refusal, RefusalIfNew error
	// CheckFirst, if set, may refuse a counter's first gapless number, given the counter's floor.
	CheckFirst func(floor int64) error
}

// SerialAbove returns the serial that the draw would take from a counter.
func (d Draw) SerialAbove(mark Mark) int64 {
	if mark.Highest == 0 {
		return d.Start + d.SkipIfNew
	}
	return max(mark.Highest+1, d.Start)
}

// Refuse returns why the draw cannot have a new serial of a counter, or nil.
// lastDate is the latest business date among the counter's issues.
func (d Draw) Refuse(mark Mark, lastDate string) error {
	switch {
	case d.Refusal != nil:
		return d.Refusal
	case d.RefusalIfNew != nil && mark.Highest == 0:
		return d.RefusalIfNew
	case mark.Bound() && mark.Fingerprint != d.Fingerprint:
		return wrongFingerprint(d.Key)
	case d.SerialAbove(mark) > d.Limit:
		return fmt.Errorf("%w: %q has no serial left up to %d; widen the rule's serial or raise its end", leaser.ErrExhausted, d.Key, d.Limit)
	case d.Spec.DatesRise && d.Date < lastDate:
		return fmt.Errorf("%w: rule %q has dates_rise, and has numbered a document of %s; give this one that date or a later one, not %s",
			ErrDateOutOfOrder, d.Rule, lastDate, d.Date)
	case lastDate == "" && d.CheckFirst != nil:
		return d.CheckFirst(mark.Highest)
	}
	return nil
}

// Void is the record of a cancelled number.
type Void struct {
	Serial int64  `json:"serial"`
	Number string `json:"number"`
	Who    string `json:"who"`
	Reason string `json:"reason"`
	// Time is by the ledger's clock.
	Time time.Time `json:"time"`
}
