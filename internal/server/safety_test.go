package server

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/internal/server/draft"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

const parentFlow = `{"Nodes": [{"Id": "timer", "Type": "Timer"}, {"Id": "run", "Type": "RunFlow", "Settings": {"Flow": "orders.json"}}],
	"Wires": [{"From": "timer", "To": "run"}]}`

func TestAFlowStartsOnceTheOneThatItRunsIsThere(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.create("parent", parentFlow).expect("Status.State", "invalid")
	s.create("orders", s.orders())
	s.await("GET /api/flows", "1.State", "paused")
}

func TestAChangeWaitsForARunThatAnotherFlowStarted(t *testing.T) {
	t.Parallel()
	s, open := newGatedSite(t)
	defer open()
	s.put("remote/in/a.csv", "id\n1\n")
	saved := s.create("orders", s.orders())
	s.create("parent", parentFlow)
	s.call(200, "POST /api/flows/parent/run")
	s.await("GET /api/flows", "0.State", "running")
	s.call(409, "POST /api/flows/orders/stop").expect("Error", "~stop that flow")
	for _, flow := range []string{s.orders("/out/", "/new/"), s.orders()} { // and back again
		saved = s.call(200, "PUT /api/flows/orders", `{"Revision": %q, "Flow": %s}`, saved.at("Revision"), flow).expect("Status.Stale", "true")
	}
	open()
	s.await("GET /api/flows", "1.LastRun.Status", "succeeded")
	s.await("GET /api/flows", "0.Stale", "false")
	s.put("remote/in/b.csv", "id\n2\n")
	s.call(200, "POST /api/flows/orders/run?wait").expect("Runs.0.Files", "1", "Runs.0.Skipped", "1")
	if got := s.names("data/out"); got != "a.jsonl b.jsonl" {
		t.Errorf("the outputs are %s", got)
	}
}

func TestPasswordsInParametersAreHidden(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	login := `{"RemoteHost": "127.0.0.1", "Password": "` + password + `"}`
	for id, flow := range map[string]string{
		"passed": edit(parentFlow, `"Flow"`, `"Params": `+login+`, "Flow"`),
		"whole":  `{"Params": {"To": ` + login + `}, "Nodes": [{"Id": "a", "Type": "FileAction", "Settings": {"Destination": "=Params.To"}}]}`,
	} {
		created := s.create(id, flow)
		hidden := created.at("Flow").json()
		s.call(422, "PUT /api/flows/"+id, `{"Revision": %q, "Flow": %s}`, created.at("Revision"), edit(hidden, "127.0.0.1", "localhost"))
		s.call(200, "PUT /api/flows/"+id, `{"Revision": %q, "Flow": %s}`, created.at("Revision"), hidden)
		if saved := s.file("flows/" + id + ".json"); !strings.Contains(saved, password) {
			t.Errorf("the password is lost from %s", saved)
		}
	}
	s.create("unused", `{"Params": `+login+`}`).expect("Flow.Params.RemoteHost", "127.0.0.1")
}

func TestSecretsInURLsAreHidden(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	const flow = `{"Nodes": [{"Id": "a", "Type": "FileFromUrl", "Settings": {"Url": %q}}, {"Id": "b", "Type": "ListFiles", "Settings": {"RemotePath": %[1]q}}]}`
	for i, url := range []string{"sftp://me@corp:%s@h/in", "sftp://me:%s too@h/in", "https://h/c?sv=1&sig=%s", "https://h/a.csv?access_token=%s"} {
		s.create(fmt.Sprint(i), fmt.Sprintf(flow, fmt.Sprintf(url, password))).expect("Flow.Nodes.1.Settings.RemotePath", "~@kept:")
	}
	const plain = "https://h:8443/a.csv?day=1"
	s.create("plain", fmt.Sprintf(flow, plain)).expect("Flow.Nodes.0.Settings.Url", plain)
}

func TestSavingRefusesAChangeMadeMeanwhile(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	created := s.create("up", uploadFlow)
	f, err := s.scheduler.Flow("up")
	s.must(err)
	theirs := "// Theirs.\n" + uploadFlow
	err = f.Save(created.at("Revision").String(), func([]byte) ([]byte, error) {
		s.put("flows/up.json", theirs)
		return []byte(uploadFlow), nil
	})
	if err == nil || s.file("flows/up.json") != theirs || s.names("flows") != "up.json" {
		t.Errorf("saving gave %v, and left %s with %s", err, s.names("flows"), s.file("flows/up.json"))
	}
}

func TestSavingKeepsALink(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.put("flows/all/up.json", uploadFlow)
	s.must(os.Symlink(filepath.Join("all", "up.json"), filepath.Join(s.dir, "flows", "up.json")))
	revision := s.await("GET /api/flows", "0.State", "idle").at("0.Revision")
	edited := edit(uploadFlow, "/out/", "/new/")
	s.call(200, "PUT /api/flows/up", `{"Revision": %q, "Flow": %s}`, revision, edited)
	if _, err := os.Readlink(filepath.Join(s.dir, "flows", "up.json")); err != nil || s.file("flows/all/up.json") != edited {
		t.Errorf("the link gives %v, and its file has %s", err, s.file("flows/all/up.json"))
	}
}

