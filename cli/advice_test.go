package cli_test

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// chain writes chain.json, which lists the working folder and passes its files through the nodes,
// each given as its type and its settings.
func (s *site) chain(nodes ...string) {
	all, wires := []string{`{"Id": "0", "Type": "Timer"}`}, []string(nil)
	for i, node := range append([]string{`ListFiles "TransferProtocol": "Local", "RemotePath": "."`}, nodes...) {
		kind, given, _ := strings.Cut(node, " ")
		all = append(all, fmt.Sprintf(`{"Id": "%d", "Type": %q, "Settings": {%s}}`, i+1, kind, given))
		wires = append(wires, fmt.Sprintf(`{"From": "%d", "To": "%d"}`, i, i+1))
	}
	s.write("chain.json", fmt.Sprintf(`{"Nodes": [%s], "Wires": [%s]}`, strings.Join(all, ","), strings.Join(wires, ",")))
}

func TestConnectTriesDatabasesAndKeys(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	rude, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer rude.Close()
	go func() {
		for conn, err := rude.Accept(); err == nil; conn, err = rude.Accept() {
			conn.Close()
		}
	}()
	s.chain("ReadFile", `Encrypt "PublicKey": "chain.json"`, `Decrypt "PrivateKey": "gone.asc"`, "CsvDecoder",
		fmt.Sprintf(`WriteTable "Database": "postgres://u:hidden-word@%s/sales"`, rude.Addr()))
	got := s.run(1, "validate chain.json --connect", "PublicKey: this is no OpenPGP key", "from the working folder",
		"cannot write to postgres://u@127.0.0.1", "that the server is running").Stdout
	if strings.Contains(got, "hidden-word") || strings.Contains(got, `\u0009`) {
		t.Errorf("got:\n%s", got)
	}

	s.chain("ReadFile", `Decrypt "PrivateKey": "gone.asc", "Passphrase": "=File.FileName"`, "CsvDecoder", "WriteTable")
	s.run(0, "validate chain.json --connect")
	if _, err := os.Stat(s.path("data")); err == nil {
		t.Error("the data folder was created")
	}
}

func TestFirstGuessesGetAdvice(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.chain(`FileAction "Action": "Delete", "MaxFilesToDelete": 1`)
	s.run(2, "validate chain.json", "such as 1.Files")
	s.chain(`ListFiles "RemotePath": "./outbox"`)
	s.run(0, "validate chain.json", "set TransferProtocol to Local")
	s.flow("feed", settings{"RemotePath": "/outgoing"})
	s.run(1, "validate feed.json --connect", "sftp://host/~/folder")
}

func TestAFlowOnTheClockSaysWhenItWillRun(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.write("night.json", `{"Nodes": [{"Id": "t", "Type": "Timer", "Settings": {"Cron": "0 2 1 7 *", "TimeZone": "Europe/Berlin"}},
		{"Id": "log", "Type": "Log"}], "Wires": [{"From": "t", "To": "log"}]}`)
	has(t, s.start("run night.json").Await("started"), "-07-01 02:00:00 CEST")
}
