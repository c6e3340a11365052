//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
)

const partnersFlow = `{
  "Params": {"Every": "1h", "Timeout": 30},
  "Instances": %s,
  "Deadline": {"From": %q, "By": %q, "TimeZone": "UTC"},
  "Nodes": [
    {"Id": "timer", "Type": "Timer", "Settings": {"Interval": "=Params.Every"}},
    {"Id": "collect", "Type": "CollectFiles", "Settings": {
      "RemoteHost": "127.0.0.1", "Port": "=Params.Port", "UserName": "=Params.User", "Password": "=Secrets[Params.Shop + 'Password']",
      "TimeoutSeconds": "=Params.Timeout", "RemotePath": "=Params.Path", "FileNamePattern": "*.csv",
      "LocalFileGroup": "='/in/' + Params.Shop"}},
    {"Id": "read", "Type": "ReadFile"},
    {"Id": "csv", "Type": "CsvDecoder"},
    {"Id": "write", "Type": "WriteRecords", "Settings": {"Path": "='/out/' + Params.Shop + '/%%BASENAME%%.jsonl'"}}],
  "Wires": [{"From": "timer", "To": "collect"}, {"From": "collect", "To": "read"}, {"From": "read", "To": "csv"}, {"From": "csv", "To": "write"}]
}`

// TestManyPartners serves 150 instances of one flow, of which four have trouble: "silent" has a host that
// never answers, "bad" sends a broken file, "late" sends nothing in time, and "rotated" changes its password.
func TestManyPartners(t *testing.T) {
	realbinary.Path(t) // build it before the deadline is set
	p := newPartners(t)
	for _, shop := range append(p.healthy, "bad", "rotated", "silent") {
		p.send(shop, "1")
	}
	must(t, p.server.Put("bad/2.csv", []byte("shop,file\nbad,\"cut off"), longAgo))

	serving := p.serve()
	p.awaitOutputs(append(p.healthy, "bad", "rotated"), "1")
	p.awaitNotices("silent run-failed opened", "bad file-failed opened")

	serving.Signal(syscall.SIGTERM)
	log := serving.Expect(0).Output()
	passwords := []string{p.server.Location.Password, p.ownServer.Location.Password}
	must(t, p.ownServer.ChangePassword())
	for _, shop := range append(p.healthy, "rotated") {
		p.send(shop, "2")
	}
	serving = p.serve()
	p.awaitNotices("rotated run-failed opened")
	realbinary.Shell{Dir: p.Dir, Stdin: p.ownServer.Location.Password}.Run(t, 0, "secrets", "set", "rotatedPassword")
	p.awaitNotices("rotated run-failed closed")
	p.send("bad", "2")
	p.awaitNotices("bad file-failed closed")
	p.awaitOutputs(append(p.healthy, "bad", "rotated"), "2")

	// Any other partner that is not on time shows as a notice too many.
	p.awaitNotices("silent deadline-missed opened", "late deadline-missed opened")
	p.send("late", "1")
	p.instances["silent"]["Port"], p.instances["silent"]["Timeout"] = p.server.Location.Port, 30
	p.writeFlow()
	p.awaitNotices("late deadline-missed closed", "silent run-failed closed", "silent deadline-missed closed")
	p.awaitOutputs([]string{"late", "silent"}, "1")

	serving.Signal(syscall.SIGTERM) // which sends any notice that is still due
	log += serving.Expect(0).Output()
	if got := p.notices(); !slices.Equal(got, slices.Sorted(slices.Values(p.awaited))) {
		t.Errorf("the notices were %q, want only %q", got, p.awaited)
	}
	if outputs, _ := filepath.Glob(filepath.Join(p.Dir, "data/out/*/*")); len(outputs) != p.delivered {
		t.Errorf("there are %d outputs, want one for each of %d files", len(outputs), p.delivered)
	}
	told := strings.Join(p.texts, "\n")
	t.Logf("the notices:\n%s", told)
	for _, password := range append(passwords, p.ownServer.Location.Password) {
		if strings.Contains(log+told, password) {
			t.Error("a password shows in the log or in a notice")
		}
	}
}

// longAgo dates a file that is too old to be watched for growth.
var longAgo = time.Now().Add(-48 * time.Hour)

// partners is a folder with the flow shops.json, its partners' servers, and the webhook of whoever is on call.
type partners struct {
	*testing.T
	realbinary.Shell
	*onCall
	server, ownServer *realserver.Server // the second is that of "rotated"
	instances         map[string]settings
	healthy           []string
	due               time.Time
	delivered         int
	awaited           []string
}

