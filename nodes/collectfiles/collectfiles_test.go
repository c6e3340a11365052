package collectfiles_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

type files = map[string]string

// feed is a rig whose source files are on a server, with a Probe node that calls onFile.
type feed struct {
	*Rig
	onFile func(*pins.FileInfo) error
}

func newFeed(t *testing.T) *feed {
	f := &feed{onFile: func(*pins.FileInfo) error { return nil }}
	type probe struct{}
	f.Rig = New(t, nodes.Builtin().With(engine.Processor("Probe", "", func(_ *probe, _ *engine.Call, file *pins.FileInfo) error { return f.onFile(file) })))
	return f
}

func (f *feed) serveSFTP(t *testing.T, config sftptest.Config) *feed {
	config.Dir = f.In
	server, err := sftptest.Start(config)
	must(t, err)
	t.Cleanup(func() { server.Close() })
	f.Connections["partner"] = Connection(server.Location())
	return f
}

func (f *feed) collect(settings Settings, behind ...FlowNode) {
	all := Settings{"Connection": "partner"}
	maps.Copy(all, settings)
	f.Chain("timer", append([]FlowNode{f.Collect(all)}, behind...)...)
}

func onEachProtocol(t *testing.T, test func(*testing.T, *feed)) {
	for _, protocol := range []string{"Local", "SFTP", "FTP"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			f := newFeed(t)
			switch protocol {
			case "Local":
				f.Connections["partner"] = Settings{"TransferProtocol": "Local", "RemotePath": f.In}
			case "SFTP":
				f.serveSFTP(t, sftptest.Config{})
			case "FTP":
				server, err := ftptest.Start(ftptest.Config{Dir: f.In})
				must(t, err)
				t.Cleanup(func() { server.Close() })
				f.Connections["partner"] = Connection(server.Location())
			}
			test(t, f)
			f.Expect(".flowrun/flows/test/staging", nil)
		})
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f *feed) expectTaken(t *testing.T, want int64) {
	t.Helper()
	if run := f.MustRun(); run.Files != want {
		t.Fatalf("the run took %d files, want %d\n%s", run.Files, want, f.Log())
	}
}

func TestBadSecondFileOfThree(t *testing.T) {
	one, bad, three := "id\n1\n", "id\n2\n\"never closed\n", "id\n3\n"
	row := func(id int) string { return fmt.Sprintf(`{"id":"%d"}`+"\n", id) }
	perFile, runWide := Settings{"Path": "/out/%BASENAME%.jsonl"}, Settings{"Path": "/out/all.jsonl", "BatchScope": "collect"}
	for name, c := range map[string]struct {
		collect, write Settings
		out, left      files
	}{
		"per file":            {Settings{}, perFile, files{"1.jsonl": row(1)}, files{"2.csv": bad, "3.csv": three}},
		"run-wide":            {Settings{}, runWide, nil, files{"1.csv": one, "2.csv": bad, "3.csv": three}},
		"run-wide, going on":  {Settings{"OnFileError": "Continue"}, runWide, files{"all.jsonl": row(1) + row(3)}, files{"2.csv": bad}},
		"per file, set aside": {Settings{"OnFileError": "Continue", "ErrorFolder": "failed"}, perFile, files{"1.jsonl": row(1), "3.jsonl": row(3)}, files{"failed/2.csv": bad}},
	} {
		t.Run(name, func(t *testing.T) {
			c.collect["RemotePostProc"] = "Delete"
			onEachProtocol(t, func(t *testing.T, f *feed) {
				f.Put("1.csv", one)
				f.Put("2.csv", bad)
				f.Put("3.csv", three)
				f.collect(c.collect, Node("ReadFile", nil), Node("CsvDecoder", nil), Node("WriteRecords", c.write))
				f.Chain("collect.Continue", Node("Log", Settings{"Message": "went well"}).As("well"))
				f.Chain("collect.Failed", Node("Log", Settings{"Message": "='alarm for ' + Input.File + ' at ' + Input.Node"}).As("alarm"))
				run := f.MustFail("2.csv", "quote")
				f.Expect("out", c.out)
				f.Expect(f.In, c.left)
				if want := int64(strings.Count(fmt.Sprint(c.out), "id")); run.Files != want || run.Rows != want || run.FailedFiles != 1 {
					t.Errorf("the counts are %+v, want %d files and rows, and one failed file", run, want)
				}
				if log := f.Log(); strings.Contains(log, "went well") || strings.Count(log, "alarm for 2.csv at csvdecoder") != 1 {
					t.Errorf("Failed should fire once, in place of Continue:\n%s", log)
				}
			})
		})
	}
}

