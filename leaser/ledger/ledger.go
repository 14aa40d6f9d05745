package ledger

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/seqlease/seqlease/leaser"
)

// MaxBatch is the most keys, tails or seals that one call to a [Ledger] takes.
const MaxBatch = 250

// maxSerial is the highest serial of any counter.
const maxSerial = 999_999_999_999_999

// Ledger is a durable record of ranges. An implementation must be safe for
// concurrent use, compare keys byte for byte, read only from the primary, and
// confirm a change only once it is durable. Each change to a key is atomic.
// A fault wraps [leaser.ErrUnavailable] if it may pass, else [leaser.ErrRejected].
// The package ledgertest checks an implementation.
type Ledger interface {
	// Init creates or migrates the schema, and changes no record. No other method
	// creates anything: an empty ledger would look like a fresh start.
	Init(ctx context.Context) error

	// Marks returns the mark of each key.
	Marks(ctx context.Context, keys []string) ([]Mark, error)

	// Claim records a range. Sent again, a claim succeeds and changes nothing.
	// It fails with [leaser.ErrPeriodExpired] once the ledger's clock has reached
	// ExpireAt; with [leaser.ErrWrongFingerprint] if the key is bound to another; and with
	// [ErrOverlap] if any of its serials is claimed or closed. After any other
	// error it may have been recorded.
	Claim(ctx context.Context, claim Claim) error

	// HandBack cuts each tail off those of owner's claims that end within it,
	// unless the tail begins at or below the closed mark. It reports, for each,
	// whether that brought the key's floor down to below the tail. No two tails
	// have the same key. It must not be retried: it could undo a later claim.
	HandBack(ctx context.Context, owner string, tails []leaser.Tail) ([]bool, error)

	// Seal raises closed marks, and never lowers one. No two seals have the same key.
	Seal(ctx context.Context, seals []Seal) error

	// Records reads, at one instant, what is known of a key's serials above
	// after, as far as its next limit claims reach.
	Records(ctx context.Context, key string, after int64, limit int) (Records, error)

	// Prune folds up to MaxBatch claims that are older than keep into their
	// closed marks. With none left, it forgets up to MaxBatch keys that expired
	// longer ago than keep, and last a batch of what was settled that long ago.
	// It returns how many it removed.
	Prune(ctx context.Context, keep time.Duration) (int, error)
}

// Lister is a [Ledger] that can list its keys. It leaves out those that hold a
// brace, which are no counter's. It is optional, as is [Settler].
type Lister interface {
	// List returns up to limit keys that begin with prefix and follow after, in byte order.
	List(ctx context.Context, prefix, after string, limit int) ([]Entry, error)
	// Count counts the keys that begin with prefix, and stops at atMost.
	Count(ctx context.Context, prefix string, atMost int) (int, error)
}

// Settler is a [Ledger] that records what holders left unused, so that a gap
// can be told from a number that was issued. No lease depends on it.
type Settler interface {
	// Settle records ranges that owner claimed and will never issue. With closed,
	// it also records that owner issued all else that it kept. It is safe to repeat.
	Settle(ctx context.Context, owner string, dropped []leaser.Tail, closed bool) error
}

// Errors to test for with [errors.Is].
var (
	// ErrOverlap means that a claim was refused, because some of its serials are claimed or closed.
	ErrOverlap = errors.New("the range is already claimed")
	// ErrNotInitialized means that the ledger was never set up, has been wiped, or awaits a migration. It wraps [leaser.ErrRejected].
	ErrNotInitialized = fmt.Errorf("the ledger %w: it is not initialised for this version; check ledger.url, then run seqlease init", leaser.ErrRejected)
	// ErrNewerSchema means that a later version set the ledger up. It wraps [leaser.ErrRejected].
	ErrNewerSchema = fmt.Errorf("the ledger %w: its schema is newer than this program's; upgrade seqlease", leaser.ErrRejected)
)

// Mark sums up one key.
type Mark struct {
	// Known is false if nothing was ever claimed or closed on the key.
	Known bool
	// Highest is the floor: the highest serial that is claimed or closed.
	Highest int64
	// Closed is the closed mark.
	Closed int64
	// Fingerprint says how the key's serials are printed.
	Fingerprint string
}

// Entry is one key of a listing.
type Entry struct {
	Key string
	Mark
	// ExpireAt is as in [Claim].
	ExpireAt time.Time
	// Gapless says that numbers were drawn from the ledger alone, so the counters' store is rightly behind.
	Gapless bool
}

// AnyFingerprint is that of a key that was closed before any rule leased from it.
const AnyFingerprint = "*"

// Bound reports whether the key is tied to its fingerprint. If it is not, the next claim or seal sets it.
func (m Mark) Bound() bool { return m.Highest > 0 && m.Fingerprint != AnyFingerprint }

// Claim asks for a range to be recorded. Its texts, but for Key, are valid
// UTF-8 of at most 255 bytes, with no NUL.
type Claim struct {
	Key string
	leaser.Range
	// ID is random, and tells a claim that is sent again from a rival's.
	ID string
	// Owner is random, and the same for all claims of one [Leaser].
	Owner string
	// Holder and Rule tell people who leased the range, and for what.
	Holder, Rule string
	// Fingerprint says how the serials are printed. A key has only one.
	Fingerprint string
	// ExpireAt is when the period can no longer be leased from. Zero means
	// never. A key keeps the latest that it was given.
	ExpireAt time.Time
}

// Seal closes a key's serials up to UpTo.
type Seal struct {
	Key  string
	UpTo int64
	// Fingerprint counts only if the key is not bound yet.
	Fingerprint string
	// ExpireAt is as in [Claim].
	ExpireAt time.Time
}

// Record is a claim as the ledger holds it.
type Record struct {
	// Range is what was leased.
	leaser.Range
	// Kept is the last serial that was not handed back, or First-1 if all were.
	Kept         int64
	Holder, Rule string
	// Time is when the claim was made, by the ledger's clock.
	Time time.Time
	// Owner is the same for the records of one owner, but need not be the text that it gave.
	Owner string
	// Settled says that the owner has closed; see [Settler].
	Settled bool
}

// Records is a stretch of one key's records.
type Records struct {
	Mark
	// Claims holds the lowest claims that keep a serial of the stretch, in order.
	Claims []Record
	// HandedBack holds the claims that have handed serials back and that, as they
	// were leased, end in the stretch. It may stop at the MaxBatch that end lowest.
	HandedBack []Record
	// Dropped holds what a [Settler] was told of: the MaxBatch ranges that end
	// lowest from the start of the stretch on. Each has a Range, Owner and Time.
	Dropped []Record
}

// End returns the last serial of the stretch, given how many claims were asked for.
func (r Records) End(limit int) int64 {
	if len(r.Claims) < limit {
		return maxSerial
	}
	return r.Claims[len(r.Claims)-1].Kept
}
