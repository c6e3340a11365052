package cli_test

import (
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func TestHistory(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.run(0, "runs", "No runs")
	s.run(0, "runs --json", "[]")
	s.refused(2, "runs feed.json", "run it first")
	s.upload("a.csv")
	s.run(0, "run feed.json --once")
	s.uploadText("b.csv", "id\n\"1\n")
	s.run(1, "run feed.json --once")

	runs := decode[[]state.Run](t, s.run(0, "runs feed.json --json").Stdout)
	if len(runs) != 2 || runs[0].Status != state.Failed || runs[1].Rows != 2 || runs[1].Bytes != 21 {
		t.Fatalf("the runs are %+v", runs)
	}
	if limited := s.run(0, "runs --limit 1", runs[0].ID); strings.Contains(limited.Stdout, runs[1].ID) {
		t.Error("--limit had no effect")
	}
	s.run(0, "runs "+runs[1].ID, "a.csv", "/out/feed/a.jsonl")
	s.run(0, "runs feed last", "b.csv", "failed: ")
	if files := decode[[]state.Receipt](t, s.run(0, "runs --file A.JSONL --json").Stdout); len(files) != 1 || files[0].Run != runs[1].ID {
		t.Errorf("found %+v", files)
	}
	s.refused(2, "runs feed 123", "no run 123")
	s.refused(2, "runs fed", "feed")
}

func TestForget(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.upload("a1.csv", "a[1].csv", "b.csv")
	s.run(0, "run feed.json --once", "3 files")
	s.refused(2, "state forget feed", "--all")
	s.refused(2, "state forget feed b.csv --all", "--all")
	s.refused(1, "state forget feed c.csv", "no mark matches")
	s.run(0, "state forget feed a[1].csv", "forgot 1 mark")
	s.run(0, "state marks feed", "a1.csv", "b.csv")
	s.run(0, "state forget feed.json b*", "forgot 1 mark")
	s.run(0, "run feed.json --once", "2 files", "1 duplicate")
	s.run(0, "state forget feed --all --json", `"Changed": 3`)
	s.run(0, "state marks", "No marks")
}

func TestExportAndImport(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.upload("a.csv", "b.csv")
	s.run(0, "run feed.json --once", "2 files")
	s.run(0, "state export feed feed.state", "exported")
	s.refused(2, "state export feed feed.state", "a new file")
	s.refused(2, "state import feed.json", "no export")
	s.refused(1, "state import feed.state", "--replace")
	s.run(0, "state import feed.state --data moved", "imported")
	s.run(0, "runs feed last --data moved", "a.csv", "b.csv")
	s.run(0, "run feed.json --once --data moved", "2 duplicates")
}

func TestAClusterNeedsBothFlags(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.refused(2, "worker . --temporal 127.0.0.1:1", "--state URL")
	s.refused(2, "serve . --state postgres://127.0.0.1:1/db", "--temporal HOST:PORT")
	s.refused(2, "runs --temporal 127.0.0.1:1", "--state URL")
	s.refused(2, "runs --state data", "no URL of the form")
}

func TestAbandon(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("feed", settings{"RemotePostProc": "Rename", "RenameIfExists": "Fail"})
	s.upload("a.csv", "a.csv.processed")
	s.run(0, "run feed.json --once", "1 warning")
	steps := decode[[]batch.PendingStep](t, s.run(0, "state pending --json").Stdout)
	if len(steps) != 1 {
		t.Fatalf("the steps are %+v", steps)
	}
	s.run(0, "state pending feed", steps[0].Commit, "a.csv")
	s.keptSecrets()
	s.refused(1, "state abandon feed 123", "no commit 123")
	s.run(0, "state abandon feed "+steps[0].Commit, "gave up 1 step", "stay where they are")
	s.run(0, "state pending", "No pending steps")
	s.run(0, "run feed.json --once", "0 files")
}

func TestUnusableStateIsRefusedAndLeftAlone(t *testing.T) {
	for message, seal := range map[string]string{"damaged": "garbage", "upgrade flowrun": "flowrun state format 99\n"} {
		t.Run(message, func(t *testing.T) {
			s := newSite(t, sftptest.Config{})
			s.run(0, "run feed.json --once")
			s.upload("a.csv")
			must(t, os.WriteFile(filepath.Join(state.Dir(s.path("data"), "feed"), "seal"), []byte(seal), 0o600))
			before := contents(t, state.Dir(s.path("data"), "feed"))
			for _, line := range []string{"run feed.json --once", "run feed.json --dry-run", "runs", "state forget feed --all"} {
				s.refused(1, line, message)
			}
			if !maps.Equal(before, contents(t, state.Dir(s.path("data"), "feed"))) {
				t.Error("the state has changed")
			}
		})
	}
}