func TestAFaultOfTheDestinationBlamesNoFile(t *testing.T) {
	f := newFeed(t).serveSFTP(t, sftptest.Config{})
	f.Put("a", "a")
	f.Put("b", "b")
	f.onFile = func(*pins.FileInfo) error { return os.ErrPermission }
	f.collect(Settings{"OnFileError": "Continue", "ErrorFolder": "failed", "RemotePostProc": "Delete"}, Node("Probe", nil))
	f.MustFail("permission")
	f.Expect(f.In, files{"a": "a", "b": "b"})
	f.Expect("inbound", files{"a": "a"})
}

func TestPostProcessingNeverLoops(t *testing.T) {
	for name, c := range map[string]struct {
		settings Settings
		left     []string
	}{
		"Delete": {Settings{"RemotePostProc": 2}, nil},
		"Rename": {Settings{"RemotePostProc": 3}, []string{"a.csv.processed", "sub/b.csv.processed"}},
		"Move":   {Settings{"RemotePostProc": "move", "ArchiveFolder": "old/%DATE:yyyy%", "ArchiveFileName": "%FILENAME%"}, []string{"old/Y/a.csv", "old/Y/sub/b.csv"}},
		"Copy": {Settings{"RemotePostProc": "Copy", "ArchiveFolder": "old", "ArchiveFileName": "%FILENAME%", "DeduplicateFiles": true},
			[]string{"a.csv", "old/a.csv", "old/sub/b.csv", "sub/b.csv"}},
	} {
		t.Run(name, func(t *testing.T) {
			c.settings["RecurseSubDirs"] = true
			onEachProtocol(t, func(t *testing.T, f *feed) {
				f.Put("a.csv", "a")
				f.Put("sub/b.csv", "b")
				f.collect(c.settings)
				f.expectTaken(t, 2)
				f.expectTaken(t, 0)
				f.Expect("inbound", files{"a.csv": "a", "sub/b.csv": "b"})
				left := strings.ReplaceAll(fmt.Sprint(slices.Sorted(maps.Keys(f.Files(f.In)))), time.Now().UTC().Format("2006"), "Y")
				if left != fmt.Sprint(c.left) {
					t.Errorf("the server has %s, want %s", left, c.left)
				}
			})
		})
	}
}

func TestRenameNeverOverwritesUnlessAsked(t *testing.T) {
	for policy, want := range map[string][]string{"KeepBoth": {"new", "old"}, "Fail": {"new", "old"}, "Replace": {"new"}} {
		t.Run(policy, func(t *testing.T) {
			onEachProtocol(t, func(t *testing.T, f *feed) {
				f.Put("a.csv", "new")
				f.Put("a.csv.processed", "old")
				f.collect(Settings{"RemotePostProc": "Rename", "RenameIfExists": policy})
				f.expectTaken(t, 1)
				f.expectTaken(t, 0)
				left := f.Files(f.In)
				if _, stays := left["a.csv"]; !slices.Equal(slices.Sorted(maps.Values(left)), want) || stays != (policy == "Fail") {
					t.Errorf("the server has %v", left)
				}
			})
		})
	}
}

func TestAFailedStepIsRetriedAndANewUploadTaken(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, f *feed) {
		f.Put("a", "one")
		f.Put("a.processed", "in the way")
		f.collect(Settings{"RemotePostProc": "Rename", "RenameIfExists": "Fail", "DeduplicateFiles": true})
		f.expectTaken(t, 1)
		info, err := os.Stat(filepath.Join(f.In, "a"))
		must(t, err)
		f.Put("a", "two") // with the same size and time, so that only its content tells
		must(t, os.Chtimes(filepath.Join(f.In, "a"), info.ModTime(), info.ModTime()))
		f.expectTaken(t, 1)
		f.Expect("inbound", files{"a": "two"})
		must(t, os.Remove(filepath.Join(f.In, "a.processed")))
		f.expectTaken(t, 0)
		f.Expect(f.In, files{"a.processed": "two"})
	})
}

