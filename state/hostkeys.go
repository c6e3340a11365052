package state

import (
	"crypto/sha256"
	"slices"
	"strings"
	"time"
)

const hostKeysTable Table = "hostkeys"

// HostKey is the key that a server showed when flowrun first met it.
type HostKey struct {
	Address           string // for display, so redacted if need be
	Type, Fingerprint string
	Seen              time.Time
}

// addressKey hashes an address, which may be a secret. Host names ignore letter case.
func addressKey(address string) string {
	hash := sha256.Sum256([]byte(strings.ToLower(address)))
	return string(hash[:])
}

// HostKey returns the key stored for an address, and whether there is one.
func (s *Store) HostKey(address string) (HostKey, bool, error) {
	var key HostKey
	found, err := getJSON(s, hostKeysTable, addressKey(address), &key)
	return key, found, err
}

// SetHostKey stores the key for an address, in place of any earlier one.
func (s *Store) SetHostKey(address string, key HostKey) error {
	return s.Write([]Change{putJSON(hostKeysTable, addressKey(address), key)})
}

// ForgetHostKey removes the key for an address, if there is one.
func (s *Store) ForgetHostKey(address string) error {
	return s.Write([]Change{{Table: hostKeysTable, Key: addressKey(address)}})
}

// HostKeys returns all stored keys, ordered by address.
func (s *Store) HostKeys() ([]HostKey, error) {
	var keys []HostKey
	err := scanJSON(s, hostKeysTable, func(key HostKey) bool {
		keys = append(keys, key)
		return true
	})
	slices.SortFunc(keys, func(a, b HostKey) int { return strings.Compare(a.Address, b.Address) })
	return keys, err
}

// OnlyHostKeys returns a view of a Backend in which all else is empty.
func OnlyHostKeys(b Backend) Backend { return onlyHostKeys{Memory(), b} }

type onlyHostKeys struct {
	Backend
	full Backend
}

func (o onlyHostKeys) Get(table Table, key string) ([]byte, error) {
	if table == hostKeysTable {
		return o.full.Get(table, key)
	}
	return o.Backend.Get(table, key)
}
