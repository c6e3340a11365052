package cli_test

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func (s *site) writeAll(files map[string]string) {
	for name, content := range files {
		must(s.T, os.MkdirAll(filepath.Dir(s.path(name)), 0o777))
		s.write(name, content)
	}
}

const orders = `{"Params": {"Region": "eu"}, "Nodes": [
	{"Id": "timer", "Type": "Timer"},
	{"Id": "collect", "Type": "CollectFiles", "Settings": {"RemotePath": "='sftp://partner.invalid/' + Params.Region", "Port": "=Secrets.Port",
		"Password": "=Secrets.Unset", "HostKey": "=Secrets.Key", "LocalFileGroup": "/in", "RemotePostProc": "Delete", "OlderThanHrs": 0.5, "MinFiles": 1}},
	{"Id": "read", "Type": "ReadFile"},
	{"Id": "csv", "Type": "CsvDecoder"},
	{"Id": "map", "Type": "Map", "Settings": {"Set": {"at": "now()", "url": "File.Url", "copy": "File.FilePath"}}},
	{"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "/out/%BASENAME%_%DATE%_%RUNID%.jsonl"}}],
	"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "csv"},
		{"From": "csv", "To": "map"}, {"From": "map", "To": "write"}]}`

func TestFlowTestsAreWrittenComparedAndUpdated(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.write("orders.json", orders)
	s.refused(2, "test orders.json", filepath.Join("orders.tests", "first", "input"))
	s.writeAll(map[string]string{
		"orders.tests/us/input/a.csv": "id\n1\n", "orders.tests/us/input/young.csv": "id\n2\n", "orders.tests/us/input/.DS_Store": "x",
		"orders.tests/us/case.json": `{"params": {"Region": "us"}, "Now": "2024-02-29", "Modified": {"young.csv": "2024-02-28 23:45"},}`,
	})
	s.run(1, "test orders.json", "--update")
	s.run(0, "test orders.json --update", "us: updated")
	const output = "data-folder/out/a_2024-02-29_00000000-0000-7000-8000-000000000001.jsonl"
	if diff := cmp.Diff(map[string]string{
		output:        `{"id":"1","at":"2024-02-29T00:00:00Z","url":"sftp://partner.invalid/us/a.csv","copy":"/data-folder/in/a.csv"}` + "\n",
		"effects.txt": "data-folder/in/a.csv: a copy of input/a.csv\npartner.invalid/us/a.csv: removed\npartner.invalid/us/young.csv: left in place\n",
	}, contents(t, s.path("orders.tests/us/expected"))); diff != "" {
		t.Error(diff)
	}
	s.Env = append(s.Env, "TZ=Asia/Tokyo", "FLOWRUN_SECRET_PORT=2222")
	s.run(0, "test orders.json feed.json", "us: passed")

	s.writeAll(map[string]string{"orders.tests/us/input/a.csv": "id\n7\n", "orders.tests/us/expected/old.txt": "old\n"})
	s.run(1, "test orders.json", "us: failed", output+": changed", `-{"id":"1"`, `+{"id":"7"`, "old.txt: missing")
	results := decode[[]struct {
		Case, Status string
		Differences  []struct{ Path, Kind string }
	}](t, s.run(1, "test orders.json --json").Stdout)
	if got := fmt.Sprint(results); got != "[{us failed [{"+output+" changed} {old.txt missing}]}]" {
		t.Error(got)
	}
	s.run(0, "test orders.json --update", "old.txt: removed")
	s.run(0, "test orders.json --case us", "passed")
	s.refused(2, "test orders.json --case uk", "unknown case")
}

