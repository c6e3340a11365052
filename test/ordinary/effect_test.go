package ordinary

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestFilesMustNotBeUsedUpWithoutEffect(t *testing.T) {
	for _, source := range []Settings{removals["Delete"], removals["Rename"], {"DeduplicateFiles": true}} {
		for disabled := 2; disabled <= 4; disabled++ {
			f := newFeed(t, "Local")
			f.load(source, nil)
			f.Nodes[disabled].Disabled = true
			f.expectInvalid("what leaves " + f.Nodes[disabled-1].ID + " leads nowhere")
		}
	}
	f := newFeed(t, "Local")
	f.load(nil, nil)
	f.Chain("csvdecoder", Node("Filter", Settings{"Condition": "true"}))
	f.expectInvalid("what leaves filter leads nowhere")

	f = newFeed(t, "Local")
	f.Chain("timer", f.Collect(Settings{"KeepLocalDays": 3}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "inbound/%BASENAME%%EXT%"}))
	f.expectInvalid("the clean-up could remove it")
}

// originals returns the content of the originals, in order.
func (f *feed) originals() []string {
	var contents []string
	for name, content := range f.Files(".flowrun") {
		if strings.Contains(name, "/originals/") {
			contents = append(contents, content)
		}
	}
	slices.Sort(contents)
	return contents
}

func (f *feed) ageOriginals(days int) {
	folders, _ := filepath.Glob(filepath.Join(f.Options.DataDir, ".flowrun/flows/*/originals/*/*"))
	for _, folder := range folders {
		f.must(os.Chtimes(folder, time.Now(), time.Now().AddDate(0, 0, -days)))
	}
}

func TestOriginalsOutlastTheirNames(t *testing.T) {
	for _, hasOutput := range []bool{true, false} {
		f := newFeed(t, "SFTP")
		if hasOutput {
			f.load(removals["Delete"], nil)
		} else {
			f.Chain("timer", f.Collect(with(removals["Delete"], Settings{"Connection": "partner"})))
		}
		days := []string{"id\n1\n", "id\n2\n"}
		for _, content := range days {
			f.put("a.csv", content)
			f.MustRun()
		}
		for _, age := range []int{34, 36} {
			f.ageOriginals(age)
			f.MustRun()
			if age > 35 && hasOutput {
				days = nil
			}
			if got := f.originals(); !slices.Equal(got, days) {
				t.Errorf("with an output: %v; after %d days, the originals are %q", hasOutput, age, got)
			}
		}
		f.Nodes[1].Settings["KeepLocalDays"] = 0
		f.put("a.csv", "id\n3\n")
		f.MustRun()
		if got := f.originals(); len(got) > 0 {
			t.Errorf("KeepLocalDays 0 leaves %q", got)
		}
	}
}

func TestADownloadKeepsTheStrangerWhoseNameItTakes(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(nil, nil)
	f.must(os.MkdirAll(filepath.Join(f.Options.DataDir, "inbound"), 0o777))
	f.must(os.WriteFile(filepath.Join(f.Options.DataDir, "inbound/a.csv"), []byte("by someone else"), 0o666))
	f.put("a.csv", "id\n1\n")
	f.expectIDs("1")
	f.ageOriginals(400)
	f.expectIDs("1")
	if got := f.originals(); !slices.Equal(got, []string{"by someone else"}) {
		t.Errorf("the originals are %q", got)
	}
}

