package leaser

import (
	"context"
	"sync"
	"time"
)

// Memory is a [Leaser] for tests and simulations. Its counters start again with
// the process, so its serials are unique only within one run, and it keeps every
// key it has seen. The zero value is ready to use.
type Memory struct {
	mu       sync.Mutex
	counters map[string]int64
}

// Lease implements [Leaser].
func (m *Memory) Lease(_ context.Context, req Request) (Grant, error) {
	req, err := req.complete()
	if err != nil {
		return Grant{}, err
	}
	if !req.ExpireAt.IsZero() && !time.Now().Before(req.ExpireAt) {
		return Grant{}, req.expired()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	taken := max(m.counters[req.Key], req.Floor, req.Start-1)
	count := min(req.Count, req.Limit-taken)
	if count < req.AtLeast {
		return Grant{}, req.exhausted()
	}
	if m.counters == nil {
		m.counters = map[string]int64{}
	}
	m.counters[req.Key] = taken + count
	return Grant{Range: Range{First: taken + 1, Last: taken + count}}, nil
}

// HandBack implements [Leaser].
func (m *Memory) HandBack(_ context.Context, key string, tail Range) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if tail.First < 1 || tail.Len() < 1 || m.counters[key] != tail.Last {
		return false, nil
	}
	m.counters[key] = tail.First - 1
	return true, nil
}
