package state

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"
)

// Memory returns an empty Backend that lasts as long as the process, for tests and dry runs.
func Memory() Backend { return &memory{tables: map[Table]map[string][]byte{}} }

type memory struct {
	mu     sync.RWMutex
	tables map[Table]map[string][]byte
}

func (m *memory) Get(table Table, key string) ([]byte, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return bytes.Clone(m.tables[table][key]), nil
}

func (m *memory) Scan(table Table, prefix string, visit func(key string, value []byte) bool) error {
	found := map[string][]byte{}
	m.mu.RLock()
	for key, value := range m.tables[table] {
		if strings.HasPrefix(key, prefix) {
			found[key] = value
		}
	}
	m.mu.RUnlock()
	for _, key := range slices.Sorted(maps.Keys(found)) {
		if !visit(key, found[key]) {
			break
		}
	}
	return nil
}

func (m *memory) Tables() ([]Table, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(m.tables)), func(t Table) bool { return len(m.tables[t]) == 0 }), nil
}

func (m *memory) Snapshot(visit func(Change) bool) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	for _, table := range slices.Sorted(maps.Keys(m.tables)) {
		for _, key := range slices.Sorted(maps.Keys(m.tables[table])) {
			if !visit(Change{table, key, m.tables[table][key]}) {
				return nil
			}
		}
	}
	return nil
}

func (m *memory) Write(changes []Change) error {
	if err := CheckKeys(changes); err != nil {
		return err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range changes {
		if c.Value == nil {
			delete(m.tables[c.Table], c.Key)
			continue
		}
		if m.tables[c.Table] == nil {
			m.tables[c.Table] = map[string][]byte{}
		}
		m.tables[c.Table][c.Key] = bytes.Clone(c.Value)
	}
	return nil
}

// Close keeps the content, so that a test can go on with it as if after a restart.
func (m *memory) Close() error { return nil }
