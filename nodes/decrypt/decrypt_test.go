package decrypt_test

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/ProtonMail/go-crypto/openpgp/s2k"
	openpgp "github.com/ProtonMail/go-crypto/openpgp/v2"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

const table, passphrase = "id,name\n1,Ada\n", "open sesame"

type keyPair struct{ id, public, private string }

func newKey(t *testing.T) keyPair { return newKeyOf(t, packet.PubKeyAlgoEdDSA) }

func newKeyOf(t *testing.T, algorithm packet.PublicKeyAlgorithm) keyPair {
	key, err := openpgp.NewEntity("Test", "", "test@example.com", &packet.Config{Algorithm: algorithm, DefaultCipher: packet.CipherAES256})
	if err != nil {
		t.Fatal(err)
	}
	var public, private strings.Builder
	toPublic, _ := armor.Encode(&public, openpgp.PublicKeyType, nil)
	toPrivate, _ := armor.Encode(&private, openpgp.PrivateKeyType, nil)
	if err := errors.Join(key.Serialize(toPublic), key.EncryptPrivateKeys([]byte(passphrase), &packet.Config{S2KConfig: &s2k.Config{S2KCount: 65536}}),
		key.SerializePrivateWithoutSigning(toPrivate, nil), toPublic.Close(), toPrivate.Close()); err != nil {
		t.Fatal(err)
	}
	return keyPair{key.PrimaryKey.KeyIdString(), public.String() + "\n", private.String() + "\n"}
}

func through(t *testing.T, name, content string, node FlowNode) *Rig {
	rig := New(t, nodes.Builtin())
	rig.Put(name, content)
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue"}), Node("ReadFile", nil), node, Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	return rig
}

func encrypted(t *testing.T, settings Settings) string {
	rig := through(t, "a.csv", table, Node("Encrypt", settings))
	rig.Chain("encrypt", Node("WriteFile", Settings{"Path": "/copy/%FILENAME%"}).As("copy"))
	rig.MustRun()
	files := rig.Files("out")
	rig.Expect("copy", files)
	return files["a.csv.pgp"] + files["a.csv.asc"]
}

func TestMessages(t *testing.T) {
	us, partner, other := newKey(t), newKey(t), newKey(t)
	from := func(signer keyPair, armoured bool) string {
		return encrypted(t, Settings{"PublicKey": us.public, "PrivateKey": signer.private, "Passphrase": passphrase, "Armor": armoured})
	}
	binary, armoured := from(partner, false), from(partner, true)
	decrypt := Node("Decrypt", Settings{"PrivateKey": strings.ReplaceAll(us.private, "\n", `\n`), "Passphrase": passphrase, "SignerKey": newKey(t).public + partner.public})
	for _, message := range []string{binary, armoured, "\ufeff" + strings.ReplaceAll(armoured, "\n", "\r\n"), "Dear partner,\n\n" + armoured + "Regards\n"} {
		rig := through(t, "a.csv.PGP", message, decrypt)
		rig.MustRun()
		rig.Expect("out", map[string]string{"a.csv": table})
	}

	flipped := []byte(binary)
	flipped[len(flipped)-5] ^= 1
	for _, c := range []struct{ message, want string }{
		{string(flipped), "integrity check"},
		{binary[:len(binary)-10], "cut off"},
		{armoured[:len(armoured)-100], "cut off"},
		{armoured + armoured, "more than one message"},
		{binary + binary, "a.pgp"},
		{table, "not an OpenPGP message"},
		{"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA256\n\n" + table, "--clearsign"},
		{"", "not an OpenPGP message"},
		{encrypted(t, Settings{"PublicKey": us.public}), "not signed"},
		{from(other, false), "signed by key " + other.id},
		{from(us, false), "signed by key " + us.id},
		{encrypted(t, Settings{"PublicKey": other.public}), "PrivateKey is " + us.id},
	} {
		rig := through(t, "a.pgp", c.message, decrypt)
		rig.Put("good.pgp", binary) // it is taken only if the fault is the other file's own
		rig.MustFail("a.pgp", c.want)
		rig.Expect("out", map[string]string{"good": table})
	}
}

