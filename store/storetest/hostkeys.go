package storetest

import "sync"

// HostKeys is a store.HostKeys in memory. Its zero value knows no host.
type HostKeys struct{ keys sync.Map }

type hostKey struct{ keyType, fingerprint string }

// Known returns the key last remembered for address.
func (h *HostKeys) Known(address string) (keyType, fingerprint string, err error) {
	value, _ := h.keys.Load(address)
	key, _ := value.(hostKey)
	return key.keyType, key.fingerprint, nil
}

// Remember stores a key.
func (h *HostKeys) Remember(address, keyType, fingerprint string) error {
	h.keys.Store(address, hostKey{keyType, fingerprint})
	return nil
}

// AcceptCommand returns "accept ADDRESS FINGERPRINT".
func (*HostKeys) AcceptCommand(address, fingerprint string) string {
	return "accept " + address + " " + fingerprint
}
