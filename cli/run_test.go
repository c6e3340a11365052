package cli_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/exampleflows"
)

func TestExamplesOverSFTP(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	exampleflows.Run(t, exampleflows.Server{Location: s.server.Location(), Dir: s.remote})
}

func TestExamplesOverFTPS(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	server := s.serveFTPS()
	location := server.Location()
	location.CaFile, location.CertificateFingerprint = s.path("ca.pem"), ""
	s.write("ca.pem", string(server.Certificate()))
	exampleflows.Run(t, exampleflows.Server{Location: location, Dir: s.remote})
}

func (s *site) serveFTPS() *ftptest.Server {
	server, err := ftptest.Start(ftptest.Config{Dir: s.remote, Security: ftptest.Explicit})
	must(s.T, err)
	s.Cleanup(server.Close)
	return server
}

func TestWrongPassword(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.Env = append(s.Env, "FLOWRUN_SECRET_PASSWORD=wrong-w0rd")
	s.refused(1, "run feed.json --once", `node "collect"`, "Password")
	if logins := s.server.Logins(); logins != 1 {
		t.Errorf("%d logins were tried", logins)
	}
	s.run(1, "validate feed.json --connect", `node "collect"`, "Password")
	s.run(0, "runs", "failed", "Password")
	s.keptSecrets()
}

func TestMissingFolder(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("feed", settings{"RemotePath": "/nowhere"})
	s.refused(1, "run feed.json --once", "/nowhere", "RemotePath")
	s.run(1, "validate feed.json --connect", "/nowhere")
	s.keptSecrets()
}

func TestChangedHostKey(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.run(0, "run feed.json --once")
	old, at := s.server.Fingerprint(), s.server.Location()
	s.run(0, "state host-keys", old)
	s.serve(sftptest.Config{Replaces: s.server})
	s.upload("a.csv")

	message := s.refused(1, "run feed.json --once", old, s.server.Fingerprint())
	if s.server.Logins() != 0 {
		t.Error("a credential was sent")
	}
	s.refused(2, "state accept-key feed "+at.Address()+" nonsense", "FINGERPRINT")
	s.refused(1, "state accept-key feed 127.0.0.1:1 "+old, "no host key is stored")
	_, accept, _ := strings.Cut(message, "run: flowrun ")
	s.run(0, accept)
	s.run(0, "run feed.json --once", "1 file")
	s.run(0, "state host-keys feed", "ssh-ed25519", s.server.Fingerprint())
	s.run(0, "state forget-key feed "+at.Address())
	s.run(0, "state host-keys feed", "No host keys")
}

func TestUnknownCertificate(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	server := s.serveFTPS()
	s.flow("feed", settings{"TransferProtocol": "FTPS", "Port": server.Location().Port, "RemotePath": "/"})
	s.refused(1, "run feed.json --once", "certificate", "CertificateFingerprint")
	if sent := server.Commands("PASS"); len(sent) > 0 {
		t.Error("the password was sent")
	}
}

