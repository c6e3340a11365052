package server

import (
	"fmt"
	"testing"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestValidationPlacesProblemsAndBatches(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	validate := func(edits ...string) answer {
		return s.call(200, "POST /api/validate", `{"Flow": %s}`, s.orders(edits...))
	}
	validate().expect("Problems.#", "0", "Nodes.write.Batch", "read", "Batches.*.Members", "[[collect read csv write] [read csv write]]", "Batches.1.Parent", "collect")
	validate(`"Path"`, `"BatchScope": "collect", "Path"`).expect("Nodes.write.Batch", "collect", "Batches.1.Members", "[read csv]")
	validate(`"From": "read"`, `"From": "collect"`).expect("Problems.0.Wire", "2", "Problems.0.Message", "~ReadFile")
	validate(`"UserName"`, `"Retries": -1, "UserName"`).expect("Problems.0.Node", "collect", "Problems.0.Setting", "Retries", "Problems.0.Wire", "<nil>")
	validate(`"UserName"`, `"Connection": "c", "UserName"`, `{"Nodes"`, `{"Connections": {"b": {}, "c": {"retries": "x"}}, "Nodes"`).
		expect("Problems.0.Connection", "c", "Problems.0.Setting", "Retries")
	validate(`"WriteRecords", "Settings": {"Path": "/out/%BASENAME%.jsonl"}`, `"Route", "Disabled": true, "Settings": {"Routes": {"Big": "Row.n > 1"}}`).
		expect("Nodes.write.Pins.*.Name", "~Big", "Nodes.write.Enabled", "false")
}

func TestConnectingAndBrowsing(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("remote/in/a.CSV", "id\n")
	s.put("remote/in/old/b.csv", "id\n")
	s.create("orders", s.orders())
	ask := func(status int, route, more string, edits ...string) answer {
		t.Helper()
		unfinished := s.orders(append(edits, `"LocalFileGroup": "/inbound", `, "", `"CsvDecoder"`, `"Unknown"`)...)
		return s.call(status, "POST /api/"+route, `{"Id": "orders", "Node": "collect", %s "Flow": %s}`, more, unfinished)
	}
	key := ask(200, "connect", "").expect("0.Error", "<nil>", "0.HostKey.Status", "new", "0.HostKey.Fingerprint", "~SHA256:").at("0.HostKey")
	ask(200, "connect", "", password, "wrong").expect("0.Error", "~refused", "0.HostKey.Status", "new")
	ask(422, "connect", "", `"test"`, `"=Run.Id"`).expect("Error", "~UserName")

	f, err := s.scheduler.Flow("orders")
	s.must(err)
	s.must(f.History().SetHostKey(key.at("Address").String(), state.HostKey{Type: key.at("Type").String(), Fingerprint: "SHA256:another"}))
	ask(200, "connect", "").expect("0.Error", "~has changed", "0.HostKey.Status", "changed", "0.HostKey.Fingerprint", key.at("Fingerprint").String())
	s.call(200, "PUT /api/flows/orders/host-key", `{"Address": %q, "Type": %q, "Fingerprint": %q}`, key.at("Address"), key.at("Type"), key.at("Fingerprint"))
	ask(200, "connect", "").expect("0.Error", "<nil>", "0.HostKey.Status", "known")

	ask(200, "browse", "").expect("Parent", "/", "Entries.*.Path", "[/in/old /in/a.CSV /in/readme.txt]", "Entries.*.Taken", "[<nil> true false]")
	ask(200, "browse", `"Path": "/in/old",`, `"*.csv"`, `"old/*", "RecurseSubDirs": true`).expect("Entries.*.Taken", "[true]")
	ask(422, "browse", `"Path": "/missing",`)
}

func TestATestRunLeavesNoTrace(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{OnRequest: func(name string) {
		if name == "rename" || name == "remove" || name == "write" || name == "mkdir" || name == "posix-rename@openssh.com" {
			t.Errorf("the server was asked to %s", name)
		}
	}})
	s.put("remote/in/0.csv", "id,note\n0,\n")
	s.create("orders", s.orders())
	s.call(200, "POST /api/flows/orders/run?wait")
	for i := 1; i <= 3; i++ {
		s.put(fmt.Sprintf("remote/in/%d.csv", i), fmt.Sprintf("id,note\n%d,%s\n%[1]d,b\n", i, password))
	}
	test := func(more string, edits ...string) answer {
		flow := s.orders(append(edits, `"UserName"`, `"RemotePostProc": "Delete", "ConfirmComplete": "Rename", "UserName"`)...)
		return s.call(200, "POST /api/test", `{"Id": "orders", %s "Flow": %s}`, more, flow)
	}
	test(`"MaxFiles": 2, "MaxRows": 3,`).expect("Error", "<nil>", "Truncated", "true", "Wires.1.Files.*.Name", "[1.csv 2.csv]",
		"Wires.3.Tables.0.Count", "4", "Wires.3.Tables.0.Rows.*.0", "[1 1 2]", "Plans.0.Text", "~delete")
	test(`"IncludeTaken": true,`).expect("Truncated", "false", "Wires.1.Files.#", "4")
	test("", `"Port"`, `"SequentialReads": true, "Port"`).expect("Error", "~only once", "Wires.1.Values", "0")
	s.put("remote/in/2.csv", "id\n\"open\n")
	test("").expect("Error", "~2.csv", "Node", "csv", "Wires.3.Tables.0.Count", "2")
	s.call(200, "POST /api/test", `{"Flow": %s, "Upload": {"Node": "in", "Name": "a.csv", "Content": "aWQKNwo="}}`, uploadFlow).expect("Wires.2.Tables.0.Rows", "[[7]]")

	if got := s.names("data/out") + "," + s.names("data/inbound") + "," + s.names("data/.flowrun/scratch"); got != "0.jsonl,0.csv," {
		t.Errorf("the outputs, downloads and leftovers are %s", got)
	}
	s.call(200, "GET /api/flows/orders/runs").expect("Runs.#", "1")
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1", "Runs.0.Skipped", "1")
}