func TestAFileReplacedBeforeItsDeleteIsKeptAndTakenAgain(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, f *feed) {
		f.Put("a", "one")
		f.onFile = func(*pins.FileInfo) error {
			f.onFile = func(*pins.FileInfo) error { return nil }
			return os.WriteFile(filepath.Join(f.In, "a"), []byte("two"), 0o666)
		}
		f.collect(Settings{"RemotePostProc": "Delete", "DeduplicateFiles": true, "SettleSeconds": 0}, Node("Probe", nil))
		if run := f.MustRun(); run.Warnings != 1 {
			t.Errorf("want one warning:\n%s", f.Log())
		}
		f.Expect(f.In, files{"a": "two"})
		f.expectTaken(t, 1)
		f.Expect("inbound", files{"a": "two"})
		f.Expect(f.In, nil)
	})
}

func TestAFileReplacedOrRemovedAfterTheListingIsPassedOver(t *testing.T) {
	f := newFeed(t)
	var meddled atomic.Bool
	f.serveSFTP(t, sftptest.Config{OnRequest: func(request string) {
		if request == "open" && !meddled.Swap(true) {
			os.Remove(filepath.Join(f.In, "b"))
			_ = os.WriteFile(filepath.Join(f.In, "c"), []byte("C"), 0o666)
		}
	}})
	f.Put("a", "a")
	f.Put("b", "b")
	f.Put("c", "c")
	f.Put("d", "")
	f.collect(Settings{"RemotePostProc": "Delete", "MaxFiles": 2, "SettleSeconds": 0, "MaxConnections": 1})
	f.expectTaken(t, 2)
	f.Expect("inbound", files{"a": "a", "d": ""})
	f.expectTaken(t, 1)
	f.Expect("inbound", files{"a": "a", "c": "C", "d": ""})
}

func TestAGrowingFileWaits(t *testing.T) {
	f := newFeed(t)
	path := filepath.Join(f.In, "growing")
	var listed, grown atomic.Bool
	f.serveSFTP(t, sftptest.Config{OnRequest: func(request string) {
		if request == "readdir" {
			listed.Store(true)
		} else if request == "stat" && listed.Load() && !grown.Swap(true) {
			_ = os.WriteFile(path, []byte("half and half"), 0o666)
		}
	}})
	f.Put("old", "old")
	must(t, os.WriteFile(path, []byte("half"), 0o666))
	f.collect(Settings{"SettleSeconds": 0.01, "DeduplicateFiles": true})
	f.expectTaken(t, 1)
	f.expectTaken(t, 1)
	f.Expect("inbound", files{"old": "old", "growing": "half and half"})
}

func TestConfirmByRenameLeavesNamesAsTheyWere(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, f *feed) {
		want := files{"a": "a", strings.Repeat("n", 255): "long"}
		for name, content := range want {
			f.Put(name, content)
		}
		f.collect(Settings{"ConfirmComplete": "SizeAndRename"})
		f.expectTaken(t, 2)
		f.Expect(f.In, want)
		f.Expect("inbound", want)
	})
}

func TestReadOnceServer(t *testing.T) {
	f := newFeed(t).serveSFTP(t, sftptest.Config{ReadOnce: true})
	for _, name := range []string{"a", "b", "c"} {
		f.Put(name, name)
	}
	f.onFile = func(file *pins.FileInfo) error {
		if file.FileName == "b" {
			return pins.BadFile(os.ErrInvalid)
		}
		return nil
	}
	f.collect(Settings{"SequentialReads": true, "RemotePostProc": "Delete"}, Node("Probe", nil))
	if run := f.MustFail("b"); run.Warnings != 0 {
		t.Errorf("a file that is gone counts as deleted:\n%s", f.Log())
	}
	f.Expect("inbound", files{"a": "a", "b": "b"})
	f.Expect(f.In, files{"c": "c"})
}

func TestOddNamesGoBackAsTheyCame(t *testing.T) {
	onEachProtocol(t, func(t *testing.T, f *feed) {
		want := files{}
		for _, name := range []string{" lead", "trail ", "a[1].csv", "50%.csv", "%DATE%.csv", "#+&.csv", "caf\xe9.csv", `..\up.csv`, "...", strings.Repeat("n", 255)} {
			f.Put(name, name)
			want[name] = name
		}
		f.collect(Settings{"RemotePostProc": "Rename"})
		f.expectTaken(t, int64(len(want)))
		f.expectTaken(t, 0)
		f.Expect("inbound", want)
		if left := f.Files(f.In); len(left) != len(want) || left["caf\xe9.csv.processed"] == "" {
			t.Errorf("the server has %q", left)
		}
	})
}