func newPartners(t *testing.T) *partners {
	p := &partners{T: t, Shell: realbinary.Shell{Dir: t.TempDir()}, onCall: newOnCall(t), instances: map[string]settings{},
		server: start(t, realserver.OpenSSH), ownServer: start(t, realserver.OpenSSH)}
	troubled := []string{"silent", "bad", "late", "rotated"}
	for i := range 150 - len(troubled) {
		p.healthy = append(p.healthy, fmt.Sprintf("shop%03d", i))
	}
	p.healthy = slices.Clip(p.healthy)
	for _, shop := range append(troubled, p.healthy...) {
		at := p.serverOf(shop)
		must(t, at.Put(shop+"/.keep", nil, longAgo))
		p.instances[shop] = settings{"Shop": shop, "Port": at.Location.Port, "User": at.Location.UserName, "Path": filepath.Join(at.Dir, shop)}
		if slices.Contains(troubled, shop) { // so that each trouble is met many times
			p.instances[shop]["Every"] = "2s"
		}
		p.Env = append(p.Env, "FLOWRUN_SECRET_"+shop+"Password="+at.Location.Password)
	}
	silent, err := net.Listen("tcp", "127.0.0.1:0") // the system completes each connection, and nothing answers
	must(t, err)
	t.Cleanup(func() { silent.Close() })
	p.instances["silent"]["Port"], p.instances["silent"]["Timeout"] = silent.Addr().(*net.TCPAddr).Port, 2

	must(t, os.Mkdir(filepath.Join(p.Dir, "flows"), 0o777))
	p.put("flowrun.conf", p.sharedFile)
	p.due = time.Now().UTC().Add(45 * time.Second)
	p.writeFlow()
	return p
}

func (p *partners) serverOf(shop string) *realserver.Server {
	if shop == "rotated" {
		return p.ownServer
	}
	return p.server
}

func (p *partners) writeFlow() {
	instances, err := json.Marshal(p.instances)
	must(p.T, err)
	p.put("shops.json", fmt.Sprintf(partnersFlow, instances, p.due.Add(-time.Hour).Format(time.TimeOnly), p.due.Format(time.TimeOnly)))
}

func (p *partners) put(name, content string) {
	draft := filepath.Join(p.Dir, "draft")
	must(p.T, os.WriteFile(draft, []byte(content), 0o600))
	must(p.T, os.Rename(draft, filepath.Join(p.Dir, "flows", name)))
}

func (p *partners) serve() *realbinary.Process {
	serving := p.Start(p.T, "serve", "--listen", "0", "--log-level", "warn")
	serving.Await("Serving")
	p.Cleanup(func() {
		if log := serving.Await(""); p.Failed() {
			p.Logf("the end of the log:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return serving
}

// send has a file appear whole in a partner's folder.
func (p *partners) send(shop, file string) {
	at := p.serverOf(shop)
	must(p.T, at.Put("draft", fmt.Appendf(nil, "shop,file\n%s,%s\n", shop, file), longAgo))
	must(p.T, os.Rename(filepath.Join(at.Dir, "draft"), filepath.Join(at.Dir, shop, file+".csv")))
}

func (p *partners) until(what string, holds func() bool) {
	p.Helper()
	for start := time.Now(); !holds(); time.Sleep(50 * time.Millisecond) {
		if time.Since(start) > 90*time.Second {
			p.Fatalf("waited in vain for %s; the notices so far are %q", what, p.notices())
		}
	}
}

func (p *partners) awaitOutputs(shops []string, file string) {
	p.Helper()
	for _, shop := range shops {
		p.until(fmt.Sprintf("the file %s of %s", file, shop), func() bool {
			content, _ := os.ReadFile(filepath.Join(p.Dir, "data/out", shop, file+".jsonl"))
			return string(content) == fmt.Sprintf(`{"shop":%q,"file":%q}`+"\n", shop, file)
		})
	}
	p.delivered += len(shops)
	p.Logf("%d partners have delivered file %s, with %s to the deadline", len(shops), file, time.Until(p.due).Round(time.Second))
}

func (p *partners) awaitNotices(notices ...string) {
	p.Helper()
	p.awaited = append(p.awaited, notices...)
	for _, notice := range notices {
		p.until("the notice "+notice, func() bool { return slices.Contains(p.notices(), notice) })
	}
}
