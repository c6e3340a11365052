package writefile_test

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/ftp/ftptest"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// writer is a flow that moves its source files to a destination, whose folder on this machine is out.
type writer struct {
	*Rig
	out string
}

// everywhere runs a test for each kind of destination.
func everywhere(t *testing.T, settings Settings, test func(*testing.T, writer)) {
	for _, kind := range []string{"data", "Local", "SFTP", "FTP"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			rig, dir := New(t, nodes.Builtin()), t.TempDir()
			all := Settings{"Path": "/out/%RELDIR%/%FILENAME%", "Connection": "partner"}
			switch kind {
			case "data":
				dir = rig.Options.DataDir
				delete(all, "Connection")
			case "Local":
				rig.Connections["partner"] = Settings{"TransferProtocol": "Local", "RemotePath": dir}
			case "SFTP":
				server, err := sftptest.Start(sftptest.Config{Dir: dir, User: "partner", Password: "open sesame"})
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { server.Close() })
				rig.Connections["partner"] = Connection(server.Location())
			case "FTP":
				server, err := ftptest.Start(ftptest.Config{Dir: dir})
				if err != nil {
					t.Fatal(err)
				}
				t.Cleanup(func() { server.Close() })
				rig.Connections["partner"] = Connection(server.Location())
			}
			maps.Copy(all, settings)
			rig.Chain("timer", rig.Collect(Settings{"RemotePostProc": "Delete", "RecurseSubDirs": true}), Node("ReadFile", nil), Node("WriteFile", all))
			test(t, writer{rig, filepath.Join(dir, "out")})
		})
	}
}

func (w writer) existing(t *testing.T, name, content string, modified time.Time) {
	path := filepath.Join(w.out, name)
	for _, err := range []error{os.MkdirAll(w.out, 0o777), os.WriteFile(path, []byte(content), 0o666), os.Chtimes(path, modified, modified)} {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func (w writer) expectContents(t *testing.T, want ...string) {
	t.Helper()
	if got := slices.Sorted(maps.Values(w.Files(w.out))); !slices.Equal(got, want) {
		t.Errorf("got %v, want the contents %q", w.Files(w.out), want)
	}
}

func TestWritesEveryByte(t *testing.T) {
	files := map[string]string{"a.txt": "a", "empty": "", "sub/deep/large.bin": strings.Repeat("0123456789", 300_000), "50% [1].txt": "odd"}
	for _, direct := range []bool{false, true} {
		everywhere(t, Settings{"Direct": direct}, func(_ *testing.T, w writer) {
			for name, content := range files {
				w.Put(name, content)
			}
			w.MustRun()
			w.Expect(w.out, files)
			w.Expect(w.In, nil)
			w.Expect(".flowrun/flows/test/staging", nil)
		})
	}
}

func TestIfExists(t *testing.T) {
	older, newer := time.Now().AddDate(0, -1, 0), time.Now()
	for _, c := range []struct {
		policy, existing string
		modified         time.Time
		want             []string
	}{
		{"KeepBoth", "old", older, []string{"new", "old"}},
		{"KeepBoth", "new", older, []string{"new", "new"}},
		{"Skip", "old", older, []string{"old"}},
		{"Replace", "old", newer, []string{"new"}},
		{"ReplaceIfNewer", "old", older, []string{"new"}},
		{"ReplaceIfNewer", "old", newer, []string{"old"}},
	} {
		for _, direct := range []bool{false, true} {
			t.Run(c.policy, func(t *testing.T) {
				everywhere(t, Settings{"IfExists": c.policy, "Direct": direct}, func(t *testing.T, w writer) {
					w.existing(t, "a.txt", c.existing, c.modified)
					w.Put("a.txt", "new")
					w.MustRun()
					w.expectContents(t, c.want...)
					w.Expect(w.In, nil)
				})
			})
		}
	}
}

func TestFailLeavesTheSourceAndNothingElse(t *testing.T) {
	everywhere(t, Settings{"IfExists": "Fail"}, func(t *testing.T, w writer) {
		w.existing(t, "b.txt", "old", time.Now())
		for _, name := range []string{"a", "b", "c"} {
			w.Put(name+".txt", name)
		}
		w.MustFail("b.txt", "IfExists")
		w.Expect(w.out, map[string]string{"a.txt": "a", "b.txt": "old"})
		w.Expect(w.In, map[string]string{"b.txt": "b", "c.txt": "c"})
	})
}

func TestReplaceSparesOutputsOfTheSameRun(t *testing.T) {
	everywhere(t, Settings{"IfExists": "Replace", "Path": "/out/latest.txt"}, func(t *testing.T, w writer) {
		w.existing(t, "latest.txt", "old", time.Now())
		w.Put("1.txt", "one")
		w.Put("2.txt", "one")
		w.Put("3.txt", "two")
		w.MustRun()
		w.expectContents(t, "one", "one", "two")
	})
}

func TestDoneFileFollowsTheFinalName(t *testing.T) {
	everywhere(t, Settings{"DoneFile": "%FILENAME%.ok", "StagingFolder": "/wait"}, func(t *testing.T, w writer) {
		w.existing(t, "a.txt", "old", time.Now())
		w.Put("a.txt", "new")
		w.MustRun()
		files := w.Files(w.out)
		w.expectContents(t, "", "new", "old")
		for name, content := range files {
			if _, marked := files[name+".ok"]; marked != (content == "new") {
				t.Errorf("the marker is not beside the new file: %v", files)
			}
		}
		w.Expect(filepath.Join(w.out, "..", "wait"), nil)
	})
}

func TestFailedPublishGoesFirstNextTime(t *testing.T) {
	everywhere(t, Settings{"StagingFolder": "/wait"}, func(t *testing.T, w writer) {
		w.Put("a.txt", "a")
		w.Put("sub/b.txt", "b")
		w.existing(t, "sub", "in the way", time.Now())
		w.MustFail("sub")
		w.MustFail("sub")
		w.Expect(w.In, map[string]string{"sub/b.txt": "b"})
		for _, name := range []string{"sub", "a.txt"} {
			if err := os.Remove(filepath.Join(w.out, name)); err != nil {
				t.Fatal(err)
			}
		}
		w.MustRun()
		w.Expect(w.out, map[string]string{"sub/b.txt": "b"})
		w.Expect(w.In, nil)
	})
}

func TestNoNameLeadsOutOfTheFolder(t *testing.T) {
	rig, outside := New(t, nodes.Builtin()), t.TempDir()
	out := filepath.Join(rig.Options.DataDir, "out")
	if os.Mkdir(out, 0o777) != nil || os.Symlink(outside, filepath.Join(out, "sub")) != nil {
		t.Fatal("cannot make the link")
	}
	rig.Put("sub/a.txt", "a")
	rig.Chain("timer", rig.List(Settings{"RecurseSubDirs": true}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%RELDIR%/%FILENAME%"}))
	rig.MustFail("link")
	rig.Expect(outside, nil)
}

func TestLongNamesAreShortenedAndStayDistinct(t *testing.T) {
	everywhere(t, Settings{"Path": "/out/%FILENAME%.copy"}, func(t *testing.T, w writer) {
		w.Put(strings.Repeat("x", 254)+"1", "1")
		w.Put(strings.Repeat("x", 254)+"2", "2")
		w.MustRun()
		w.expectContents(t, "1", "2")
	})
}