func TestAFailureIsExpectedOnlyWhenTheCaseSaysSo(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.writeAll(map[string]string{"orders.json": orders, "orders.tests/bad/input/a.csv": "id\n\"1\n", "orders.tests/none/case.json": `{"Fails": "MinFiles"}`})
	s.run(1, "test orders.json --update", "bad: failed", "line 2", `"Fails"`, "none: updated")
	s.holds(s.path("orders.tests/bad/expected"))
	s.write("orders.tests/bad/case.json", `{"Fails": "line 9"}`)
	s.run(1, "test orders.json --update", `should have failed with "line 9"`)
	s.write("orders.tests/bad/case.json", `{"Fails": "line 2"}`)
	s.run(0, "test orders.json --update", "a.csv: left in place")
	s.write("orders.tests/bad/input/a.csv", "id\n1\n")
	s.run(1, "test orders.json", "the run succeeded")

	for content, message := range map[string]string{
		`{"Fail": "x"}`: "case.json:1:2: unknown key Fail; did you mean Fails?", `{"Fails": true}`: "error's text", `{"Now": "1/2/25"}`: "year first",
		`{"Params": {"Regoin": 1}}`: "no parameter Regoin", `{"Modified": {"b.csv": "2024-01-01"}}`: "unknown sample", `[`: "case.json:1",
	} {
		s.write("orders.tests/bad/case.json", content)
		s.refused(2, "test orders.json", message)
	}
	s.write("orders.tests/bad/a.csv", "")
	s.refused(2, "test orders.json", "samples belong in")
}

// everything has each node that acts on the world, aimed at ADDRESS and at the folder REAL.
const everything = `{"Connections": {
	"sftp": {"RemotePath": "sftp://me@ADDRESS/drop", "Password": "=Secrets.Password"},
	"azure": {"TransferProtocol": "Azure", "SasUri": "=Secrets.Sas"},
	"s3": {"RemotePath": "s3://lake/raw", "Endpoint": "http://ADDRESS", "AccessKeyId": "id", "SecretAccessKey": "=Secrets.Unset"},
	"smb": {"RemotePath": "smb://ADDRESS/share/x"},
	"disk": {"TransferProtocol": "Local", "RemotePath": "REAL"}},
"Nodes": [
	{"Id": "timer", "Type": "Timer"},
	{"Id": "collect", "Type": "CollectFiles", "Settings": {"Connection": "disk", "LocalFileGroup": "/in", "RemotePostProc": "Move", "ArchiveFolder": "REAL/done"}},
	{"Id": "copy", "Type": "FileAction", "Settings": {"Action": "Copy", "Destination": {"Connection": "s3"}}},
	{"Id": "read", "Type": "ReadFile"},
	{"Id": "zip", "Type": "Zip", "Settings": {"Name": "all.zip"}},
	{"Id": "encrypt", "Type": "Encrypt", "Settings": {"PublicKey": "=Secrets.Unset"}},
	{"Id": "send", "Type": "WriteFile", "Settings": {"Connection": "sftp", "Path": "/%FILENAME%", "DoneFile": "%FILENAME%.ok"}},
	{"Id": "blob", "Type": "WriteFile", "Settings": {"Connection": "azure", "Path": "/%FILENAME%"}},
	{"Id": "csv", "Type": "CsvDecoder", "Settings": {"InferTypes": true}},
	{"Id": "xlsx", "Type": "WriteRecords", "Settings": {"Connection": "smb", "Path": "/a.xlsx"}},
	{"Id": "parquet", "Type": "WriteRecords", "Settings": {"Connection": "disk", "Path": "/a.parquet"}},
	{"Id": "postgres", "Type": "WriteTable", "Settings": {"Database": "postgres://me:pw@ADDRESS/db", "Mode": "Upsert", "KeyColumns": "id"}},
	{"Id": "sqlite", "Type": "WriteTable"},
	{"Id": "hook", "Type": "Notify", "Settings": {"Url": "http://ADDRESS/hook", "Message": "='took ' + File.FileName"}},
	{"Id": "mail", "Type": "Notify", "Settings": {"SmtpHost": "127.0.0.1", "SmtpPort": PORT, "From": "a@b.invalid", "To": "=Secrets.Boss", "Message": "done"}},
	{"Id": "url", "Type": "FileFromUrl", "Settings": {"Url": "http://ADDRESS/rates", "LocalFileGroup": "/web"}},
	{"Id": "child", "Type": "RunFlow", "Settings": {"Flow": "child.json"}},
	{"Id": "upload", "Type": "Upload"},
	{"Id": "thanks", "Type": "Notify", "Settings": {"Url": "=Secrets.Unset", "Message": "=File.FileName"}}],
"Wires": [{"From": "timer", "To": "collect"}, {"From": "collect.Files", "To": "copy"}, {"From": "collect", "To": "read"},
	{"From": "collect", "To": "zip"}, {"From": "zip", "To": "encrypt"}, {"From": "encrypt", "To": "send"}, {"From": "read", "To": "blob"},
	{"From": "read", "To": "csv"}, {"From": "csv", "To": "xlsx"}, {"From": "csv", "To": "parquet"}, {"From": "csv", "To": "postgres"},
	{"From": "csv", "To": "sqlite"}, {"From": "collect", "To": "hook"}, {"From": "collect.Continue", "To": "mail"},
	{"From": "timer", "To": "url"}, {"From": "timer", "To": "child"}, {"From": "upload", "To": "thanks"}]}`

