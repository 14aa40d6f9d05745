package allocator

import (
	"time"

	"github.com/seqlease/seqlease/leaser"
)

// Event tells what happened to a range of serials. Every serial that an
// allocator has leased is issued, still in stock, or in exactly one later
// event, as handed back or dropped.
type Event struct {
	Kind EventKind
	// Time is by [Options.Clock].
	Time time.Time
	// Rule is the rule's id, and Key the counter's key.
	Rule, Key string
	// Range is the serials concerned. It is zero for [EventLoss].
	Range leaser.Range
	// Reason is set for [EventDropped].
	Reason DropReason
	// Loss is set for [EventLoss], and for the [EventSkipped] that a loss caused.
	Loss *leaser.Loss
	// Stopped is set for an [EventLoss] that stops the counter until an operator recovers it.
	Stopped bool
	// Took is how long the lease took, for [EventLeased].
	Took time.Duration
}

// EventKind says what happened.
type EventKind string

// The kinds of event.
const (
	// EventLeased means that the range has arrived. A range whose reply was lost is not known.
	EventLeased EventKind = "leased"
	// EventHandedBack means that the counter took the range back, so it will be leased again.
	EventHandedBack EventKind = "handed_back"
	// EventDropped means that the range was leased, but this allocator will never issue it.
	EventDropped EventKind = "dropped"
	// EventSkipped means that a lease moved the counter past the range, to a
	// rule's start or clear of a loss.
	EventSkipped EventKind = "skipped"
	// EventLoss means that this allocator was the first to see that the store has lost part of the counter.
	EventLoss EventKind = "loss"
)

// DropReason says why a range was dropped.
type DropReason string

// The reasons to drop a range.
const (
	// DropBatch is for stock below a batch that did not fit in it.
	DropBatch DropReason = "batch"
	// DropEvicted is for the stock of a counter that gave its place to a busier one; see [Options.MaxKeys].
	DropEvicted DropReason = "evicted"
	// DropEdited is for stock that an edit to the rule made unusable.
	DropEdited DropReason = "edited"
	// DropAbandoned is for an ordered rule's serials that no caller was left to take, and that could not be handed back.
	DropAbandoned DropReason = "abandoned"
	// DropLocal is for the rest of a run that a [Sequence.Local] handle did not use in time.
	DropLocal DropReason = "local"
	// DropAdvanced is for stock at or below the serial that an operator advanced the counter to.
	DropAdvanced DropReason = "advanced"
	// DropClosed is for stock that Close could not hand back.
	DropClosed DropReason = "closed"
)
