package pgp

import (
	"bytes"
	"crypto"
	"errors"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/packet"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"
)

func newKey(t *testing.T, config packet.Config) openpgp.EntityList {
	config.Algorithm = packet.PubKeyAlgoEdDSA
	key, err := openpgp.NewEntity("Test", "", "test@example.com", &config)
	if err != nil {
		t.Fatal(err)
	}
	return openpgp.EntityList{key}
}

func newUsualKey(t *testing.T) openpgp.EntityList {
	return newKey(t, packet.Config{DefaultCipher: packet.CipherAES256})
}

func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

func encrypted(t *testing.T, content []byte, to, signers openpgp.EntityList) []byte {
	var message bytes.Buffer
	w, err := Encrypt(&message, to, &openpgp.EncryptParams{Signers: signers, Config: Config(), Hints: &openpgp.FileHints{FileName: "a.csv"}})
	if err != nil {
		t.Fatal(err)
	}
	_, err = w.Write(content)
	if err = errors.Join(err, w.Close()); err != nil {
		t.Fatal(err)
	}
	return message.Bytes()
}

// read reads a message with the library alone, or reopens it.
func read(message []byte, keys openpgp.EntityList, reopen bool) ([]byte, *openpgp.MessageDetails, error) {
	details, err := openpgp.ReadMessage(bytes.NewReader(message), keys, nil, Config())
	if err == nil && reopen {
		details, err = Reopen(bytes.NewReader(message), details, keys)
	}
	if err != nil {
		return nil, nil, err
	}
	content, err := io.ReadAll(details.UnverifiedBody)
	return content, details, err
}

func TestTheLibraryReadsWhatEncryptWrites(t *testing.T) {
	us, them := newUsualKey(t), newUsualKey(t)
	if _, _, ok := usualKeys(them, us, Config()); !ok {
		t.Fatal("the keys are left to the library")
	}
	sizes := []int{0, 1, 3 * partBytes}
	for size := partBytes - 70; size < partBytes; size++ { // so that the trailer meets the end of a part
		sizes = append(sizes, size)
	}
	for _, size := range sizes {
		for _, signers := range []openpgp.EntityList{nil, us} {
			message := encrypted(t, noise(size), them, signers)
			for _, reopen := range []bool{false, true} {
				content, details, err := read(message, slices.Concat(us, them), reopen)
				if err != nil || !bytes.Equal(content, noise(size)) || details.LiteralData.FileName != "a.csv" || !details.IsEncrypted {
					t.Fatalf("%d bytes, reopened %t: got %d, %v", size, reopen, len(content), err)
				}
				if s := details.Signature; signers != nil && (details.SignatureError != nil || s.Hash != crypto.SHA256 || len(s.IntendedRecipients) != 1) {
					t.Fatalf("%d bytes, reopened %t: the signature is %+v, %v", size, reopen, s, details.SignatureError)
				}
			}
		}
	}
}

func TestOtherKeysKeepTheirPreferences(t *testing.T) {
	for want, key := range map[packet.CipherFunction]openpgp.EntityList{
		packet.CipherAES128: newKey(t, packet.Config{DefaultCipher: packet.CipherAES128}),
		packet.CipherAES256: newKey(t, packet.Config{DefaultCipher: packet.CipherAES256, AEADConfig: &packet.AEADConfig{}}),
	} {
		message := encrypted(t, noise(100), key, nil)
		_, details, err := read(message, key, false)
		if err != nil || details.DecryptedWithAlgorithm != want {
			t.Fatalf("got %+v, %v", details, err)
		}
		if _, _, err := read(message, key, true); errors.Is(err, errUnusual) != (want == packet.CipherAES256) {
			t.Errorf("cipher %d: reopening gives %v", want, err)
		}
	}
}

func TestReopenNoticesAnyDamage(t *testing.T) {
	key := newUsualKey(t)
	message := encrypted(t, noise(200), key, nil)
	opened, err := openpgp.ReadMessage(bytes.NewReader(message), key, nil, Config())
	if err != nil {
		t.Fatal(err)
	}
	damaged := [][]byte{append(bytes.Clone(message), 0)}
	for at := len(message) - 250; at < len(message); at++ {
		flipped := bytes.Clone(message)
		flipped[at] ^= 1
		damaged = append(damaged, flipped, message[:at])
	}
	for i, message := range damaged {
		details, err := Reopen(bytes.NewReader(message), opened, key)
		if err == nil {
			_, err = io.ReadAll(details.UnverifiedBody)
		}
		if err == nil {
			t.Errorf("damage %d passed", i)
		}
	}
}

func TestReopenUnpacksAsGpgPacks(t *testing.T) {
	for _, algorithm := range []packet.CompressionAlgo{packet.CompressionZIP, packet.CompressionZLIB} {
		var packed, message bytes.Buffer
		keep := func() error { return nil }
		compressed, _ := packet.SerializeCompressed(closing{&packed, keep}, algorithm, nil)
		content, _ := literal(compressed, &openpgp.FileHints{})
		_, err := io.WriteString(content, "id,name")
		if err = errors.Join(err, content.Close()); err != nil {
			t.Fatal(err)
		}
		key := noise(32)
		protected, _ := newProtectedWriter(&message, key)
		_, err = protected.Write(append([]byte{0xA3}, packed.Bytes()[2:]...)) // in place of a header with a length
		if err = errors.Join(err, protected.Close()); err != nil {
			t.Fatal(err)
		}
		details, err := Reopen(&message, &openpgp.MessageDetails{DecryptedWithAlgorithm: packet.CipherAES256, SessionKey: key}, nil)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(details.UnverifiedBody); string(got) != "id,name" || err != nil {
			t.Errorf("algorithm %d: got %q, %v", algorithm, got, err)
		}
	}
}