func TestARenamedFlowStaysPaused(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.create("a", uploadFlow)
	s.create("b", s.orders(`{"Nodes"`, `{"Name": "orders", "Nodes"`))
	s.must(os.Rename(filepath.Join(s.dir, "flows", "a.json"), filepath.Join(s.dir, "flows", "c.json")))
	s.await("GET /api/flows", "*.Id", "[b c]").expect("*.State", "[paused paused]")
	s.call(200, "POST /api/flows/c/resume")
	s.stop()
	s.must(os.Remove(filepath.Join(s.dir, "flows", "b.json")))
	s.put("flows/d.json", s.orders(`{"Nodes"`, `{"Name": "orders", "Nodes"`, "/out/", "/new/"))
	s.start()
	s.call(200, "GET /api/flows").expect("*.Id", "[c d]", "*.State", "[idle paused]")
}

func TestTheStateOfABusyFlowIsRenewed(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	s.create("tick", `{"Nodes": [{"Id": "timer", "Type": "Timer"}]}`)
	for range runner.RunsPerRenewal {
		s.call(200, "POST /api/flows/tick/run?wait")
	}
	// Badger writes a table of so few records only as it closes.
	if tables, _ := filepath.Glob(filepath.Join(state.Dir(filepath.Join(s.dir, "data"), "tick"), "db", "*.sst")); len(tables) == 0 {
		t.Error("the state has never been closed")
	}
}

func TestTheDataFolderMayBeNamedLikeTheState(t *testing.T) {
	t.Parallel()
	data := filepath.Join(t.TempDir(), ".flowrun")
	for _, name := range []string{"out", ".flowrun"} {
		if err := os.MkdirAll(filepath.Join(data, name), 0o777); err != nil {
			t.Fatal(err)
		}
	}
	if l, err := draft.BrowseData(data, "/"); err != nil || len(l.Entries) != 1 || l.Entries[0].Name != "out" {
		t.Errorf("got %v, %v", l, err)
	}
	if l, err := draft.BrowseData(data, "/.flowrun"); err == nil {
		t.Errorf("the state is listed: %v", l)
	}
}

func TestATestRunCallsNoNodeThatActs(t *testing.T) {
	t.Parallel()
	s := newSite(t, sftptest.Config{})
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet || r.URL.Path != "/web.csv" {
			t.Errorf("the web server got %s %s", r.Method, r.URL)
		}
		fmt.Fprint(w, "id\n2\n")
	}))
	defer web.Close()
	s.put("remote/in/a.csv", "id\n1\n")
	s.create("orders", s.orders())
	s.call(200, "POST /api/test", `{"Flow": {"Nodes": [{"Id": "timer", "Type": "Timer"},
		{"Id": "poll", "Type": "PollFiles", "Settings": {"TransferProtocol": "Local", "RemotePath": %[1]q, "FileNamePattern": "*.csv", "PollingTimeout": "-1"}},
		{"Id": "move", "Type": "FileAction", "Settings": {"Action": "Move", "Destination": {"TransferProtocol": "Local", "RemotePath": %[2]q}}},
		{"Id": "url", "Type": "FileFromUrl", "Settings": {"Url": "%[3]s/web.csv", "LocalFileGroup": "/inbound"}},
		{"Id": "copy", "Type": "FileAction", "Settings": {"Action": "Copy", "When": "First", "Destination": {"TransferProtocol": "Local", "RemotePath": %[2]q}}},
		{"Id": "read", "Type": "ReadFile"}, {"Id": "csv", "Type": "CsvDecoder"},
		{"Id": "table", "Type": "WriteTable", "Settings": {"Table": "t"}},
		{"Id": "tell", "Type": "Notify", "Settings": {"Url": "%[3]s/hook", "Message": "=Run.Id"}},
		{"Id": "run", "Type": "RunFlow", "Settings": {"Flow": "orders.json"}}],
		"Wires": [{"From": "csv", "To": "table"}, {"From": "timer", "To": "poll"}, {"From": "timer", "To": "url"}, {"From": "poll", "To": "read"}, {"From": "url", "To": "read"},
			{"From": "read", "To": "csv"}, {"From": "poll.Files", "To": "move"}, {"From": "url.Files", "To": "copy"},
			{"From": "url.Continue", "To": "tell"}, {"From": "poll.Continue", "To": "run"}]}}`,
		filepath.Join(s.dir, "remote", "in"), filepath.Join(s.dir, "remote", "done"), web.URL).
		expect("Error", "<nil>", "Wires.0.Tables.0.Rows", "[[1] [2]]", "Plans.*.Node", "~tell", "Plans.*.Node", "~run", "Plans.*.Node", "~table")
	if got := s.names("data") + "," + s.names("remote") + "," + s.names("remote/in"); got != ".flowrun,in,a.csv readme.txt" {
		t.Errorf("the folders have %s", got)
	}
	s.call(200, "GET /api/flows/orders/runs").expect("Runs.#", "0")
}