func TestAFlowNeverReadsAnotherFlowsDownload(t *testing.T) {
	f := newFeed(t, "Local")
	type swap struct{}
	f.Options.Registry = f.Options.Registry.With(engine.Processor("Swap", "", func(_ *swap, _ *engine.Call, file *pins.FileInfo) error {
		other := file.FilePath + ".other"
		f.must(os.WriteFile(other, []byte("id\n2\n"), 0o666))
		f.must(os.Chtimes(other, file.ModifiedDateTime, file.ModifiedDateTime))
		return os.Rename(other, file.FilePath)
	}))
	f.Chain("timer", f.Collect(nil), Node("Swap", nil))
	f.Chain("collect", Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteTable", Settings{"Table": "t"}))
	f.put("a.csv", "id\n1\n")
	f.expectIDs("1")
}

func TestOnlyOneFlowRemovesAFile(t *testing.T) {
	f, dir := newFeed(t, "SFTP"), t.TempDir()
	f.load(nil, nil)
	run := func(name string, source Settings, refusal string) {
		t.Helper()
		f.edit(source)
		path, content := filepath.Join(dir, name+".json"), strings.Replace(string(f.JSON()), `"Name": "test"`, `"Name": "`+name+`"`, 1)
		if old, _ := os.ReadFile(path); string(old) != content {
			f.must(os.WriteFile(path, []byte(content), 0o666))
		}
		flow, problems := runner.LoadFile(path, f.Options)
		if flow == nil {
			t.Fatal(problems)
		}
		f.must(flow.Open())
		defer flow.Close()
		if got := flow.RunOnce(t.Context())[0].Error; !strings.Contains(got, refusal) || (got == "") != (refusal == "") {
			t.Fatalf("%s: got the error %q, want %q", name, got, refusal)
		}
	}
	only := func(pattern string) Settings { return with(removals["Delete"], Settings{"FileNamePattern": pattern}) }
	run("first", only("*.csv"), "")
	run("second", removals["Rename"], `the flow "first" also removes`)
	run("second", only("orders*"), "")
	f.put("orders.csv", "id\n1\n")
	run("second", only("orders*"), "orders.csv")
	run("reader", nil, "")
	run("first", only("*.csv"), "")
	f.must(os.Remove(filepath.Join(dir, "first.json")))
	run("second", only("*"), "")
}

func TestALinkIsNotFollowedOutOfALocalFolder(t *testing.T) {
	f, elsewhere := newFeed(t, "Local"), t.TempDir()
	f.load(Settings{"RecurseSubDirs": true, "SettleSeconds": 0}, nil)
	f.must(os.WriteFile(filepath.Join(elsewhere, "secret.csv"), []byte("id\n1\n"), 0o666))
	f.must(os.Symlink(filepath.Join(elsewhere, "secret.csv"), filepath.Join(f.In, "file.csv")))
	f.must(os.Symlink(elsewhere, filepath.Join(f.In, "folder")))
	f.expectIDs("")
	f.expectLog("FollowLinks")
	f.Nodes[1].Settings["FollowLinks"] = true
	f.expectIDs("1 1")
}

// refusing is a Local driver that refuses to remove source files, or to publish outputs, while that is set.
type refusing struct {
	store.Driver
	what *atomic.Value
}

func (d refusing) Remove(ctx context.Context, path string) error {
	if d.what.Load() == "remove" && strings.HasSuffix(path, "a.csv") {
		return fs.ErrPermission
	}
	return d.Driver.Remove(ctx, path)
}

func (d refusing) Rename(ctx context.Context, from, to string, replace bool) error {
	if d.what.Load() == "publish" && strings.Contains(to, "/out/") {
		return fs.ErrPermission
	}
	return d.Driver.Rename(ctx, from, to, replace)
}

func (f *feed) refuse(what string) *atomic.Value {
	refused := &atomic.Value{}
	refused.Store(what)
	f.Options.Registry.Drivers[store.Local] = func(l store.Location, env store.Env) (store.Driver, error) {
		driver, err := local.New(l, env)
		return refusing{driver, refused}, err
	}
	return refused
}

func (f *feed) abandon() {
	f.withState(func(s *state.Store) error {
		steps, err := batch.PendingSteps(s)
		f.must(err)
		_, err = batch.Abandon(s, steps[0].Commit)
		return err
	})
}

func TestGivingUpADeleteDoesNotLoadTheFileAgain(t *testing.T) {
	for _, source := range []Settings{nil, {"DeduplicateFiles": false}} {
		f := newFeed(t, "Local")
		f.refuse("remove")
		f.load(with(source, removals["Delete"]), nil)
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1")
		f.abandon()
		f.expectIDs("1")
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1")
		if got := f.receipts(); len(got) != 1 || got[0].Removal != state.RemovalGivenUp {
			t.Errorf("the receipts are %+v", got)
		}
	}
}

func TestAFileThatChangesUnderAPendingDeleteIsNotLoadedTwice(t *testing.T) {
	for content, want := range map[string]string{"id\n1\n": "1", "id\n1\n2\n": "1 2", "id\n3\n": "1 3"} {
		f := newFeed(t, "Local")
		refused := f.refuse("remove")
		f.load(removals["Delete"], nil)
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1")
		refused.Store("")
		f.put("a.csv", content)
		f.expectIDs(want)
		f.Expect(f.In, nil)
	}
}

func TestARefusedStepBacksOff(t *testing.T) {
	f := newFeed(t, "")
	var downloads atomic.Int64
	f.serveSFTP(sftptest.Config{OnRequest: func(request string) {
		if request == "open" {
			downloads.Add(1)
		}
	}})
	f.load(Settings{"RemotePostProc": "Rename", "RenameIfExists": "Fail"}, nil)
	f.put("a.csv", "id\n1\n")
	f.put("a.csv.processed", "in the way")
	for range 8 {
		f.expectIDs("1")
	}
	if downloads.Load() != 3 {
		t.Errorf("eight runs downloaded the file %d times", downloads.Load())
	}
	f.must(os.Remove(filepath.Join(f.In, "a.csv.processed")))
	f.withState(func(s *state.Store) error {
		_, err := batch.RetryNow(s)
		return err
	})
	f.expectIDs("1")
	f.Expect(f.In, map[string]string{"a.csv.processed": "id\n1\n"})
}

func TestTheHistoryTellsWhatWasDelivered(t *testing.T) {
	f := newFeed(t, "Local")
	f.Chain("timer", f.Collect(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", Settings{"Path": "/out/all.jsonl"}))
	f.Chain("csvdecoder.Rejected", Node("Log", nil))
	refused := f.refuse("publish")
	expect := func(i int, list func(state.Receipt) []string, want string) {
		t.Helper()
		r := f.receipts()[i]
		if !slices.Equal(list(r), []string{want}) || len(r.Outputs)+len(r.Pending)+len(r.GivenUp) != 1 {
			t.Errorf("want %s; the receipt is %+v", want, r)
		}
	}
	f.put("1.csv", "id,n\n1,1\n2,2,2\n3,3\n")
	if run := f.MustFail("publish"); run.Rejected != 1 || f.receipts()[0].Rejected != 1 {
		t.Errorf("the run is %+v", run)
	}
	expect(0, func(r state.Receipt) []string { return r.Pending }, "/out/all.jsonl")
	f.abandon()
	expect(0, func(r state.Receipt) []string { return r.GivenUp }, "/out/all.jsonl")

	f.put("2.csv", "id\n2\n")
	f.MustFail("publish")
	refused.Store("")
	f.must(os.WriteFile(filepath.Join(f.Options.DataDir, "out/all.jsonl"), nil, 0o666))
	f.MustRun()
	expect(1, func(r state.Receipt) []string { return r.Outputs }, "/out/"+slices.Max(slices.Collect(maps.Keys(f.Files("out")))))
}

func TestARunUnderWayShowsWhatItHasCommitted(t *testing.T) {
	f := newFeed(t, "Local")
	type look struct{}
	var seen state.Run
	f.Options.Registry = f.Options.Registry.With(engine.Processor("Look", "", func(*look, *engine.Call, pins.Value) error {
		f.withState(func(s *state.Store) error {
			runs, err := s.Runs(1)
			seen = runs[0]
			return err
		})
		return nil
	}))
	f.load(nil, nil)
	f.Chain("collect.Continue", Node("Look", nil))
	f.put("a.csv", "id\n1\n2\n")
	f.MustRun()
	if seen.Status != state.Running || seen.Files != 1 || seen.Rows != 2 {
		t.Errorf("the run showed as %+v", seen)
	}
}
