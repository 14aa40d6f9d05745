package allocator

import (
	"errors"
	"fmt"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/rules"
)

// Errors to test for with [errors.Is]. Most are the same values as in the packages that raise them.
var (
	// ErrUnknownRule means that no rule has the id.
	ErrUnknownRule = rules.ErrUnknownRule
	// ErrInvalidRule means that the rule is broken, unsafe, or has no serial.
	ErrInvalidRule = rules.ErrInvalidRule
	// ErrInvalidVariable means that a variable is missing, unknown or ill-formed.
	ErrInvalidVariable = rules.ErrInvalidVariable
	// ErrInvalidTime means that the date asked for is more than a year ahead, or before 1971.
	ErrInvalidTime = rules.ErrInvalidTime
	// ErrInvalidCount means that a batch was asked for with fewer than 1 or more than [MaxBatch] numbers.
	ErrInvalidCount = errors.New("invalid count")
	// ErrExhausted means that the period has too few serials left.
	ErrExhausted = leaser.ErrExhausted
	// ErrPeriodExpired means that the date asked for is past the rule's retain.
	ErrPeriodExpired = leaser.ErrPeriodExpired
	// ErrCounterLost means that the counter is stopped until an operator runs seqlease recover.
	ErrCounterLost = leaser.ErrCounterLost
	// ErrUnavailable means that the stock ran out and no lease came in time. It wraps the cause.
	ErrUnavailable = leaser.ErrUnavailable
	// ErrNeedsTransaction means that the rule is gapless, so its numbers come only from TakeIn.
	ErrNeedsTransaction = errors.New("a transaction is needed")
	// ErrClosed means that Close was called.
	ErrClosed = errors.New("allocator is closed")
)

var errNoAnswer = fmt.Errorf("%w: it has not answered yet; check that it is running and reachable", ErrUnavailable)
