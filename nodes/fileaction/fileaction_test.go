package fileaction_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/s3/s3test"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

type files = map[string]string

// feed has the files a, bad and sub/c, a destination, and a node Probe that fails on bad.
type feed struct {
	*Rig
	t      *testing.T
	out    string
	onFile func(*pins.FileInfo)
}

var all = files{"a": "1", "bad": "2", "sub/c": "3"}

func newFeed(t *testing.T) *feed {
	f := &feed{t: t, out: t.TempDir(), onFile: func(*pins.FileInfo) {}}
	f.Rig = New(t, nodes.Builtin().With(engine.Processor("Probe", "", func(_ *struct{}, _ *engine.Call, file *pins.FileInfo) error {
		if f.onFile(file); file.FileName == "bad" {
			return pins.BadFile(errors.New("unfit"))
		}
		return nil
	})))
	for name, content := range all {
		f.Put(name, content)
	}
	return f
}

func local(dir string) Settings { return Settings{"TransferProtocol": "Local", "RemotePath": dir} }

// wire adds a source that looks into subfolders, and its actions.
func (f *feed) wire(source FlowNode, actions ...Settings) {
	source.Settings["RecurseSubDirs"] = true
	f.Chain("timer", source.As("source"))
	for i, settings := range actions {
		if settings["Destination"] == nil && settings["Action"] != "Delete" {
			settings["Destination"] = local(f.out)
		}
		f.Chain("source.Files", Node("FileAction", settings).As(fmt.Sprint("action", i)))
	}
}

func (f *feed) probe() { f.Chain("source", Node("Probe", nil)) }

func (f *feed) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *feed) server(dir string) Settings {
	server, err := sftptest.Start(sftptest.Config{Dir: dir})
	f.must(err)
	f.t.Cleanup(func() { server.Close() })
	return Connection(server.Location())
}

func TestCopiesRunBeforeTheMoveAndContinueAfterIt(t *testing.T) {
	f, copies := newFeed(t), t.TempDir()
	f.wire(f.List(nil), Settings{"Action": "Move"}, Settings{"Action": "Copy", "Destination": f.server(copies)})
	f.Chain("action0.Continue", Node("ListFiles", Settings{"TransferProtocol": "Local", "RemotePath": f.out, "MinFiles": 2}))
	run := f.MustRun()
	f.Expect(f.In, nil)
	f.Expect(f.out, all)
	f.Expect(copies, all)

	history, err := state.Own(f.Options.DataDir, "test")
	f.must(err)
	defer history.Close()
	var outputs string
	f.must(history.Receipts(run.ID, func(file state.Receipt) bool {
		outputs += fmt.Sprintln(file.Outputs, file.Digest)
		return true
	}))
	if want := fmt.Sprintf("/sub/c] %x", sha256.Sum256([]byte("3"))); !strings.Contains(outputs, want) {
		t.Errorf("the history lacks %s:\n%s", want, outputs)
	}
}

func TestWhichFilesAreMoved(t *testing.T) {
	for _, c := range []struct{ when, onError, moved string }{
		{"OnSuccess", "Stop", ""}, {"OnSuccess", "Continue", "a sub/c"}, {"OnFailure", "Stop", "bad"}, {"OnFailure", "Continue", "bad"},
		{"First", "Continue", "a bad sub/c"},
	} {
		t.Run(c.when+" "+c.onError, func(t *testing.T) {
			f := newFeed(t)
			f.wire(f.Collect(Settings{"OnFileError": c.onError}), Settings{"Action": "Move", "When": c.when})
			f.probe()
			f.MustFail("unfit")
			moved, left := files{}, maps.Clone(all)
			for name := range strings.FieldsSeq(c.moved) {
				moved[name] = all[name]
				delete(left, name)
			}
			f.Expect(f.out, moved)
			f.Expect(f.In, left)
		})
	}
}

func TestFirstCopiesOnceBeforeAnyOutput(t *testing.T) {
	f := newFeed(t)
	f.wire(f.Collect(Settings{"RemotePostProc": "Delete"}), Settings{"Action": "Copy", "When": "First"})
	f.probe()
	f.onFile = func(*pins.FileInfo) { f.Expect(f.out, all) }
	f.MustFail("unfit")
	f.MustFail("unfit") // and not for a clash with its own copies
}

func TestADestinationThatRefuses(t *testing.T) {
	for _, when := range []string{"First", "OnSuccess"} {
		f := newFeed(t)
		blocked := filepath.Join(f.out, "x")
		f.must(os.WriteFile(blocked, nil, 0o666))
		f.wire(f.Collect(nil), Settings{"Action": "Move", "When": when, "Destination": local(blocked)})
		if when == "First" {
			f.MustFail("action0")
			f.Expect("inbound", nil)
		} else if run := f.MustFail("could not move"); run.Warnings == 0 || !strings.Contains(f.Log(), "move sub/c") || f.MustFail("could not move").Files != 0 {
			t.Errorf("want a warning, and no file taken again:\n%s", f.Log())
		}
		f.Expect(f.In, all)
		f.must(os.Remove(blocked))
		f.MustRun()
		f.Expect(blocked, all)
		f.Expect(f.In, nil)
	}
}

