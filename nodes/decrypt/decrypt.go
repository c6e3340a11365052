// Package decrypt is the Decrypt node.
package decrypt

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/ahead"
	"github.com/flowrun/flowrun/nodes/kit/pgp"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Type declares the node.
var Type = engine.Processor("Decrypt", `Decrypts an OpenPGP message, armoured or binary.
Nothing is passed on before its integrity check and its signature have passed. Meanwhile content above 4 MiB waits, decrypted, in the flow's private folder in the data folder.
A message without an integrity check fails the file, and so does a signature made with SHA-1 or MD5. A message made in text mode keeps its CRLF line ends.`, (*node).decrypt)

type node struct {
	Output   engine.Output[*pins.FileStream] `doc:"The content, named without .pgp, .gpg or .asc."`
	Continue engine.Continue

	PrivateKey pgp.Key `secret:"true" doc:"Your key: the path of its file, or its armoured text, as in =Secrets.PgpKey. It may hold several keys."`
	Passphrase string  `secret:"true" doc:"What unlocks PrivateKey. Without one, the passphrase of messages made by gpg --symmetric."`
	SignerKey  pgp.Key `doc:"The sender's public key, as a path or as text; it may hold several. With it, a message fails unless one of them has signed it. Without it, signatures are not checked."`
	scratch.Expansion
}

func (n *node) Check(c *engine.Checker) {
	if c.Known("Passphrase") && n.PrivateKey == "" && n.Passphrase == "" {
		c.Errorf("PrivateKey", "this setting is required; give the path of your key's file, or its text, as in =Secrets.PgpKey")
	}
	if c.Given("SignerKey") && n.SignerKey == "" {
		c.Errorf("SignerKey", "this is empty, so no signature would be checked; give the sender's public key, or leave the setting out")
	}
}

// Probe implements engine.Prober.
func (n *node) Probe(c *engine.Call, known func(...string) bool) (string, error) {
	if !known("PrivateKey", "Passphrase", "SignerKey") {
		return "", nil
	}
	own, signers, err := n.keys(c)
	if keys := slices.Concat(own, signers); len(keys) > 0 {
		return "read the keys: " + pgp.Describe(keys), err
	}
	return "", err
}

func (n *node) keys(c *engine.Call) (own, signers openpgp.EntityList, err error) {
	if own, err = n.PrivateKey.Private(c, "PrivateKey", n.Passphrase); err == nil {
		signers, err = n.SignerKey.Public(c, "SignerKey")
	}
	return own, signers, err
}

// message is one file that is being decrypted.
type message struct {
	*node
	name         string
	file         *spill.File
	own, signers openpgp.EntityList
}

func (n *node) decrypt(c *engine.Call, stream *pins.FileStream) (err error) {
	m := message{node: n, name: stream.Name}
	if m.own, m.signers, err = n.keys(c); err != nil {
		return err
	}
	pgp.DecryptAhead(ahead.Of(c), m.own)
	if m.file, err = scratch.ReaderAt(c, stream); err != nil {
		return err
	}
	defer m.file.Close()
	blocks := pgp.NewBlocks(m.file.Reader())
	details, err := m.open(blocks)
	if err != nil {
		return scratch.Blame(err, m.explain)
	}
	content, err := n.Budget(c, m.name, m.file.Size()).Expand(details.UnverifiedBody, m.explain)
	if err != nil {
		return err
	}
	defer content.Close()
	if err := m.verify(details, blocks); err != nil {
		return pins.BadFile(fmt.Errorf("%s %w", m.name, err))
	}
	return n.Output.Emit(content.Stream(stream, scratch.WithoutEnding(stream, ".pgp", ".gpg", ".asc")))
}

func (m *message) open(blocks *pgp.Blocks) (*openpgp.MessageDetails, error) {
	packets, err := blocks.Next()
	if err != nil {
		return nil, err
	}
	tried := m.PrivateKey != ""
	return openpgp.ReadMessage(packets, slices.Concat(m.own, m.signers), func([]openpgp.Key, bool) ([]byte, error) {
		if tried {
			return nil, pgperrors.ErrKeyIncorrect
		}
		tried = true
		return []byte(m.Passphrase), nil
	}, pgp.Config())
}

