// Package pgp reads the OpenPGP keys that settings give, for the nodes that encrypt and decrypt.
package pgp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"sync"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/flowrun/flowrun/engine"
)

// Config returns the library's settings. Like gpg, they accept the DSA and ElGamal keys that partners still have.
func Config() *packet.Config {
	return &packet.Config{
		DefaultCipher:                          packet.CipherAES256,
		RejectPublicKeyAlgorithms:              map[packet.PublicKeyAlgorithm]bool{},
		InsecureAllowAllKeyFlagsWhenMissing:    true,
		InsecureAllowDecryptionWithSigningKeys: true, // some senders encrypt to the primary key whatever its flags
	}
}

// Key is a setting that holds keys: a path, or their armoured text.
type Key string

// keyFile is strict, since whatever else a setting holds may be a mangled key.
var keyFile = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\.{0,2}/[^\n+=]{1,250}|[^\n+=]{1,250}\.(?i:asc|gpg|pgp|key))$`)
})

// Secrets returns what must stay out of logs: the key, but not the path of its file.
func (k Key) Secrets() []string {
	if keyFile().MatchString(string(k)) {
		return nil
	}
	return []string{string(k)}
}

// wanted is what decides the keys that a setting gives.
type wanted struct {
	key        Key
	private    bool
	passphrase string
}

// Public returns the keys of the named setting, or none if it is empty.
func (k Key) Public(c *engine.Call, setting string) (openpgp.EntityList, error) {
	return wanted{key: k}.load(c, setting)
}

// Private is like Public, for keys that have to be private. They come unlocked.
func (k Key) Private(c *engine.Call, setting, passphrase string) (openpgp.EntityList, error) {
	return wanted{k, true, passphrase}.load(c, setting)
}

// load reads keys once a run, because unlocking is slow on purpose.
func (w wanted) load(c *engine.Call, setting string) (openpgp.EntityList, error) {
	loaded := engine.PerRunMap[map[wanted]openpgp.EntityList](c)
	if keys, ok := loaded[w]; ok || w.key == "" {
		return keys, nil
	}
	keys, err := w.key.read()
	if err == nil && w.private {
		err = unlock(keys, w.passphrase)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", setting, err)
	}
	loaded[w] = keys
	return keys, nil
}

// read never quotes the setting in an error, since what was taken for a path may be a mangled key.
func (k Key) read() (keys openpgp.EntityList, err error) {
	content := []byte(strings.ReplaceAll(string(k), `\n`, "\n")) // as a variable on one line has it
	if !strings.Contains(string(k), "-----BEGIN") {
		content, err = os.ReadFile(string(k))
		if unread, ok := errors.AsType[*fs.PathError](err); ok {
			here, _ := os.Getwd() // without it, the advice still holds
			return nil, fmt.Errorf("the key's file cannot be read (%w); give its path, whole or from the working folder %s, or the key's text from -----BEGIN PGP on", unread.Err, here)
		}
	}
	for blocks := NewBlocks(bytes.NewReader(content)); err == nil; {
		var block io.Reader
		var more openpgp.EntityList
		if block, err = blocks.Next(); err == nil {
			more, err = openpgp.ReadKeyRing(block)
			keys = append(keys, more...)
		}
	}
	if len(keys) == 0 || !errors.Is(err, io.EOF) {
		return nil, errors.New("this is no OpenPGP key, or a damaged one; export it with gpg --armor --export or --export-secret-keys, and keep its line breaks")
	}
	return keys, nil
}

func unlock(keys openpgp.EntityList, passphrase string) error {
	private := false
	for _, key := range keys {
		private = private || key.PrivateKey != nil
		if key.DecryptPrivateKeys([]byte(passphrase)) != nil {
			return fmt.Errorf("key %s is locked, and Passphrase does not unlock it; give the passphrase with which it was exported", key.PrimaryKey.KeyIdString())
		}
	}
	if !private {
		return fmt.Errorf("%s is a public key; give the private one, from gpg --export-secret-keys", Describe(keys))
	}
	return nil
}

// Describe names keys by their ids, for a message.
func Describe(keys openpgp.EntityList) string {
	var ids []string
	for _, key := range keys {
		id := key.PrimaryKey.KeyIdString()
		for _, sub := range key.Subkeys {
			id += " with subkey " + sub.PublicKey.KeyIdString()
		}
		ids = append(ids, id)
	}
	return strings.Join(ids, ", ")
}

// Blocks gives the packets of a file: of each of its armoured blocks in turn, or of the whole of a binary one.
type Blocks struct {
	rest   *bufio.Reader
	binary bool
}

// NewBlocks starts at the beginning of a file.
func NewBlocks(file io.Reader) *Blocks {
	const packetBit, utf8Mark, utf16Marks = 0x80, 0xef, 0xfe
	buffered := bufio.NewReaderSize(file, 64<<10)
	if first, _ := buffered.Peek(1); len(first) == 1 && first[0]&packetBit != 0 && first[0] != utf8Mark && first[0] < utf16Marks {
		return &Blocks{buffered, true}
	}
	return &Blocks{rest: bufio.NewReaderSize(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)), 64<<10)}
}

// Next returns the next block, or io.EOF. The one before must have been read to its end.
func (b *Blocks) Next() (io.Reader, error) {
	if b.binary {
		_, err := b.rest.Peek(1)
		return b.rest, err
	}
	block, err := armor.Decode(b.rest)
	if err != nil {
		return nil, err
	}
	return block.Body, nil
}
