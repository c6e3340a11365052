// Package state keeps what outlives a run: the receipts of files, the commit journal, host keys and run history.
package state

import "strings"

// Table names one kind of record. Keys are ordered bytewise within a table.
type Table string

// Change sets a key, or deletes it when Value is nil.
type Change struct {
	Table Table
	Key   string
	Value []byte
}

// Reader is the part of a [Backend] that reads.
type Reader interface {
	// Get returns a key's value, or nil when it has none.
	Get(table Table, key string) ([]byte, error)
	// Scan visits the keys that start with prefix, in order, until visit returns false.
	// A value is valid only during its visit, which may itself call the Backend.
	Scan(table Table, prefix string, visit func(key string, value []byte) bool) error
}

// Backend is the ordered key-value store that holds one flow's state. It is safe for concurrent use.
type Backend interface {
	Reader
	// Tables returns, in order, the tables that have keys.
	Tables() ([]Table, error)
	// Snapshot visits every record as it was at one moment, whatever is written meanwhile, until visit
	// returns false. A value is valid only during its visit, which must not call the Backend.
	Snapshot(visit func(Change) bool) error
	// Write applies any number of changes, in order, all or none, and durably before it returns.
	// It is the only way in which state changes.
	Write(changes []Change) error
	// Close releases the store for other processes.
	Close() error
}

// onDemand gives a store that is open only while it is in use the methods of a Backend, except Close.
// The function opens the store, and calls work with it.
type onDemand func(work func(Backend) error) error

func (use onDemand) Get(table Table, key string) (value []byte, err error) {
	err = use(func(b Backend) (err error) {
		value, err = b.Get(table, key)
		return err
	})
	return value, err
}

func (use onDemand) Scan(table Table, prefix string, visit func(key string, value []byte) bool) error {
	return use(func(b Backend) error { return b.Scan(table, prefix, visit) })
}

func (use onDemand) Tables() (tables []Table, err error) {
	err = use(func(b Backend) (err error) {
		tables, err = b.Tables()
		return err
	})
	return tables, err
}

func (use onDemand) Write(changes []Change) error {
	return use(func(b Backend) error { return b.Write(changes) })
}

func (use onDemand) Snapshot(visit func(Change) bool) error {
	return use(func(b Backend) error { return b.Snapshot(visit) })
}

// HasKeys reports whether a table has any.
func (t Table) HasKeys(b Backend) (found bool, err error) {
	err = b.Scan(t, "", func(string, []byte) bool {
		found = true
		return false
	})
	return found, err
}

// ForgetNode drops a node's records from a table, and their parts from another, and returns the number of
// records. In both tables, the node's keys start with its id in lower case and a NUL.
func ForgetNode(b Backend, node string, records, parts Table) (int, error) {
	var changes []Change
	drop := func(table Table) error {
		return b.Scan(table, strings.ToLower(node)+"\x00", func(key string, _ []byte) bool {
			changes = append(changes, Change{Table: table, Key: key})
			return true
		})
	}
	if err := drop(records); err != nil || len(changes) == 0 {
		return 0, err
	}
	count := len(changes)
	if err := drop(parts); err != nil {
		return 0, err
	}
	return count, b.Write(changes)
}
