// Package encrypt is the Encrypt node.
package encrypt

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/pgp"
	"github.com/flowrun/flowrun/nodes/kit/scratch"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("Encrypt", `Encrypts a stream with OpenPGP, and may sign it.
It does not compress; a Zip before it does. Every node behind it gets the same bytes, but a file that is encrypted twice gives different ones.`, (*node).encrypt)

// StandIn takes the node's place in a flow test. It does not encrypt, since only the recipient could compare the message.
var StandIn = engine.Processor(Type.Name, Type.Doc, (*node).passInClear)

type node struct {
	Output   engine.Output[*pins.FileStream] `doc:"The message. Its name gets the ending .pgp, or .asc with Armor."`
	Continue engine.Continue

	PublicKey  pgp.Key `required:"true" doc:"The recipient's key: the path of its file, or its armoured text. If it holds several keys, each can decrypt the message."`
	PrivateKey pgp.Key `secret:"true" doc:"Your key, as a path or as text, to sign with."`
	Passphrase string  `secret:"true" doc:"What unlocks PrivateKey."`
	Armor      bool    `doc:"Write text in place of binary."`
}

func (n *node) Check(c *engine.Checker) {
	if n.PrivateKey == "" && (c.Given("Passphrase") || c.Given("PrivateKey")) {
		c.Errorf("PrivateKey", "there is no key to sign with; give one, or leave out PrivateKey and Passphrase")
	}
}

// Probe implements engine.Prober.
func (n *node) Probe(c *engine.Call, known func(...string) bool) (string, error) {
	if !known("PublicKey", "PrivateKey", "Passphrase") {
		return "", nil
	}
	recipients, signers, err := n.keys(c)
	return "read the keys: " + pgp.Describe(slices.Concat(recipients, signers)), err
}

func (n *node) passInClear(c *engine.Call, stream *pins.FileStream) error {
	plain := *stream
	plain.Name, plain.RelativePath = stream.Name+n.ending(), cmp.Or(stream.RelativePath, stream.Name)+n.ending()
	c.Plan("encrypt %s, which is shown in the clear", plain.RelativePath)
	return n.Output.Emit(&plain)
}

func (n *node) encrypt(c *engine.Call, stream *pins.FileStream) error {
	relativePath := cmp.Or(stream.RelativePath, stream.Name) + n.ending()
	recipients, signers, err := n.keys(c)
	if err != nil {
		return err
	}
	content, err := stream.Open(c)
	if err != nil {
		return err
	}
	params := &openpgp.EncryptParams{Signers: signers, Config: pgp.Config(), Hints: &openpgp.FileHints{FileName: stream.Name, ModTime: stream.Modified}}
	source, err := newMessage(content, recipients, params, n.Armor)
	if err != nil {
		content.Close()
		return err
	}
	// The session key is random, so the message is made once, for all who open it.
	made := scratch.Start(c, source)
	defer source.Close()
	defer made.Close()
	// A writer stores the start while the rest is encrypted.
	out, err := made.Stream(stream, relativePath, n.Output.FeedsOnlyFixedConsumers())
	if err != nil {
		return err
	}
	emitted := n.Output.Emit(out)
	_, err = made.Wait()
	return cmp.Or(err, emitted)
}

func (n *node) ending() string {
	if n.Armor {
		return ".asc"
	}
	return ".pgp"
}

func (n *node) keys(c *engine.Call) (recipients, signers openpgp.EntityList, err error) {
	if recipients, err = n.PublicKey.Public(c, "PublicKey"); err != nil {
		return nil, nil, err
	}
	for _, key := range recipients {
		if _, err := key.EncryptionKeyWithError(time.Now(), pgp.Config()); err != nil {
			return nil, nil, fmt.Errorf("PublicKey: key %s cannot be encrypted to (%w); ask the recipient for a current key", key.PrimaryKey.KeyIdString(), err)
		}
	}
	signers, err = n.PrivateKey.Private(c, "PrivateKey", n.Passphrase)
	for _, key := range signers {
		if signing, ok := key.SigningKey(time.Now(), pgp.Config()); !ok || signing.PrivateKey == nil {
			return nil, nil, fmt.Errorf("PrivateKey: key %s cannot sign; it has expired, is revoked or is not meant for that", key.PrimaryKey.KeyIdString())
		}
	}
	return recipients, signers, err
}
