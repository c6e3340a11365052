package ordinary

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
	"github.com/flowrun/flowrun/test/tablesuite"
)

// feed is a partner's folder, and a flow that loads its files into the table t.
type feed struct {
	*Rig
	t    *testing.T
	puts int
}

func newFeed(t *testing.T, protocol string) *feed {
	f := &feed{Rig: New(t, nodes.Builtin()), t: t}
	switch protocol {
	case "Local":
		f.Connections["partner"] = Settings{"TransferProtocol": "Local", "RemotePath": f.In}
	case "SFTP":
		f.serveSFTP(sftptest.Config{})
	case "FTP":
		server, err := ftptest.Start(ftptest.Config{Dir: f.In})
		f.must(err)
		t.Cleanup(func() { server.Close() })
		f.Connections["partner"] = Connection(server.Location())
	}
	return f
}

func (f *feed) serveSFTP(config sftptest.Config) *feed {
	config.Dir = f.In
	server, err := sftptest.Start(config)
	f.must(err)
	f.t.Cleanup(func() { server.Close() })
	f.Connections["partner"] = Connection(server.Location())
	return f
}

func onEachProtocol(t *testing.T, test func(*feed)) {
	for _, protocol := range []string{"Local", "SFTP", "FTP"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			test(newFeed(t, protocol))
		})
	}
}

// removals are the ways in which a source takes a file away.
var removals = map[string]Settings{
	"Delete": {"RemotePostProc": "Delete"},
	"Rename": {"RemotePostProc": "Rename"},
	"Move":   {"RemotePostProc": "Move", "ArchiveFolder": "done", "RecurseSubDirs": true},
}

func with(a, b Settings) Settings {
	all := Settings{}
	maps.Copy(all, a)
	maps.Copy(all, b)
	return all
}

func (f *feed) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

// load wires a CollectFiles to the table, by way of any nodes that come before the decoder.
func (f *feed) load(source, table Settings, between ...FlowNode) {
	f.loadFrom(f.Collect(with(Settings{"Connection": "partner"}, source)), table, between...)
}

func (f *feed) loadFrom(source FlowNode, table Settings, between ...FlowNode) {
	f.Chain("timer", slices.Concat([]FlowNode{source, Node("ReadFile", nil)}, between,
		[]FlowNode{Node("CsvDecoder", nil), Node("WriteTable", with(Settings{"Table": "t"}, table))})...)
}

// edit replaces the source's settings.
func (f *feed) edit(source Settings) {
	f.Nodes[1].Settings = f.Collect(with(Settings{"Connection": "partner"}, source)).Settings
}

// put writes a file that is old, and a minute younger than the one before.
func (f *feed) put(name, content string) {
	f.puts++
	f.putAged(name, content, 7*24*time.Hour-time.Duration(f.puts)*time.Minute)
}

func (f *feed) putAged(name, content string, age time.Duration) {
	f.Put(name, content)
	f.must(os.Chtimes(filepath.Join(f.In, name), time.Now().Add(-age), time.Now().Add(-age)))
}

// expectIDs runs the flow, and checks the table's column id.
func (f *feed) expectIDs(want string) state.Run {
	f.t.Helper()
	run := f.MustRun()
	f.checkIDs(want)
	return run
}

func (f *feed) checkIDs(want string) {
	f.t.Helper()
	rows, _ := tablesuite.SQLite(f.Options.DataDir, "flowrun.db").Query("select id from t order by rowid") // there may be no table
	if got := strings.Join(strings.Fields(rows), " "); got != want {
		f.t.Fatalf("the table has %q, want %q\n%s", got, want, f.Log())
	}
}

func (f *feed) withState(work func(*state.Store) error) {
	f.t.Helper()
	stored, err := state.Visit(f.Options.DataDir, "test")
	f.must(err)
	f.must(errors.Join(work(stored), stored.Close()))
}

func (f *feed) forget(name string) {
	f.withState(func(s *state.Store) error {
		_, err := s.Forget(func(r state.Receipt) bool { return r.Name() == name })
		return err
	})
}

func (f *feed) receipts() (all []state.Receipt) {
	f.withState(func(s *state.Store) error {
		return s.Receipts("", func(r state.Receipt) bool {
			all = append(all, r)
			return true
		})
	})
	return all
}

func (f *feed) expectLog(words string) {
	f.t.Helper()
	if !strings.Contains(f.Log(), words) {
		f.t.Errorf("the log lacks %q:\n%s", words, f.Log())
	}
}

func (f *feed) expectInvalid(words string) {
	f.t.Helper()
	if flow, problems := f.Load(); flow != nil || !strings.Contains(problems.Error(), words) {
		f.t.Errorf("want a refusal with %q, got %v", words, problems)
	}
}
