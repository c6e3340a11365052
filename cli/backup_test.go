package cli_test

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/datafile"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestBackupBesideARunningFlowMendsDamage(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.refused(1, "backup none.zip", "nothing to back up")
	s.upload("a.csv", "b.csv")
	running := s.start("run feed.json --param Every=50ms")
	running.Await("2 files")
	s.run(0, "backup first.zip", "backed up 1 flow")
	s.refused(2, "backup first.zip", "a new file")
	s.run(0, "restore first.zip", "feed: not restored", "--replace")
	s.run(0, "restore first.zip feed --replace", "feed: restored")
	s.upload("c.csv")
	running.Await("1 file,")
	s.run(0, "backup second.zip")
	running.Signal(syscall.SIGTERM)
	running.Expect(0)

	must(t, os.RemoveAll(filepath.Join(state.Dir(s.path("data"), "feed"), "db")))
	s.refused(1, "run feed.json --once", "damaged", "flowrun restore")
	has(t, s.run(1, "backup third.zip").Stderr, "the backup lacks feed", "no backup was written")
	s.refused(2, "restore feed.json", "no backup")
	s.refused(2, "restore second.zip fed", "did you mean feed")
	s.run(0, "restore second.zip", "feed: restored")
	s.run(0, "run feed.json --once", "3 duplicates")
	s.holds(s.path("data/out/feed"), "a.jsonl", "b.jsonl", "c.jsonl")
}

func TestRestoreOnANewMachine(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.upload("a.csv")
	s.run(0, "run feed.json --once")
	for _, name := range []string{"notes.json", "secrets.json", "sessions/one.json"} {
		must(t, datafile.Replace(datafile.Path(s.path("data"), name), []byte("{}")))
	}
	s.write("data/.flowrun/outside", "")
	s.run(0, "backup all.zip")
	must(t, datafile.Replace(datafile.Path(s.path("data"), "notes.json"), []byte("newer")))
	s.run(0, "restore all.zip --replace")
	if got := contents(t, datafile.Path(s.path("data")))["notes.json"]; got != "newer" {
		t.Errorf("a restore has put %q in the place of a newer file", got)
	}

	s.run(0, "restore all.zip --data new", "notes.json: restored", "feed: restored")
	restored := contents(t, datafile.Path(s.path("new")))
	if restored["notes.json"] != "{}" || restored["secrets.json"]+restored["sessions/one.json"] != "" {
		t.Errorf("the service's files are %q", restored)
	}
	s.run(0, "run feed.json --once --data new", "1 duplicate")
}
