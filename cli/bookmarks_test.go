package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestBookmarks(t *testing.T) {
	s, rig := newSite(t, sftptest.Config{}), New(t, nodes.Builtin())
	rig.Put("a.csv", "at\n2026-01-31\n")
	rig.Chain("timer", rig.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Bookmark", Settings{"Field": "at"}))
	flow := filepath.Join(t.TempDir(), "test.json")
	if err := os.WriteFile(flow, rig.JSON(), 0o600); err != nil {
		t.Fatal(err)
	}
	s.run(0, "run "+flow+" --once")
	s.run(0, "state bookmarks", "2026-01-31")
	s.run(0, "state forget-bookmark test bookmark", "forgot")
	s.run(0, "state bookmarks test", "No bookmarks")
	s.run(1, "state forget-bookmark test bookmark")
}
