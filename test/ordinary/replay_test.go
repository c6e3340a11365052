package ordinary

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"
)

func named(text string) host.ReplayRequest { return host.ReplayRequest{File: text} }

func confirmed(text string) host.ReplayRequest {
	return host.ReplayRequest{File: text, Confirmed: true}
}

// nameRows has the decoder add the column _file.
func (f *feed) nameRows() {
	f.Nodes[slices.IndexFunc(f.Nodes, func(n FlowNode) bool { return n.Type == "CsvDecoder" })].Settings = Settings{"AddFileName": true}
}

func TestReplayLeavesTheSourceAlone(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(Settings{"LocalNameTemplate": "local-%FILENAME%", "RecurseSubDirs": true}, nil)
	f.nameRows()
	f.Chain("collect.Files", Node("FileAction", Settings{"Action": "Copy", "Destination": Settings{"TransferProtocol": "Local", "RemotePath": filepath.Join(f.Options.DataDir, "copies")}}))
	f.Chain("writetable.Continue", f.List(Settings{"DeduplicateFiles": false}), Node("Log", Settings{"Message": "listed again"}))
	f.put("north/a.csv", "id\n1\n2\n")
	f.expectIDs("1 2")
	logged := f.Log()

	f.Nodes[1].Settings["RemotePath"] = filepath.Join(f.In, "gone")
	replay := f.Replay(named("a.csv"), host.ReplayDone, "replaces the file's 2 rows")
	f.checkIDs("1 2")
	f.Expect("copies", map[string]string{"north/a.csv": "id\n1\n2\n"})
	if run, result := replay.Runs[0], replay.Files[0].Result; run.Trigger != "replay" || run.Rows != 2 || result.Replays != replay.Files[0].First.Ref() || f.Log() != logged {
		t.Errorf("the replay is recorded as %+v and %+v, and logged\n%s", run, result, f.Log()[len(logged):])
	}
	delete(f.Nodes[1].Settings, "RemotePath")
	f.expectIDs("1 2")
}

func TestReplayOfAFileThatHasGrown(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(nil, nil)
	f.nameRows()
	f.put("log.csv", "id\n1\n")
	first := f.expectIDs("1")
	f.put("log.csv", "id\n1\n2\n")
	f.expectIDs("1 2")
	f.Replay(host.ReplayRequest{Run: first.ID}, host.ReplayDone, "replaces the file's 2 rows")
	f.checkIDs("1 2")
	f.put("log.csv", "id\n1\n2\n3\n")
	f.expectIDs("1 2 3")
	f.Replay(named("log.csv"), host.ReplayDone, "replaces the file's 3 rows")
	f.checkIDs("1 2 3")
}

func TestReplayTellsNamesakesInOtherFolders(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(Settings{"RecurseSubDirs": true}, Settings{"BatchScope": "collect"})
	f.nameRows()
	f.put("b.csv", "id\n1\n")
	f.put("north/a.csv", "id\n2\n")
	f.put("south/a.csv", "id\n3\n")
	f.expectIDs("1 2 3")
	f.Replay(named("north/a.csv"), host.ReplayUnconfirmed, "another file named a.csv")
	f.Replay(named("b.csv"), host.ReplayDone, "replaces the file's 1 row")
	f.checkIDs("2 3 1")
}

func TestReplayIntoAReplaceTable(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(removals["Delete"], Settings{"Mode": "Replace"})
	f.put("mon-1.csv", "id\n1\n")
	f.put("mon-2.csv", "id\n2\n")
	f.expectIDs("1 2")
	f.put("tue-1.csv", "id\n3\n")
	f.put("tue-2.csv", "id\n4\n")
	f.expectIDs("3 4")
	f.Replay(named("mon-1"), host.ReplayUnconfirmed, "newer file, tue-2.csv")
	f.Replay(confirmed("mon-1"), host.ReplayDone)
	f.checkIDs("1 2")
	f.Replay(host.ReplayRequest{Since: time.Now().Add(-time.Hour)}, host.ReplayDone)
	f.checkIDs("3 4")

	f.must(os.Remove(f.receipts()[3].OriginalIn(f.Options.DataDir)))
	f.Replay(confirmed("tue-1"), host.ReplayImpossible, "no original is kept any more")
	f.checkIDs("3 4")
}

func TestReplayIntoAnUpsertTable(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(nil, Settings{"Mode": "Upsert", "KeyColumns": []string{"key"}})
	f.put("a.csv", "key,id\nk,old\n")
	f.put("b.csv", "key,id\nk,new\n")
	f.expectIDs("new")
	f.Replay(named("a.csv"), host.ReplayUnconfirmed, "newer file, b.csv")
	f.Replay(named(".csv"), host.ReplayDone)
	f.checkIDs("new")
}

