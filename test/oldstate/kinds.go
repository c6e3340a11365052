package oldstate

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/sftp"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// Kinds is the flow of the samples in testdata/kinds: its data folder, and all records of its state, after two
// runs of the first release. It has a source for each DeduplicateBy, in a folder of that name, and one
// whose rename is pending.
type Kinds struct {
	*enginetest.Rig
	t *testing.T
}

var kindFolders = []string{"Path", "Name", "Version", "Content", "Pending"}

// NewRig returns a rig whose connection "partner" names a fixed server, for which the driver reaches the test's.
func NewRig(t *testing.T) *enginetest.Rig {
	rig := enginetest.New(t, nodes.Builtin())
	server, err := sftptest.Start(sftptest.Config{Dir: rig.In})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { server.Close() })
	rig.Options.Registry.Drivers[store.SFTP] = func(_ store.Location, env store.Env) (store.Driver, error) {
		location := server.Location()
		location.HostKey = server.Fingerprint()
		return sftp.New(location, env)
	}
	rig.Connections["partner"] = enginetest.Settings{"RemoteHost": "partner.invalid", "UserName": "orders", "RemotePath": "/"}
	return rig
}

// NewKinds returns the flow, with the server's files as they were before the sample's second run.
func NewKinds(t *testing.T) Kinds {
	k := Kinds{NewRig(t), t}
	for _, folder := range kindFolders {
		settings := enginetest.Settings{"Connection": "partner", "RemotePath": "/" + folder, "LocalFileGroup": "/in/" + folder,
			"RecurseSubDirs": true, "DeduplicateFiles": true, "DeduplicateBy": folder}
		if folder == "Pending" {
			maps.Copy(settings, enginetest.Settings{"DeduplicateBy": "Path", "RemotePostProc": "Rename", "RenameIfExists": "Fail"})
		}
		k.Chain("timer", k.Collect(settings).As(folder), enginetest.Node("ReadFile", nil).As("read"+folder),
			enginetest.Node("WriteFile", enginetest.Settings{"Path": "/out/" + folder + "/%FILENAME%"}).As("write"+folder))
		k.PutOn(folder+"/a", "one\n", 1)
		k.PutOn(folder+"/sub/b", "two\n", 2)
	}
	k.PutOn("Pending/a.processed", "in the way\n", 1)
	return k
}

// PutOn writes a file that is dated on a day of December 2026.
func (k Kinds) PutOn(name, content string, day int) {
	k.Put(name, content)
	modified := time.Date(2026, 12, day, 0, 0, 0, 0, time.UTC)
	if err := os.Chtimes(filepath.Join(k.In, name), modified, modified); err != nil {
		k.t.Fatal(err)
	}
}

// ExpectNothingTwice runs the flow on the sample's state, as it is and after edits.
func (k Kinds) ExpectNothingTwice() {
	k.t.Helper()
	expect := func(want ...string) {
		k.t.Helper()
		k.MustRun()
		if got := slices.Sorted(maps.Keys(k.Files("out"))); !slices.Equal(got, want) {
			k.t.Fatalf("the outputs are %v, want %v\n%s", got, want, k.Log())
		}
		if err := os.RemoveAll(filepath.Join(k.Options.DataDir, "out")); err != nil {
			k.t.Fatal(err)
		}
	}
	if err := os.Remove(filepath.Join(k.In, "Pending/sub/b")); err != nil { // it was renamed
		k.t.Fatal(err)
	}
	k.PutOn("Name/other/a", "a twin by name\n", 3)
	k.PutOn("Content/copy", "two\n", 3)
	k.PutOn("Version/a", "one\n", 1) // the sample's second run took a later version
	expect()
	k.PutOn("Pending/a", "replaced\n", 4) // under its pending rename
	k.PutOn("Path/new", "three\n", 4)
	expect("Path/new", "Pending/a")

	k.PutOn("Version/a", "later\n", 2)
	for _, name := range []string{"Name/other/a", "Content/copy"} {
		if err := os.Remove(filepath.Join(k.In, name)); err != nil {
			k.t.Fatal(err)
		}
	}
	for _, by := range []string{"Version", "Content", "Name", "Path", ""} {
		for _, n := range k.Nodes {
			if n.Type == "CollectFiles" && by != "" {
				n.Settings["DeduplicateBy"] = by
			} else if n.Type == "CollectFiles" {
				delete(n.Settings, "DeduplicateFiles")
			}
		}
		expect()
	}
}