func TestDifferentRemotePathsNeverShareACopy(t *testing.T) {
	f := newFeed(t).serveSFTP(t, sftptest.Config{})
	f.collect(Settings{"RecurseSubDirs": true, "FlattenFolders": true, "RemotePostProc": "Delete"})
	f.Put("a/x.csv", "a")
	f.Put("b/x.csv", "b")
	f.expectTaken(t, 2)
	f.Put("b/x.csv", "b2")
	f.Put("c/x.csv", "c")
	f.expectTaken(t, 2)
	if got := f.Files("inbound"); !slices.Equal(slices.Sorted(maps.Values(got)), []string{"a", "b2", "c"}) || got["x.csv"] != "a" {
		t.Errorf("the copies are %v", got)
	}
}

func TestKeepLocalDaysClearsOnlyOwnCommittedCopies(t *testing.T) {
	for _, days := range []float64{0, 1e-9} {
		f := newFeed(t).serveSFTP(t, sftptest.Config{})
		f.Put("a", "a")
		f.Put("b", "b")
		f.onFile = func(file *pins.FileInfo) error {
			if file.FileName == "b" {
				return os.ErrInvalid
			}
			return os.WriteFile(filepath.Join(filepath.Dir(file.FilePath), "theirs"), nil, 0o666)
		}
		f.collect(Settings{"KeepLocalDays": days, "RemotePostProc": "Delete"}, Node("Probe", nil))
		f.MustFail()
		if _, kept := f.Files("inbound")["a"]; kept != (days > 0) {
			t.Errorf("with KeepLocalDays %v, the copies are %v", days, f.Files("inbound"))
		}
		f.MustFail()
		f.Expect("inbound", files{"b": "b", "theirs": ""})
	}
}

func TestOutputSeesOneFileAtATimeInOrder(t *testing.T) {
	f := newFeed(t).serveSFTP(t, sftptest.Config{})
	const count = 600
	for i := range count {
		f.Put(fmt.Sprintf("%04d", i), strings.Repeat("x", i*i%70_000))
	}
	next := 0
	f.onFile = func(file *pins.FileInfo) error {
		_, early := os.Stat(filepath.Join(filepath.Dir(file.FilePath), fmt.Sprintf("%04d", next+1)))
		if file.FileName != fmt.Sprintf("%04d", next) || file.Size != int64(next*next%70_000) || early == nil {
			return fmt.Errorf("file %d is %+v, and the next one shows: %v", next, file, early == nil)
		}
		next++
		return nil
	}
	f.collect(Settings{"RemotePostProc": "Delete"}, Node("Probe", nil))
	f.expectTaken(t, count)
	f.Expect(f.In, nil)
}

func TestDryRunChangesNothing(t *testing.T) {
	f := newFeed(t).serveSFTP(t, sftptest.Config{})
	f.Put("a.csv", "a")
	var plans []string
	f.Options.Sandbox = host.DryRun()
	f.Options.Observe = func(e host.Event) {
		if e.Kind == host.NodePlan {
			plans = append(plans, e.Text)
		}
	}
	f.collect(Settings{"RemotePostProc": "Delete", "DeduplicateFiles": true, "ConfirmComplete": "Rename"})
	f.MustRun()
	if want := []string{"a.csv (1 bytes): download it to /inbound/a.csv, then delete a.csv"}; !slices.Equal(plans, want) {
		t.Errorf("the plan is %q, want %q", plans, want)
	}
	f.Expect(f.In, files{"a.csv": "a"})
	if entries, _ := os.ReadDir(f.Options.DataDir); len(entries) > 0 {
		t.Errorf("the data folder has %v", entries)
	}
}

func TestCollectingAFolderIntoItselfIsRefused(t *testing.T) {
	rig := New(t, nodes.Builtin())
	rig.In = filepath.Join(rig.Options.DataDir, "inbound")
	rig.Put("a", "a")
	rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete"}))
	rig.MustFail("LocalFileGroup")
	rig.Expect("inbound", files{"a": "a"})
}
