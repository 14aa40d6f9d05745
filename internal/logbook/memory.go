package logbook

import (
	"context"
	"slices"
	"sync"
)

// Memory is a [Log] that lasts as long as the process. The zero value is ready to use.
type Memory struct {
	mu      sync.Mutex // guards the rest
	entries map[string][]Entry
	latest  map[[2]string]string // by name and key
}

// Latest implements [Log].
func (m *Memory) Latest(_ context.Context, name, key string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.latest[[2]string{name, key}], nil
}

// Read implements [Log].
func (m *Memory) Read(_ context.Context, name string, skip int64, limit int) ([]Entry, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries := m.entries[name]
	entries = entries[min(int(skip), len(entries)):]
	return slices.Clone(entries[:min(limit, len(entries))]), nil
}

// Append implements [Log].
func (m *Memory) Append(_ context.Context, name string, count int64, entries []Entry) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if int64(len(m.entries[name])) != count {
		return false, nil
	}
	if m.entries == nil {
		m.entries, m.latest = map[string][]Entry{}, map[[2]string]string{}
	}
	m.entries[name] = append(m.entries[name], entries...)
	for _, entry := range entries {
		m.latest[[2]string{name, entry.Key}] = entry.Value
	}
	return true, nil
}
