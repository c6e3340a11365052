package collectfiles_test

import (
	"errors"
	"maps"
	"os"
	"slices"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/pins"
)

func TestAReplacedDownloadDoesNotPassForTheSourceFile(t *testing.T) {
	f := newFeed(t)
	f.Put("a", "ours")
	f.onFile = func(file *pins.FileInfo) error { return os.WriteFile(file.FilePath, []byte("else"), 0o666) }
	f.Chain("timer", f.Collect(Settings{"RemotePostProc": "Delete"}), Node("Probe", nil))
	f.Chain("collect", Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	f.MustFail("replaced the download", "LocalFileGroup")
	f.Expect("out", nil)
	f.Expect(f.In, files{"a": "ours"})
}

func TestTheCopyOfAFailedFileIsNotReplacedByAnotherPath(t *testing.T) {
	f := newFeed(t)
	f.Put("x/a", "bad")
	f.Put("y/a", "good")
	f.onFile = func(file *pins.FileInfo) error {
		if file.RelativePath == "x/a" {
			return pins.BadFile(errors.New("unfit"))
		}
		return nil
	}
	f.Chain("timer", f.Collect(Settings{"RecurseSubDirs": true, "FlattenFolders": true, "OnFileError": "Continue"}), Node("Probe", nil))
	f.MustFail("unfit")
	if got := slices.Sorted(maps.Values(f.Files("inbound"))); !slices.Equal(got, []string{"bad", "good"}) {
		t.Errorf("the copies hold %q", got)
	}
}
