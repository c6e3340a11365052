//go:build interop

package interop

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// partnerDesk is a folder in which a partner's tools run, with a key ring of its own.
type partnerDesk struct {
	t          *testing.T
	dir, table string
}

func newPartnerDesk(t *testing.T) partnerDesk {
	dir, err := os.MkdirTemp("", "gpg") // the agent's socket needs a short path
	must(t, err)
	d := partnerDesk{t, dir, "id,name\n" + strings.Repeat("1,Zoë\n", 20_000)}
	t.Cleanup(func() {
		d.sh("gpgconf --kill gpg-agent")
		os.RemoveAll(dir)
	})
	must(t, os.WriteFile(filepath.Join(dir, "a.csv"), []byte(d.table), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "gpg.conf"), []byte("batch\nyes\npinentry-mode loopback\npassphrase sesame\ntrust-model always\n"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, "gpg-agent.conf"), []byte("s2k-count 65536\n"), 0o600))
	return d
}

func (d partnerDesk) sh(script string) string {
	d.t.Helper()
	var stderr strings.Builder
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env, command.Stderr = d.dir, append(os.Environ(), "GNUPGHOME="+d.dir), &stderr
	out, err := command.Output()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", script, err, &stderr)
	}
	return string(out)
}

func (d partnerDesk) flow(name, content string, node FlowNode) *Rig {
	rig := New(d.t, nodes.Builtin())
	rig.Put(name, content)
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), node, Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	return rig
}

func (d partnerDesk) expectTable(name, script string, node FlowNode) {
	d.t.Helper()
	rig := d.flow(name, d.sh(script), node)
	if run, files := rig.Run(), rig.Files("out"); len(files) != 1 || files["a.csv"] != d.table {
		d.t.Errorf("%s: %d files, and not the table: %s", script, len(files), run.Error)
	}
}

func TestToolsGpg(t *testing.T) {
	for _, algorithms := range []string{"rsa2048 rsa2048", "ed25519 cv25519", "nistp256/ecdsa nistp256", "dsa2048 elg2048"} {
		t.Run(algorithms, func(t *testing.T) {
			d := newPartnerDesk(t)
			d.sh(`set -- ` + algorithms + `; for who in us partner; do
				gpg --quick-gen-key $who@example.com $1 sign,cert never
				gpg --quick-add-key $(gpg --with-colons -k $who@ | awk -F: '$1 == "fpr" { print $10; exit }') $2 encr never
			done; gpg --export-secret-keys us@ > us.key`)
			ours, theirs := filepath.Join(d.dir, "us.key"), d.sh("gpg --armor --export partner@")
			decrypt := Node("Decrypt", Settings{"PrivateKey": ours, "Passphrase": "sesame", "SignerKey": theirs})
			for _, options := range []string{"", "--armor", "--compress-algo bzip2", "-z 0 --throw-keyids", "-u us@ -r partner@"} {
				d.expectTable("a.csv.gpg", "gpg -se -u partner@ -r us@ "+options+" < a.csv", decrypt)
			}
			text := d
			text.table = strings.ReplaceAll(d.table, "\n", "\r\n")
			text.expectTable("a.csv.gpg", "gpg -se -u partner@ -r us@ --textmode < a.csv", decrypt)
			d.flow("a.gpg", d.sh("gpg -e -r us@ < a.csv"), decrypt).MustFail("not signed")
			d.flow("a.gpg", d.sh("gpg -e -r partner@ < a.csv"), decrypt).MustFail("is encrypted to key")
			d.flow("a.gpg", d.sh("gpg -e -r us@ --rfc2440 < a.csv"), decrypt).MustFail("integrity")

			for name, armoured := range map[string]bool{"a.csv.pgp": false, "a.csv.asc": true} {
				rig := d.flow("a.csv", d.table, Node("Encrypt", Settings{"PublicKey": theirs, "PrivateKey": ours, "Passphrase": "sesame", "Armor": armoured}))
				rig.MustRun()
				status := d.sh("gpg --status-fd 1 -o back.csv -d " + filepath.Join(rig.Options.DataDir, "out", name) + "; cmp a.csv back.csv")
				if !strings.Contains(status, "GOODSIG") || !strings.Contains(status, "DECRYPTION_OKAY") {
					t.Errorf("%s: gpg said %s", name, status)
				}
			}
		})
	}
}

func TestToolsGpgSymmetric(t *testing.T) {
	d := newPartnerDesk(t)
	d.expectTable("a.csv.gpg", "gpg -c < a.csv", Node("Decrypt", Settings{"Passphrase": "sesame"}))
	d.flow("a.gpg", d.sh("gpg -c < a.csv"), Node("Decrypt", Settings{"Passphrase": "barley"})).MustFail("another Passphrase")
}

func TestToolsArchives(t *testing.T) {
	d, unzip := newPartnerDesk(t), Node("Unzip", nil)
	for _, script := range []string{
		"zip -q - a.csv | cat", "zip -q -fz 64.zip a.csv; cat 64.zip", "zip -q -Z bzip2 b.zip a.csv; cat b.zip",
		"tar c a.csv", "tar c --format=v7 a.csv", "tar cz --format=pax a.csv", "tar cj a.csv", "tar c --zstd a.csv",
	} {
		d.expectTable("delivery", script, unzip)
	}
	for ending, script := range map[string]string{".gz": "gzip < a.csv", ".bz2": "bzip2 < a.csv", ".zst": "zstd < a.csv"} {
		d.expectTable("a.csv"+ending, script, unzip)
	}
	d.flow("a.zip", d.sh("zip -q -P sesame p.zip a.csv; cat p.zip"), unzip).MustFail("password")
}