func TestALargeMessage(t *testing.T) {
	us, partner := newKey(t), newKey(t)
	content := strings.Repeat(table, 100_000)
	decrypt := Node("Decrypt", Settings{"PrivateKey": us.private, "Passphrase": passphrase, "SignerKey": partner.public})
	for _, armoured := range []bool{true, false} {
		rig := through(t, "a.csv", content, Node("Encrypt", Settings{"PublicKey": us.public, "PrivateKey": partner.private, "Passphrase": passphrase, "Armor": armoured}))
		rig.MustRun()
		message := rig.Files("out")["a.csv.pgp"] + rig.Files("out")["a.csv.asc"]

		rig = through(t, "a.csv.pgp", message, decrypt)
		if rig.MustRun(); rig.Files("out")["a.csv"] != content {
			t.Errorf("armoured %t: the content differs", armoured)
		}
		middle := len(message) / 2
		for _, damaged := range []string{message[:middle], message[:middle] + "AAAA" + message[middle+4:]} {
			rig = through(t, "a.pgp", damaged, decrypt)
			rig.MustFail("a.pgp fails its integrity check")
			rig.Expect("out", map[string]string{})
		}
	}
}

func TestAnExpressionSeesTheSizeOfALargeMessage(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.Put("a.csv", strings.Repeat(table, 500_000))
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("Encrypt", Settings{"PublicKey": newKey(t).public}),
		Node("WriteFile", Settings{"Path": "='/out/' + string(Input.Size)"}))
	rig.MustRun()
	for name, content := range rig.Files("out") {
		if name != strconv.Itoa(len(content)) {
			t.Errorf("%d bytes have the Size %s", len(content), name)
		}
	}
}

func TestManyFilesForAnRSAKeyKeepTheirOwnContent(t *testing.T) {
	us := newKeyOf(t, packet.PubKeyAlgoRSA)
	sender := through(t, "0", "0", Node("Encrypt", Settings{"PublicKey": us.public, "PrivateKey": us.private, "Passphrase": passphrase}))
	want := map[string]string{"0": "0"}
	for i := 1; i < 50; i++ {
		name := strconv.Itoa(i)
		sender.Put(name, name)
		want[name] = name
	}
	sender.MustRun()
	messages := sender.Files("out")
	damaged := []byte(messages["7.pgp"])
	damaged[100] ^= 1 // in the session key
	rig := through(t, "bad.pgp", string(damaged), Node("Decrypt", Settings{"PrivateKey": us.private, "Passphrase": passphrase, "SignerKey": us.public}))
	for name, message := range messages {
		rig.Put(name, message)
	}
	rig.MustFail("bad.pgp")
	rig.Expect("out", want)
}

func TestBadKeysStopTheRunAndStaySecret(t *testing.T) {
	us := newKey(t)
	line := strings.Split(us.private, "\n")[3]
	for want, settings := range map[string]Settings{
		"does not unlock": {"PrivateKey": us.private, "Passphrase": "not " + passphrase},
		"is a public key": {"PrivateKey": us.public},
		"no OpenPGP key":  {"PrivateKey": strings.ReplaceAll(us.private, "\n", " ")},
		"cannot be read":  {"PrivateKey": line},
	} {
		rig := through(t, "a.pgp", "", Node("Decrypt", settings))
		rig.Put("b.pgp", "")
		run := rig.MustFail("PrivateKey", want)
		if said := run.Error + rig.Log(); strings.Contains(said, line) || strings.Contains(said, passphrase) || strings.Contains(said, "b.pgp") || run.FailedFiles > 1 {
			t.Errorf("%s: %s", want, said)
		}
	}
}
