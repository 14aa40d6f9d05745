package ledgerfaults

import (
	"context"
	"time"

	"github.com/seqlease/seqlease/leaser"
	"github.com/seqlease/seqlease/leaser/ledger"
)

// A message is one call on its way to a store. Its sender waits until the scheduler answers.
type message struct {
	// lane names the sending goroutine, and so gives messages an order that no race decides.
	lane    int
	kind    messageKind
	deliver func()
	answer  chan bool // whether a reply comes back; nil once the sender has given up
}

type messageKind uint8

const (
	readFloor messageKind = iota
	leaseRange
	claimRange
	shrinkClaims
	lowerCounter
	sealKey
	pruneClaims
	messageKinds
)

// send makes one call. If no reply comes back it may have run, or may run later.
func send[T any](s *simulation, lane int, kind messageKind, call func() (T, error)) (T, error) {
	var value T
	var err error
	answer := make(chan bool, 1)
	s.post(&message{lane: lane, kind: kind, deliver: func() { value, err = call() }, answer: answer})
	if !<-answer {
		return *new(T), leaser.ErrUnavailable
	}
	return value, err
}

// remoteCounters is one process's way to one of the primaries.
type remoteCounters struct {
	s             *simulation
	lane, primary int
}

func (r remoteCounters) Lease(ctx context.Context, req leaser.Request) (leaser.Grant, error) {
	return send(r.s, r.lane, leaseRange, func() (leaser.Grant, error) { return r.s.primaries[r.primary].Lease(ctx, req) })
}

func (r remoteCounters) HandBack(ctx context.Context, key string, tail leaser.Range) (bool, error) {
	return send(r.s, r.lane, lowerCounter, func() (bool, error) { return r.s.primaries[r.primary].HandBack(ctx, key, tail) })
}

// remoteBook is one process's way to the ledger. A Leaser calls no other method.
type remoteBook struct {
	ledger.Ledger
	s    *simulation
	lane int
}

func (r remoteBook) Marks(ctx context.Context, keys []string) ([]ledger.Mark, error) {
	return send(r.s, r.lane, readFloor, func() ([]ledger.Mark, error) { return r.s.book.Marks(ctx, keys) })
}

func (r remoteBook) Claim(ctx context.Context, c ledger.Claim) error {
	_, err := send(r.s, r.lane, claimRange, func() (struct{}, error) { return struct{}{}, r.s.book.Claim(ctx, c) })
	return err
}

func (r remoteBook) HandBack(ctx context.Context, owner string, tails []leaser.Tail) ([]bool, error) {
	return send(r.s, r.lane, shrinkClaims, func() ([]bool, error) { return r.s.book.HandBack(ctx, owner, tails) })
}

func (r remoteBook) Seal(ctx context.Context, seals []ledger.Seal) error {
	_, err := send(r.s, r.lane, sealKey, func() (struct{}, error) { return struct{}{}, r.s.book.Seal(ctx, seals) })
	return err
}

// Prune has a lane of its own, since it runs beside its process.
func (r remoteBook) Prune(ctx context.Context, keep time.Duration) (int, error) {
	return send(r.s, -1-r.lane, pruneClaims, func() (int, error) { return r.s.book.Prune(ctx, keep) })
}
