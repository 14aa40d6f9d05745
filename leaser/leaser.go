// Package leaser turns a key and a count into a range of serials that nobody
// else has. It knows nothing of formats.
//
// [Redis] keeps each counter in a plain integer key, beside a guard that shows
// when Redis has lost part of it. [Memory] serves tests and simulations.
package leaser

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/seqlease/seqlease/internal/redisconn"
)

// Leaser hands out ranges. An implementation must be safe for concurrent use and
// must never grant a serial of one key twice, unless it was handed back.
type Leaser interface {
	// Lease grants between AtLeast and Count serials, all above Floor and within
	// Start and Limit. After an error the range, if one was cut, is lost: it must
	// never be granted. Callers retry only errors that wrap ErrUnavailable.
	Lease(ctx context.Context, req Request) (Grant, error)

	// HandBack offers the unused tail of the caller's last lease, and reports
	// whether it was taken back. Whatever the answer, the caller must not use
	// the range or offer it again: a second offer could undo another's lease.
	HandBack(ctx context.Context, key string, tail Range) (bool, error)
}

// Errors to test for with [errors.Is].
var (
	// ErrExhausted means that the counter has too few serials left.
	ErrExhausted = errors.New("counter exhausted")
	// ErrPeriodExpired means that the counter may be gone, so it would restart.
	ErrPeriodExpired = errors.New("period expired")
	// ErrCounterLost means that the counter is stopped until an operator advances it.
	ErrCounterLost = errors.New("counter lost")
	// ErrBadCounter means that a key holds something other than a counter. It is left untouched.
	ErrBadCounter = errors.New("bad counter")
	// ErrUnavailable wraps a fault that may pass, such as a timeout or a failover.
	ErrUnavailable = redisconn.ErrUnavailable
	// ErrRejected wraps a fault that needs a person, such as a wrong password or a full disk.
	ErrRejected = redisconn.ErrRejected
)

// maxSerial keeps every sum in a script below 2^53, where Lua is exact.
const maxSerial = 999_999_999_999_999

// Request asks for a range. Key and Count are required.
type Request struct {
	// Key names the counter. It holds no braces.
	Key string
	// Count is how many serials are wanted.
	Count int64
	// AtLeast is the fewest that will do; with fewer left, none are taken. Zero means 1.
	AtLeast int64
	// Start is the lowest serial to grant. Zero means 1.
	Start int64
	// Limit is the highest serial to grant. Zero means the most, 10^15 - 1.
	Limit int64
	// Floor is the highest serial that the caller knows to be taken and not
	// handed back. A counter below it has lost data.
	Floor int64
	// ExpireAt is when the counter may be forgotten. Zero means never.
	ExpireAt time.Time
	// OnLoss is the answer to a sign of loss.
	OnLoss LossPolicy
}

// LossPolicy says what to do on a sign of loss. The zero value skips ahead by the default.
type LossPolicy struct {
	// Refuse stops the counter, for every process, until it is advanced.
	Refuse bool
	// Skip is how many serials to jump. Zero means 1% of what is left or ten
	// leases, whichever is more, but at most half of what is left.
	Skip int64
	// LeaseSize is the caller's usual lease. Zero means Count.
	LeaseSize int64
	// Width is the digits that a serial fills before it widens. The 1% is of
	// the current width. Zero means that serials do not widen.
	Width int
}

// Range is the serials from First to Last, both included.
type Range struct{ First, Last int64 }

// Len returns how many serials the range holds.
func (r Range) Len() int64 { return r.Last - r.First + 1 }

// Grant is the answer to a [Request].
type Grant struct {
	Range
	// Loss is set by the one lease that first meets a loss, even if that lease fails.
	Loss *Loss
}

// Loss is the evidence that Redis lost part of a counter, and what was done.
type Loss struct {
	// Sign says what gave the loss away.
	Sign string
	// Counter is the value that was found.
	Counter int64
	// Evidence is the highest serial known to have been leased or passed over.
	Evidence int64
	// Skipped is how many serials above Evidence were passed over. It is 0 under Refuse.
	Skipped int64
}

func checkKey(key string) error {
	if key == "" || strings.ContainsAny(key, "{}") {
		return fmt.Errorf("%w: the key %.80q is empty or holds a brace; give the counter's own key", ErrBadCounter, key)
	}
	return nil
}

// complete fills in the defaults and refuses numbers that a script could not count exactly.
func (r Request) complete() (Request, error) {
	if r.Limit == 0 {
		r.Limit = maxSerial
	}
	if r.OnLoss.LeaseSize <= 0 {
		r.OnLoss.LeaseSize = r.Count
	}
	r.AtLeast, r.Start, r.Floor = max(r.AtLeast, 1), max(r.Start, 1), max(r.Floor, 0)
	if r.Count < r.AtLeast || r.Limit < r.Start || r.OnLoss.Skip < 0 || r.OnLoss.Width < 0 ||
		max(r.Count, r.Limit, r.Floor, r.OnLoss.Skip, r.OnLoss.LeaseSize) > maxSerial {
		return r, fmt.Errorf("lease of %q: keep 1 <= AtLeast <= Count and Start <= Limit, and every number from 0 to below 10^15", r.Key)
	}
	return r, checkKey(r.Key)
}

func (r Request) exhausted() error {
	if r.AtLeast > 1 {
		return fmt.Errorf("%w: %q has too few serials left below its limit of %d; ask for fewer, or widen the serial", ErrExhausted, r.Key, r.Limit)
	}
	return fmt.Errorf("%w: %q has reached its limit of %d; widen the serial or wait for the next period", ErrExhausted, r.Key, r.Limit)
}

func (r Request) expired() error {
	return fmt.Errorf("%w: %q was kept until %s; use a later date, or check the clocks", ErrPeriodExpired, r.Key, r.ExpireAt.Format(time.RFC3339))
}
