package pgp

import (
	"bytes"
	"crypto"
	"crypto/rsa"
	"io"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/flowrun/flowrun/nodes/kit/ahead"
)

// DecryptAhead has the session keys of coming files decrypted before their turn, since with RSA that
// is nearly all the work on a small file. Calling it again for the same keys does nothing.
func DecryptAhead(looks *ahead.Looks, own openpgp.EntityList) {
	byID := map[uint64]*packet.PrivateKey{}
	add := func(key *packet.PrivateKey) {
		if key == nil {
			return
		}
		if plain, ok := key.PrivateKey.(*rsa.PrivateKey); ok {
			key.PrivateKey, byID[key.KeyId] = &cachingKey{PrivateKey: plain}, key
		}
	}
	for _, entity := range own {
		add(entity.PrivateKey)
		for _, sub := range entity.Subkeys {
			add(sub.PrivateKey)
		}
	}
	if len(byID) > 0 {
		looks.Add(func(content io.Reader) { decryptSessionKey(content, byID) })
	}
}

// maxStartBytes is room for the session keys of dozens of recipients.
const maxStartBytes = 32 << 10

func decryptSessionKey(content io.Reader, byID map[uint64]*packet.PrivateKey) {
	block, err := NewBlocks(io.LimitReader(content, maxStartBytes)).Next()
	if err != nil {
		return
	}
	for packets := packet.NewReader(block); ; {
		next, _ := packets.Next()
		encrypted, ok := next.(*packet.EncryptedKey)
		if !ok {
			return
		}
		if key := byID[encrypted.KeyId]; key != nil {
			_ = encrypted.Decrypt(key, Config()) // a fault shows in the file's turn
			return
		}
	}
}

// maxCached is far more than the files that a source fetches ahead.
const maxCached = 4096

// cachingKey remembers what it has decrypted.
type cachingKey struct {
	*rsa.PrivateKey
	mu     sync.Mutex
	cached map[string][]byte
}

// Decrypt implements crypto.Decrypter. The library always passes the same options.
func (k *cachingKey) Decrypt(random io.Reader, encrypted []byte, options crypto.DecrypterOpts) ([]byte, error) {
	k.mu.Lock()
	plain, ok := k.cached[string(encrypted)]
	k.mu.Unlock()
	if ok {
		return bytes.Clone(plain), nil
	}
	plain, err := k.PrivateKey.Decrypt(random, encrypted, options)
	if err != nil {
		return nil, err
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.cached == nil || len(k.cached) == maxCached {
		k.cached = map[string][]byte{}
	}
	k.cached[string(encrypted)] = bytes.Clone(plain)
	return plain, nil
}
