package admin

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// A pass that took slowPass or more is served while the next one runs, until it is maxStale old.
	slowPass = time.Second
	maxStale = 15 * time.Minute
	// restFactor keeps passes to a twentieth of the time, however many pages poll.
	restFactor  = 20
	passTimeout = 5 * time.Minute
)

var errPassTimeout = fmt.Errorf("%w: reading every counter took over %s; check the load on Redis, or list the counters by prefix", context.DeadlineExceeded, passTimeout)

// A survey shares passes over all counters. One runs at a time, started by a
// caller but not tied to it, so that a caller who leaves wastes no work.
type survey struct {
	read   func(context.Context) (Overview, error)
	life   context.Context
	cancel context.CancelCauseFunc

	mu      sync.Mutex
	last    *pass // nil after a failure, so that no old reading hides a fault
	running *pass
	changes int
}

// A pass's other fields are set before done is closed.
type pass struct {
	done    chan struct{}
	madeFor int // the survey's changes when it began

	value Overview
	err   error
	ended time.Time
	took  time.Duration
}

func newSurvey(read func(context.Context) (Overview, error)) *survey {
	life, cancel := context.WithCancelCause(context.Background())
	return &survey{read: read, life: life, cancel: cancel}
}

func (s *survey) get(ctx context.Context) (Overview, error) {
	s.mu.Lock()
	changes := s.changes
	s.mu.Unlock()
	for {
		p := s.choose()
		if p == nil {
			return Overview{}, ErrClosed
		}
		select {
		case <-p.done:
		case <-ctx.Done():
			return Overview{}, ctx.Err()
		}
		if p.madeFor >= changes {
			return p.value, p.err
		}
	}
}

// choose starts a pass if one is due. It returns the pass to answer from, or nil after close.
func (s *survey) choose() *pass {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.life.Err() != nil {
		return nil
	}
	last := s.last
	usable := last != nil && last.madeFor == s.changes && time.Since(last.ended) < maxStale
	if usable && time.Since(last.ended) < restFactor*last.took {
		return last
	}
	if s.running == nil {
		s.running = &pass{done: make(chan struct{}), madeFor: s.changes}
		go s.run(s.running)
	}
	if usable && last.took >= slowPass {
		return last
	}
	return s.running
}

func (s *survey) run(p *pass) {
	ctx, cancel := context.WithTimeoutCause(s.life, passTimeout, errPassTimeout)
	defer cancel()
	began := time.Now()
	p.value, p.err = s.read(ctx)
	p.ended, p.took = time.Now(), time.Since(began)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.last, s.running = p, nil
	if p.err != nil {
		s.last = nil
		if ctx.Err() != nil {
			p.err = context.Cause(ctx)
		}
	}
	close(p.done)
}

// outdate makes later callers wait for a pass that begins after now.
func (s *survey) outdate() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changes++
}

func (s *survey) close() {
	s.cancel(ErrClosed)
	s.mu.Lock()
	p := s.running
	s.mu.Unlock()
	if p != nil {
		<-p.done
	}
}
