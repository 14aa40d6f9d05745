package leaser

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/seqlease/seqlease/internal/logbook"
)

// Memory is a [Leaser], [Inspector] and [Advancer] for tests and simulations. Its
// counters start again with the process, so its serials are unique only within one
// run, and it keeps every key it has seen. The zero value is ready to use.
//
// It forgets nothing, so it takes a floor above its counter as a place to
// start, and reports that as a loss only under [LossPolicy.Exact].
type Memory struct {
	mu      sync.Mutex // guards records
	records map[string]record
	log     logbook.Memory
}

// Logs returns where the versions of rules are kept, for an allocator.
func (m *Memory) Logs() []logbook.Log { return []logbook.Log{&m.log} }

// Lease implements [Leaser].
func (m *Memory) Lease(_ context.Context, req Request) (Grant, error) {
	req, err := req.Complete()
	if err != nil {
		return Grant{}, err
	}
	if !req.ExpireAt.IsZero() && !time.Now().Before(req.ExpireAt) {
		return Grant{}, outcome{status: expired}.err(req)
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	r, asked := m.records[req.Key], req.OnLoss
	if req.CanRaiseFloor && !asked.Exact && !r.vouched {
		return Grant{}, outcome{status: floorNeeded}.err(req)
	}
	req.OnLoss.Exact = true
	o := r.lease(req)
	m.storeLocked(req.Key, r)
	if !asked.Exact {
		o.Loss = nil
	}
	return o.Grant, o.err(req)
}

// HandBack implements [Leaser].
func (m *Memory) HandBack(_ context.Context, key string, tail Range) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r := m.records[key]
	taken := tail.valid() && r.handBack(tail)
	m.storeLocked(key, r)
	return taken, nil
}

// Counter implements [Inspector].
func (m *Memory) Counter(_ context.Context, key string) (Counter, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	r, known := m.records[key]
	if !known {
		return Counter{}, noCounter(key)
	}
	return r.describe(key), nil
}

// List implements [Inspector].
func (m *Memory) List(_ context.Context, query Query) (Page, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(m.records)), func(key string) bool { return !strings.HasPrefix(key, query.Prefix) })
	page, keys := query.cut(keys)
	for _, key := range keys {
		r := m.records[key]
		page.Counters = append(page.Counters, r.describe(key))
	}
	return page, nil
}

// AdvanceAll implements [Advancer].
func (m *Memory) AdvanceAll(_ context.Context, advances []Advance) []Advanced {
	m.mu.Lock()
	defer m.mu.Unlock()
	answers := make([]Advanced, len(advances))
	for i, a := range advances {
		if answers[i].Err = a.check(); answers[i].Err != nil {
			continue
		}
		r, known := m.records[a.Key]
		before := r.describe(a.Key)
		answers[i] = a.answer(r.advance(a), before, !known)
		m.storeLocked(a.Key, r)
	}
	return answers
}

func (m *Memory) storeLocked(key string, r record) {
	if !r.guarded {
		return
	}
	if m.records == nil {
		m.records = map[string]record{}
	}
	m.records[key] = r
}