func TestReplayBehindABookmark(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.Chain("timer", f.Collect(nil), Node("ReadFile", nil), Node("CsvDecoder", Settings{"AddFileName": true}),
		Node("Bookmark", Settings{"Field": "id"}), Node("WriteTable", Settings{"Table": "t"}))
	f.put("a.csv", "id\n1\n2\n")
	f.put("b.csv", "id\n3\n")
	f.expectIDs("1 2 3")
	f.Replay(named("a.csv"), host.ReplayUnconfirmed, "passes every row")
	f.Replay(confirmed("a.csv"), host.ReplayDone)
	f.put("c.csv", "id\n2\n3\n4\n")
	f.expectIDs("3 1 2 4")
}

func TestReplayIntoFiles(t *testing.T) {
	for ifExists, want := range map[string]int{"KeepBoth": 2, "Skip": 2, "Replace": 1, "ReplaceIfNewer": 1} {
		t.Run(ifExists, func(t *testing.T) {
			t.Parallel()
			f := newFeed(t, "Local")
			f.Chain("timer", f.Collect(removals["Delete"]), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%", "IfExists": ifExists}))
			f.put("a.csv", "monday")
			monday := f.MustRun()
			f.must(os.WriteFile(filepath.Join(f.Options.DataDir, "out", "a.csv"), []byte("wrong"), 0o666))
			written := f.Replay(named("a.csv"), host.ReplayDone).Files[0].Result.Outputs[0]
			if out := f.Files("out"); len(out) != want || out[filepath.Base(written)] != "monday" {
				t.Errorf("the replay wrote %s, and the folder has %q", written, out)
			}
			f.put("a.csv", "tuesday")
			f.MustRun()
			if want == 1 {
				f.Replay(host.ReplayRequest{Run: monday.ID}, host.ReplayUnconfirmed, "may overwrite")
				f.Replay(named("a.csv"), host.ReplayDone)
				f.Expect("out", map[string]string{"a.csv": "tuesday"})
			}
		})
	}
}

func TestReplayMakesARunsOneFileWhole(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.Chain("timer", f.Collect(removals["Delete"]), Node("ReadFile", nil), Node("CsvDecoder", nil),
		Node("WriteRecords", Settings{"Path": "/out/all.jsonl", "IfExists": "Replace", "BatchScope": "collect"}))
	f.put("a.csv", "id\n1\n")
	f.put("b.csv", "id\n2\n")
	f.MustRun()
	whole := f.Files("out")
	f.must(os.RemoveAll(filepath.Join(f.Options.DataDir, "out")))
	f.Replay(named("b.csv"), host.ReplayDone)
	f.Expect("out", whole)
}

func TestReplayFromAUrlToAService(t *testing.T) {
	t.Parallel()
	var mu sync.Mutex
	var keys []string
	downloads := 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if r.Method == http.MethodGet {
			downloads++
			_, _ = io.WriteString(w, "id\n1\n")
		} else {
			keys = append(keys, r.Header.Get("Idempotency-Key"))
		}
	}))
	defer server.Close()
	f := newFeed(t, "Local")
	f.Chain("timer", Node("FileFromUrl", Settings{"Url": server.URL + "/rates.csv", "LocalFileGroup": "/in"}), Node("ReadFile", nil),
		Node("WriteFile", Settings{"Path": "/out/%RELDIR%/%FILENAME%", "IfExists": "Replace"}))
	f.Chain("readfile", Node("SendHttp", Settings{"Url": server.URL}))
	f.MustRun()
	f.Replay(named("rates.csv"), host.ReplayUnconfirmed, "gets it twice")
	f.Replay(confirmed("rates.csv"), host.ReplayDone)
	f.Expect("out", map[string]string{"rates.csv": "id\n1\n"})
	mu.Lock()
	defer mu.Unlock()
	if downloads != 1 || len(keys) != 2 || keys[0] == keys[1] {
		t.Errorf("%d downloads, and requests with the keys %q", downloads, keys)
	}
}

func TestReplayNeedsTheTrueOriginal(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(nil, nil)
	f.put("a.csv", "id\n1\n")
	f.expectIDs("1")
	f.must(os.WriteFile(filepath.Join(f.Options.DataDir, "inbound", "a.csv"), []byte("id\n7\n"), 0o666))
	f.Replay(confirmed("a.csv"), host.ReplayImpossible, "a program has changed")

	f = newFeed(t, "Local")
	f.loadFrom(f.List(nil), nil)
	f.put("a.csv", "id\n1\n")
	f.expectIDs("1")
	f.Replay(confirmed("a.csv"), host.ReplayImpossible, "flowrun state forget")
}

func (f *feed) setAside(request state.AsideRequest) (files []state.Receipt) {
	f.t.Helper()
	f.withState(func(s *state.Store) (err error) {
		files, err = s.SetAside(f.Options.DataDir, request)
		return err
	})
	return files
}