// verify judges a message that has been read to its end.
func (m *message) verify(details *openpgp.MessageDetails, blocks *pgp.Blocks) error {
	if _, err := blocks.Next(); !errors.Is(err, io.EOF) {
		return errors.New("holds more than one message; have each sent as a file of its own")
	}
	switch {
	case m.signers == nil && !details.IsEncrypted:
		return errors.New("is not encrypted, so nothing shows that it is intact; if it is signed, give the sender's key as SignerKey")
	case m.signers == nil:
		return nil
	case !details.IsSigned:
		return errors.New("is not signed, and SignerKey demands that; have the sender sign it")
	}
	var issuers []string
	var fault error
	for _, signature := range details.SignatureCandidates {
		// Our own keys are in the ring too, and do not count.
		if by := signature.SignedByEntity; by != nil && slices.ContainsFunc(m.signers, func(key *openpgp.Entity) bool {
			return bytes.Equal(key.PrimaryKey.Fingerprint, by.PrimaryKey.Fingerprint)
		}) {
			if fault = signature.SignatureError; fault == nil && signature.SignedBy != nil {
				return nil
			}
		}
		issuers = append(issuers, keyID(signature.IssuerKeyId))
	}
	if fault != nil {
		return fmt.Errorf("has a signature that is not valid (%w); have it signed and sent again", fault)
	}
	return fmt.Errorf("is signed by key %s, and SignerKey is %s; if the sender has a new key, add it to SignerKey", strings.Join(issuers, ", "), pgp.Describe(m.signers))
}

// explain words an error of the library, which says little so as to give attackers no hints.
func (m *message) explain(err error) error {
	recipients, isMessage := m.recipients()
	switch {
	case !isMessage && m.isClearSigned():
		return fmt.Errorf("%s is signed in the clear, which this node does not check; have it made with gpg --sign or --encrypt, not --clearsign", m.name)
	case !isMessage:
		return fmt.Errorf("%s is not an OpenPGP message, or only the start of one; if it is not meant to be one, keep it from this node with the source's FileNamePattern", m.name)
	case recipients == nil && m.PrivateKey != "" && errors.Is(err, pgperrors.ErrKeyIncorrect):
		return fmt.Errorf("%s is encrypted with a passphrase and to no key; give that as Passphrase, without a PrivateKey", m.name)
	case recipients != nil && errors.Is(err, pgperrors.ErrKeyIncorrect):
		return fmt.Errorf("%s is encrypted to key %s, and PrivateKey is %s; give the matching key, or have the sender use yours",
			m.name, strings.Join(recipients, ", "), cmp.Or(pgp.Describe(m.own), "not given"))
	case errors.As(err, new(pgperrors.UnsupportedError)):
		return fmt.Errorf("%s cannot be decrypted safely (%w); have the sender use AES with an integrity check (MDC)", m.name, err)
	case m.PrivateKey == "":
		return fmt.Errorf("%s has another Passphrase, or is cut off or damaged (%w); check that, or have it sent again", m.name, err)
	}
	return fmt.Errorf("%s fails its integrity check, so it is cut off or damaged (%w); have it sent again", m.name, err)
}

func (m *message) isClearSigned() bool {
	start := make([]byte, 64)
	n, _ := m.file.ReadAt(start, 0) // a short file gives what it has
	return bytes.Contains(start[:n], []byte("-----BEGIN PGP SIGNED MESSAGE"))
}

// recipients reads the ids of the keys to which the message is encrypted.
func (m *message) recipients() (ids []string, isMessage bool) {
	block, err := pgp.NewBlocks(m.file.Reader()).Next()
	if err != nil {
		return nil, false
	}
	for packets := packet.NewReader(block); ; isMessage = true {
		switch next, _ := packets.Next(); next := next.(type) {
		case *packet.EncryptedKey:
			ids = append(ids, keyID(next.KeyId))
		case *packet.SymmetricKeyEncrypted:
		case *packet.Compressed, *packet.OnePassSignature:
			return ids, true
		default:
			return ids, isMessage
		}
	}
}

func keyID(id uint64) string { return fmt.Sprintf("%016X", id) }