const child = `{"Nodes": [{"Id": "timer", "Type": "Timer"},
	{"Id": "collect", "Type": "CollectFiles", "Settings": {"RemotePath": "ftp://me@ADDRESS/in", "LocalFileGroup": "/child", "RemotePostProc": "Rename"}}],
"Wires": [{"From": "timer", "To": "collect"}]}`

func TestAFlowTestCapturesEveryEffectAndHasNone(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	var calls atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			calls.Add(1)
			conn.Close()
		}
	}()
	folder, temp := filepath.ToSlash(s.path("real")), t.TempDir()
	s.Env = append(s.Env, "TMPDIR="+temp)
	aim := strings.NewReplacer("ADDRESS", listener.Addr().String(), "PORT", fmt.Sprint(listener.Addr().(*net.TCPAddr).Port), "REAL", folder).Replace
	const sample = "id,price\n1,0.1\n1,2.5\n"
	s.writeAll(map[string]string{
		"all.json": aim(everything), "child.json": aim(child), "real/mine.csv": "id\n9\n", "data/in/mine.csv": "id\n8\n",
		"all.tests/one/input/collect/a.csv": sample, "all.tests/one/input/url/rates.txt": "rates",
		"all.tests/one/input/child/c.txt": "c", "all.tests/one/input/upload/u.txt": "u", "all.tests/.gitattributes": "",
	})
	before := contents(t, s.Dir)
	s.run(0, "test all.json --update")
	s.run(0, "test all.json", "passed")

	after := contents(t, s.Dir)
	maps.DeleteFunc(after, func(name, _ string) bool { return strings.HasPrefix(name, "all.tests/one/expected/") })
	if diff := cmp.Diff(before, after); diff != "" || calls.Load() > 0 {
		t.Errorf("the test made %d connections, and these changes:\n%s", calls.Load(), diff)
	}
	s.holds(temp)
	s.keptSecrets()
	disk := "local/" + strings.TrimPrefix(strings.ReplaceAll(folder, ":", "_"), "/")
	got := contents(t, s.path("all.tests/one/expected"))
	has(t, got[disk+"/a.parquet.txt"], "DECIMAL(38,18)", `["1","2.5"]`)
	delete(got, disk+"/a.parquet.txt")
	const header = `["id","price"]` + "\n"
	if diff := cmp.Diff(map[string]string{
		"127.0.0.1/drop/all.zip.pgp/a.csv": sample, "127.0.0.1/drop/all.zip.pgp.ok": "",
		"127.0.0.1/share/x/a.xlsx/csv.txt": header + "[1,0.1]\n[1,2.5]\n",
		"data-folder/flowrun.db/csv.txt":   header + "[1,0.1]\n[1,2.5]\n",
		"data-folder/database-1/csv.txt":   header + "[1,2.5]\n",
		"effects.txt": `127.0.0.1/in/c.txt.processed: a copy of input/child/c.txt
127.0.0.1/in/c.txt: removed
data-folder/child/c.txt: a copy of input/child/c.txt
data-folder/in/a.csv: a copy of input/collect/a.csv
data-folder/web/rates.txt: a copy of input/url/rates.txt
lake/raw/a.csv: a copy of input/collect/a.csv
` + disk + `/a.csv: removed
` + disk + `/done/a_20250131T080000000Z.csv: a copy of input/collect/a.csv
sas/a.csv: a copy of input/collect/a.csv
hook: call the webhook at 127.0.0.1: took a.csv
encrypt: encrypt all.zip.pgp, which is shown in the clear
mail: send an e-mail through 127.0.0.1 to boss@example.invalid: done
thanks: call the webhook at unset.invalid: u.txt
`}, got); diff != "" {
		t.Error(diff)
	}

	s.write("all.tests/one/input/stray.csv", "")
	s.refused(2, "test all.json", "child, collect, upload, url")
}