func TestIfExists(t *testing.T) {
	for mode, want := range map[string]struct{ there, left string }{
		"Fail": {"old", "1 2 3"}, "Skip": {"1 2 old", "3"}, "ReplaceIfNewer": {"1 2 old", "3"}, "Replace": {"1 2 3", ""}, "KeepBoth": {"1 2 3 old", ""},
	} {
		for _, far := range []bool{false, true} {
			f := newFeed(t)
			f.must(errors.Join(os.Mkdir(filepath.Join(f.out, "sub"), 0o777), os.WriteFile(filepath.Join(f.out, "sub", "c"), []byte("old"), 0o666)))
			move := Settings{"Action": "Move", "IfExists": mode}
			if far {
				move["Destination"] = f.server(f.out)
			}
			f.wire(f.List(nil), move)
			contents := func(dir string) string { return strings.Join(slices.Sorted(maps.Values(f.Files(dir))), " ") }
			if run := f.Run(); (run.Status == state.Failed) != (mode == "Fail") || contents(f.out) != want.there || contents(f.In) != want.left {
				t.Errorf("%s, far %v: the destination has %q, the source %q; %s", mode, far, f.Files(f.out), f.Files(f.In), run.Error)
			}
		}
	}
}

func TestNoFileReplacesAnotherOfTheRun(t *testing.T) {
	f := newFeed(t)
	f.Put("b", "4")
	f.wire(f.List(nil), Settings{"Action": "Move", "IfExists": "Replace", "FileName": "same"})
	f.MustRun()
	if got := f.Files(f.out); len(got) != 4 {
		t.Errorf("the destination has %q", got)
	}
}

func TestASourceThatChangedStays(t *testing.T) {
	f := newFeed(t)
	f.wire(f.Collect(Settings{"FileNamePattern": "a"}), Settings{"Action": "Move", "Destination": f.server(f.out)})
	f.probe()
	f.onFile = func(*pins.FileInfo) { f.Put("a", "newer") }
	f.MustRun()
	f.Expect(f.out, nil)
	f.Expect(f.In, files{"a": "newer", "bad": "2", "sub/c": "3"})
}

func TestOwnProductsAreNotTaken(t *testing.T) {
	f := newFeed(t)
	f.wire(f.List(nil), Settings{"Action": "Move", "Destination": local(filepath.ToSlash(f.In) + "/old/%DATE:yyyy%")})
	if first, second := f.MustRun(), f.MustRun(); first.Files != 3 || second.Files != 0 {
		t.Errorf("took %d and %d files, and left %q", first.Files, second.Files, f.Files(f.In))
	}
	f = newFeed(t)
	f.wire(f.List(nil), Settings{"Action": "Move", "IfExists": "Replace", "Destination": local(f.In)})
	f.MustFail("the folder that the files come from")
	f.Expect(f.In, all)
}

func TestALargeFileOnAServerWithOneConnection(t *testing.T) {
	f, large := newFeed(t), strings.Repeat("0123456789", 1<<20)
	f.Put("in/large", large)
	server, err := ftptest.Start(ftptest.Config{Dir: f.In, MaxConnections: 1})
	f.must(err)
	defer server.Close()
	f.Connections["ftp"] = Connection(server.Location())
	f.wire(f.List(Settings{"Connection": "ftp", "RemotePath": "/in"}),
		Settings{"Action": "Copy", "Destination": Settings{"Connection": "ftp", "RemotePath": "/copy"}}, Settings{"Action": "Move"})
	f.MustRun()
	if here := f.Files(f.In); here["copy/large"] != large || here["in/large"] != "" || f.Files(f.out)["large"] != large {
		t.Errorf("the file is not where it belongs:\n%s", f.Log())
	}
}

func TestSmallFilesGoSideBySide(t *testing.T) {
	f, bucket := newFeed(t), s3test.Start(t)
	var uploads atomic.Int32
	allStarted := make(chan struct{})
	bucket.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodPut {
			if int(uploads.Add(1)) == len(all) {
				close(allStarted)
			}
			select {
			case <-allStarted:
			case <-time.After(20 * time.Second):
				t.Error("an upload ran alone")
			}
		}
		next.ServeHTTP(w, r)
	})
	at := bucket.Location
	f.wire(f.List(nil), Settings{"Action": "Move", "Destination": Settings{"RemotePath": "s3://" + at.Bucket + "/%RELDIR%",
		"Endpoint": at.Endpoint, "AccessKeyId": at.AccessKeyID, "SecretAccessKey": at.SecretAccessKey}})
	f.MustRun()
	if got := bucket.Objects(); !maps.Equal(got, all) {
		t.Errorf("the bucket holds %q", got)
	}
	f.Expect(f.In, nil)
}

func TestValidation(t *testing.T) {
	move := func(when string) Settings { return Settings{"Action": "Move", "When": when} }
	for want, build := range map[string]func(*feed){
		"needs a limit": func(f *feed) { f.wire(f.List(nil), Settings{"Action": "Delete"}) },
		"use OnSuccess, or M": func(f *feed) {
			f.wire(f.List(nil), Settings{"Action": "Delete", "When": "First", "MaxFilesToDelete": 1})
		},
		"another FileAction": func(f *feed) { f.wire(f.Collect(nil), move("OnFailure"), move("First")) },
		"RemotePostProc":     func(f *feed) { f.wire(f.Collect(Settings{"RemotePostProc": "Rename"}), move("OnSuccess")) },
		"still to be read":   func(f *feed) { f.wire(f.List(nil), move("First")); f.probe() },
		"KeepLocalDays": func(f *feed) {
			f.wire(f.Collect(Settings{"KeepLocalDays": 0}), move("First"), Settings{"Action": "Copy"})
		},
		"unknown token": func(f *feed) { f.wire(f.List(nil), Settings{"Action": "Copy", "Destination": local("/x/%DAY%")}) },
	} {
		f := newFeed(t)
		build(f)
		if flow, problems := f.Load(); flow != nil || !strings.Contains(fmt.Sprint(problems), want) {
			t.Errorf("want %q, got %v", want, problems)
		}
	}
}
