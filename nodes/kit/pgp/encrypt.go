package pgp

import (
	"crypto"
	"crypto/rand"
	"io"
	"slices"
	"time"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
)

// Encrypt is the library's EncryptWithParams, for Signers and Hints. For the keys that gpg makes, it
// writes the same packets faster. It leaves all others to the library.
func Encrypt(to io.Writer, recipients openpgp.EntityList, params *openpgp.EncryptParams) (io.WriteCloser, error) {
	keys, signer, ok := usualKeys(recipients, params.Signers, params.Config)
	if !ok {
		return openpgp.EncryptWithParams(to, recipients, nil, params)
	}
	sessionKey := make([]byte, packet.CipherAES256.KeySize())
	rand.Read(sessionKey)
	defer clear(sessionKey)
	for _, key := range keys {
		if err := packet.SerializeEncryptedKeyAEAD(to, key, packet.CipherAES256, false, sessionKey, params.Config); err != nil {
			return nil, err
		}
	}
	protected, err := newProtectedWriter(to, sessionKey)
	if err != nil {
		return nil, err
	}
	if signer == nil {
		return literal(protected, params.Hints)
	}
	return signed(protected, signer, recipients, params)
}

// usualKeys returns the keys to encrypt to and any key to sign with, if the library would choose
// AES-256 without AEAD for them, and one signature of version 4 with SHA-256.
func usualKeys(recipients, signers openpgp.EntityList, config *packet.Config) (keys []*packet.PublicKey, signer *packet.PrivateKey, ok bool) {
	const sha256ID = 8
	now := config.Now()
	for _, entity := range slices.Concat(recipients, signers) {
		own, err := entity.PrimarySelfSignature(now, config)
		if err != nil || own.SEIPDv2 || !slices.Contains(own.PreferredSymmetric, uint8(packet.CipherAES256)) || !slices.Contains(own.PreferredHash, sha256ID) {
			return nil, nil, false
		}
	}
	for _, entity := range recipients {
		key, ok := entity.EncryptionKey(now, config)
		if !ok || key.PublicKey.IsPQ() {
			return nil, nil, false
		}
		keys = append(keys, key.PublicKey)
	}
	if len(signers) == 0 {
		return keys, nil, true
	}
	key, ok := signers[0].SigningKey(now, config)
	if !ok || len(signers) > 1 || key.PublicKey.Version != 4 {
		return nil, nil, false
	}
	curve, _ := key.PublicKey.Curve() // RSA has none
	return keys, key.PrivateKey, key.PublicKey.PubKeyAlgo == packet.PubKeyAlgoRSA || curve == packet.Curve25519
}

func literal(to io.WriteCloser, hints *openpgp.FileHints) (io.WriteCloser, error) {
	var modified uint32
	if !hints.ModTime.IsZero() {
		modified = uint32(hints.ModTime.Unix())
	}
	return packet.SerializeLiteral(to, true, hints.FileName, modified)
}

// signed writes the content between a one-pass signature packet and the signature.
func signed(to io.WriteCloser, key *packet.PrivateKey, recipients openpgp.EntityList, params *openpgp.EncryptParams) (io.WriteCloser, error) {
	signature := &packet.Signature{Version: key.Version, SigType: packet.SigTypeBinary, PubKeyAlgo: key.PubKeyAlgo, Hash: crypto.SHA256,
		CreationTime: time.Now(), IssuerKeyId: &key.KeyId}
	for _, entity := range recipients {
		signature.IntendedRecipients = append(signature.IntendedRecipients,
			&packet.Recipient{KeyVersion: entity.PrimaryKey.Version, Fingerprint: entity.PrimaryKey.Fingerprint})
	}
	onePass := packet.OnePassSignature{Version: 3, SigType: signature.SigType, Hash: signature.Hash, PubKeyAlgo: key.PubKeyAlgo, KeyId: key.KeyId, IsLast: true}
	if err := onePass.Serialize(to); err != nil {
		return nil, err
	}
	sum := signature.Hash.New()
	content, err := literal(closing{to, func() error {
		if err := signature.Sign(sum, key, params.Config); err != nil {
			return err
		}
		if err := signature.Serialize(to); err != nil {
			return err
		}
		return to.Close()
	}}, params.Hints)
	if err != nil {
		return nil, err
	}
	return closing{io.MultiWriter(sum, content), content.Close}, nil
}

type closing struct {
	io.Writer
	close func() error
}

func (c closing) Close() error { return c.close() }
