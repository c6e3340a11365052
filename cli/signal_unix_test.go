//go:build unix

package cli_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/realbinary"
)

// stuck starts a flow over three files, and returns once it is stuck on the first.
func stuck(t *testing.T) (s *site, p *realbinary.Process, release func()) {
	reading, gate := make(chan struct{}), make(chan struct{})
	reached, release := sync.OnceFunc(func() { close(reading) }), sync.OnceFunc(func() { close(gate) })
	s = newSite(t, sftptest.Config{OnRequest: func(name string) {
		if name == "read" {
			reached()
			<-gate
		}
	}})
	t.Cleanup(release)
	// ListFiles fetches nothing ahead, so the first read happens inside the file's unit.
	flow := strings.NewReplacer("CollectFiles", "ListFiles", `"LocalFileGroup":"/in/feed",`, "").Replace(contents(t, s.Dir)["feed.json"])
	s.write("feed.json", flow)
	s.upload("a.csv", "b.csv", "c.csv")
	p = s.start("run feed.json")
	p.Await("saw a.csv")
	<-reading
	return s, p, release
}

func TestFirstSignalCommitsTheFileInHand(t *testing.T) {
	s, p, release := stuck(t)
	s.run(0, "runs", "running")
	s.refused(1, "state abandon feed 1", "in a run")
	p.Signal(syscall.SIGTERM)
	p.Await("stopping")
	release()
	has(t, p.Expect(0).Stdout, "feed: stopped", "1 file")
	s.holds(s.path("data/out/feed"), "a.jsonl")
	s.run(0, "run feed.json --once", "2 files", "1 duplicate")
}

func TestSecondSignalRollsBack(t *testing.T) {
	s, p, release := stuck(t)
	p.Signal(syscall.SIGINT)
	p.Await("stopping")
	p.Signal(syscall.SIGINT)
	has(t, p.Expect(1).Stderr, "rolled back")
	s.holds(s.path("data/out"))
	release()
	s.run(0, "run feed.json --once", "3 files")
}

// rollingBack starts a batch that stages many outputs on the server and then meets a bad file. It returns
// once the rollback waits for the server, which stays silent until release is called.
func rollingBack(t *testing.T) (s *site, p *realbinary.Process, release func()) {
	removing, gate := make(chan struct{}), make(chan struct{})
	reached, release := sync.OnceFunc(func() { close(removing) }), sync.OnceFunc(func() { close(gate) })
	var written atomic.Bool
	s = newSite(t, sftptest.Config{OpenSSH: true, OnRequest: func(name string) {
		if name == "write" {
			written.Store(true)
		} else if name == "remove" && written.Load() {
			reached()
			<-gate
		}
	}})
	t.Cleanup(release)
	must(t, os.Mkdir(s.path("in"), 0o777))
	for i := range 100 {
		s.write(fmt.Sprintf("in/%03d.csv", i), "id,item\n1,bolt\n")
	}
	s.write("in/last.csv", "id,item\n1,\"bolt\n")
	s.write("feed.json", fmt.Sprintf(`{
	"Connections": {"to": {"RemotePath": "sftp://127.0.0.1:%d/", "UserName": "=Secrets.User", "Password": "=Secrets.Password", "TimeoutSeconds": 3600}},
	"Nodes": [
		{"Id": "timer", "Type": "Timer", "Settings": {"Interval": "1h"}},
		{"Id": "list", "Type": "ListFiles", "Settings": {"TransferProtocol": "Local", "RemotePath": "in", "SettleSeconds": 0}},
		{"Id": "read", "Type": "ReadFile"},
		{"Id": "csv", "Type": "CsvDecoder"},
		{"Id": "rows", "Type": "WriteRecords", "Settings": {"Path": "/rows.jsonl", "BatchScope": "list"}},
		{"Id": "again", "Type": "ReadFile"},
		{"Id": "send", "Type": "WriteFile", "Settings": {"Connection": "to", "Path": "/%%FILENAME%%", "BatchScope": "list"}}],
	"Wires": [{"From": "timer", "To": "list"}, {"From": "list", "To": "read"}, {"From": "read", "To": "csv"}, {"From": "csv", "To": "rows"},
		{"From": "list", "To": "again"}, {"From": "again", "To": "send"}]}`,
		s.server.Location().Port))
	p = s.start("run feed.json --once")
	select {
	case <-removing:
	case <-time.After(time.Minute):
		t.Fatalf("no rollback began:\n%s", p.Wait().Output())
	}
	p.Signal(syscall.SIGTERM)
	p.Await("stopping")
	return s, p, release
}

func TestOneSignalEndsARollbackAgainstADeadServer(t *testing.T) {
	s, p, release := rollingBack(t)
	var closing sync.WaitGroup
	closing.Go(func() { s.server.Close() }) // it hangs up, and then waits for the request
	defer closing.Wait()
	defer release()
	has(t, p.Expect(1).Output(), "last.csv")
}

func TestSecondSignalEndsARollbackAgainstASilentServer(t *testing.T) {
	s, p, release := rollingBack(t)
	p.Signal(syscall.SIGTERM)
	has(t, p.Expect(1).Stderr, "rolled back")
	release()
	must(t, os.Remove(s.path("in/last.csv")))
	s.run(0, "run feed.json --once", "100 files")
	if n := len(contents(t, s.remote)); n != 100 {
		t.Errorf("the server has %d files, so temporary ones are left or outputs are missing", n)
	}
}

func TestBesideARunningFlow(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("other", nil)
	s.upload("a.csv")
	feed, other := s.start("run feed.json --param Every=50ms --log-level debug"), s.start("run other.json")
	feed.Await("0 files")
	other.Await("1 file")

	s.refused(1, "run feed.json --once", "already running in process")
	s.run(0, "runs --file a.csv", "/out/feed/a.jsonl", "/out/other/a.jsonl")
	type overview struct {
		Running bool
		Marks   int
	}
	if got := decode[[]overview](t, s.run(0, "state --json").Stdout); len(got) != 2 || got[0] != (overview{true, 1}) || got[1] != got[0] {
		t.Errorf("the state is %+v", got)
	}
	s.run(0, "run other.json --dry-run", "1 duplicate")
	s.run(0, "state forget other --all", "forgot 1 mark")
	s.upload("b.csv", "c.csv")
	feed.Await("saw c.csv")

	feed.Signal(syscall.SIGTERM)
	other.Signal(syscall.SIGINT)
	if summaries := feed.Expect(0).Stdout; strings.Contains(summaries, "0 files") {
		t.Errorf("an idle run has a summary:\n%s", summaries)
	}
	other.Expect(0)
	s.holds(s.path("data/out"), "feed/a.jsonl", "feed/b.jsonl", "feed/c.jsonl", "other/a.jsonl")
	s.run(0, "state marks other", "No marks")
}

func TestServerNamesAreNoControlSequences(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.upload("a\x1b[2J\u009b31m\u202e\r.csv")
	s.uploadText("b\x1b]0;title\a\nforged.csv", "id\n\"1\n")
	s.run(0, "run feed.json --dry-run", `a\u001b[2J`)
	s.run(1, "run feed.json --once")
	s.run(1, "run feed.json --once --json")
	for _, line := range []string{"runs", "runs feed last", "runs --file csv", "state marks"} {
		s.run(0, line)
		decode[any](t, s.run(0, line+" --json").Stdout)
	}
	if strings.ContainsAny(s.seen, "\x1b\u009b\u202e\r\a") || strings.Contains(s.seen, "\nforged") {
		t.Errorf("a control character came through: %q", s.seen)
	}
}
