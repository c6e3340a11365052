package exampleflows

import (
	"io"
	"path/filepath"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
)

func encryptedPayments(x *trial) {
	key := x.newKey("PGPKEY")
	x.put(x.remote, "1.zip.pgp", x.encrypt(key, nil, "a.csv", "account,amount\n00417,12.5\n", "readme.txt", "no rows", "b.csv", "account,amount\n00418,7\n"))
	x.put(x.remote, "2.zip.pgp", x.encrypt(key, nil, "c.csv", "account,amount\n00419,1\n", "d.csv", "account,amount\n00420,much\n"))
	x.run(1, "2 rows")
	x.holds(x.remote, "2.zip.pgp")
	x.gives("flowrun.db", "SELECT * FROM payments", "00417|12.5", "00418|7")
	x.gives("flowrun.db", "SELECT source, row_count FROM flowrun_loads ORDER BY id", "1.zip.pgp/a.csv|1", "1.zip.pgp/b.csv|1")
}

func bankStatements(x *trial) {
	x.secrets = []string{"FLOWRUN_SECRET_DATABASE=/bank.db", "FLOWRUN_SECRET_PGPPASSPHRASE=the key has none"}
	alarmed, own, bank := x.webhook(), x.newKey("PGPKEY"), x.newKey("BANKKEY")
	statement := func(signer *openpgp.Entity, row string) string {
		return x.encrypt(own, signer, "giro.csv", "Kontoums\xe4tze\r\nKonto;Referenz;Buchungstag;Name;Betrag\r\n"+row+"\r\n")
	}
	const rent = "007;1;02.01.2027;M\xfcller;-1.234,56"
	x.run(1, "0 files")
	alarmed("check that the delivery has come")

	first := statement(bank, rent)
	x.put(x.remote, "1.zip.gpg", first)
	x.run(0, "1 row")
	x.put(x.remote, "copy.zip.gpg", first)
	x.run(1, "1 duplicate skipped")
	alarmed("taken before: 1")

	x.put(x.remote, "2.zip.gpg", statement(bank, "007;2;31.02.2027;Roth;1,00"))
	x.put(x.remote, "3.zip.gpg", statement(own, "007;3;03.01.2027;Roth;1,00"))
	x.put(x.remote, "4.zip.gpg", statement(bank, rent+"\r\n007;4;04.01.2027;Roth;12,50"))
	x.run(1, "2 files failed")
	alarmed("Also failed: 3.zip.gpg")
	x.holds(x.remote, "copy.zip.gpg", "done", "failed")
	x.holds(filepath.Join(x.remote, "done"), "*_1.zip.gpg", "*_4.zip.gpg")
	x.holds(filepath.Join(x.remote, "failed"), "2.zip.gpg", "3.zip.gpg")
	x.gives("bank.db", "SELECT * FROM bookings ORDER BY Referenz", "007|1|2027-01-02|Müller|-1234.56", "007|4|2027-01-04|Roth|12.5")
}

// newKey makes a key, and gives it to the flow as the named secret.
func (x *trial) newKey(secret string) *openpgp.Entity {
	key, err := openpgp.NewEntity(secret, "", "", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA})
	x.must(err)
	var private strings.Builder
	armoured, err := armor.Encode(&private, openpgp.PrivateKeyType, nil)
	x.must(err)
	x.must(key.SerializePrivate(armoured, nil))
	x.must(armoured.Close())
	x.secrets = append(x.secrets, "FLOWRUN_SECRET_"+secret+"="+private.String())
	return key
}

// encrypt returns a message that holds a zip of the entries. The signer may be nil.
func (x *trial) encrypt(to, signer *openpgp.Entity, entries ...string) string {
	var message strings.Builder
	plain, err := openpgp.Encrypt(&message, []*openpgp.Entity{to}, signer, &openpgp.FileHints{IsBinary: true}, nil)
	x.must(err)
	_, err = io.WriteString(plain, x.zip(entries...))
	x.must(err)
	x.must(plain.Close())
	return message.String()
}