func TestBadFlowsOpenNothing(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("secret", settings{"Password": "=Secrets.Other"})
	s.flow("typo", settings{"RemoteHots": "x"})
	s.write("wire.json", strings.Replace(contents(t, s.Dir)["feed.json"], `"read", "To": "csv"`, `"collect", "To": "csv"`, 1))
	s.write("idle.json", `{"Nodes": [{"Id": "timer", "Type": "Timer"}]}`)
	s.write("twin.json", `{"Name": "feed", "Nodes": [{"Id": "timer", "Type": "Timer"}]}`)

	s.refused(2, "run feed.json secret.json", "secret.json:3:", "FLOWRUN_SECRET_OTHER")
	s.refused(2, "run feed.json typo.json", "typo.json:3:", "did you mean RemoteHost?")
	s.flow("guess", settings{"IncludeSubfolders": true})
	s.refused(2, "run guess.json", "`flowrun nodes CollectFiles` lists the settings")
	s.write("kind.json", strings.Replace(contents(t, s.Dir)["feed.json"], `"ReadFile"`, `"RedFile"`, 1))
	s.refused(2, "run kind.json", "did you mean ReadFile?")
	s.refused(2, "run feed.json wire.json", "wire.json:9:", "put a ReadFile between them")
	s.refused(2, "run feed.json idle.json", "idle.json", "--once")
	s.refused(2, "run feed.json twin.json --once", "twin.json", `Name "feed"`)
	s.refused(2, "run feed.json absent.json", "absent.json")
	s.refused(2, "run feed.json --param Evry=1s", "did you mean Every?")
	s.refused(2, "run feed.json --param Every", "NAME=VALUE")
	s.refused(2, "run feed.json --secrets absent.env", "absent.env")
	s.refused(2, "run feed.json --onse", "--onse", "flowrun run --help")
	s.refused(2, "run", "give a flow file")
	s.refused(2, "rum", `"rum"`)
	has(t, s.run(2, "run secret.json typo.json wire.json").Stderr, "secret.json", "typo.json", "wire.json")

	s.run(0, "validate secret.json", "warning", "FLOWRUN_SECRET_OTHER", "is valid")
	s.run(2, "validate secret.json --connect", "FLOWRUN_SECRET_OTHER")
	s.run(2, "validate typo.json wire.json", "RemoteHost", "ReadFile")
	s.run(2, "validate typo.json --json", `"Valid": false`, `"Setting": "RemoteHots"`)
	if _, err := os.Stat(s.path("data")); err == nil || s.server.Logins() > 0 {
		t.Error("a flow was opened")
	}
}

func TestDryRunAndConnectChangeNothing(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("feed", settings{"RemotePostProc": "Delete"})
	s.upload("a.csv", "b.csv")
	s.run(0, "validate feed.json --connect", "reached sftp://")
	s.run(0, "run feed.json --dry-run", "feed: collect: a.csv", "b.csv", "delete", "nothing was changed")
	s.run(0, "run feed.json --dry-run --json", `"Kind":"NodePlan"`)
	s.holds(s.remote, "a.csv", "b.csv")
	if _, err := os.Stat(s.path("data")); err == nil {
		t.Error("the data folder was created")
	}
}

func TestNoSecretShows(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.upload("a.csv")
	s.uploadText("b.csv", "id\n\"1\n")
	has(t, s.run(1, "run feed.json --once --log-level debug").Stderr, "saw a.csv as ")
	s.run(1, "run feed.json --once --json")
	for _, line := range []string{"run feed.json --dry-run", "validate feed.json --connect", "graph feed.json",
		"runs", "runs feed last", "runs --file csv", "state", "state marks", "state host-keys"} {
		s.run(0, line)
		s.run(0, line+" --json")
	}
	s.keptSecrets()
}

func TestSecretsFile(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.Env = nil
	s.write("prod.env", "User="+user+"\nPassword="+password+"\n")
	s.run(0, "run feed.json --once --secrets prod.env", "feed: succeeded")
}

func TestRunsSeveralFlowsAndReportsAsJSON(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("other", nil)
	s.upload("a.csv")
	result := s.run(0, "run feed.json other.json --once --json")
	rows := map[string]int64{}
	for line := range strings.Lines(result.Stdout) {
		event := decode[host.Event](t, line)
		rows[event.Flow] += event.Run.Rows
	}
	if len(rows) != 2 || rows["feed"] != 2 || rows["other"] != 2 {
		t.Errorf("the rows are %v", rows)
	}
	for line := range strings.Lines(result.Stderr + s.run(2, "run absent.json --json").Stderr + s.run(2, "runs absent --json").Stderr) {
		if decode[map[string]any](t, line)["msg"] == nil {
			t.Errorf("this is no log record: %s", line)
		}
	}
	s.holds(s.path("data/out"), "feed/a.jsonl", "other/a.jsonl")
}

func TestDemo(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	temp := t.TempDir()
	s.Env = []string{"TMPDIR=" + temp, "TMP=" + temp}
	s.run(0, "demo", `{"order":"00417"`, "orders-monday.csv.done", "3 files", "0 files")
	s.holds(s.Dir, "feed.json")
	if left, _ := filepath.Glob(filepath.Join(temp, "*")); len(left) > 0 {
		t.Errorf("it left %q", left)
	}
	s.run(0, "demo --data kept --json", `"RemoteAfter"`)
	s.run(0, "runs --file monday --data kept", "orders-monday.csv", "archived as orders-monday.csv.done")
	s.refused(2, "demo --data kept", "not empty")
}
