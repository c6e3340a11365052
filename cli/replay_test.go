package cli_test

import (
	"os"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// editFlow replaces a text in feed.json.
func (s *site) editFlow(old, with string) {
	content, err := os.ReadFile(s.path("feed.json"))
	must(s.T, err)
	s.write("feed.json", strings.Replace(string(content), old, with, 1))
}

func TestReplayWithTheServerGone(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.flow("feed", settings{"RemotePostProc": "Delete"})
	s.editFlow(`"WriteRecords", "Settings": {"Path": "/out/feed/%BASENAME%.jsonl"}`, `"WriteTable", "Settings": {"Table": "t"}`)
	s.refused(2, "replay feed.json --file a.csv", "never run")
	s.upload("a.csv")
	s.run(0, "run feed.json --once")
	s.server.Close()

	s.refused(2, "replay feed.json", "--file")
	s.refused(2, "replay feed.json --since 12/04/2026", "is no date", "2026-04-12")
	s.refused(2, "replay feed --file a.csv", "give its file")
	s.refused(1, "replay feed.json --until 2020-01-01", "no such file")
	s.run(0, "replay feed.json --since 2020-1-1 --dry-run", "2 rows: /flowrun.db#t; source removed", "! write adds the rows", "nothing was changed")
	s.refused(1, "replay feed.json --file a.csv", "a second time", "AddFileName", "--yes")
	s.run(0, "replay feed.json --file a.csv --yes", "replayed 1 of 1 file")
	s.run(0, "runs feed last", "by replay", "replayed: /flowrun.db#t")
	s.run(0, "download feed --file a.csv", "id,item\n1,bolt\n2,nut\n")
	s.refused(1, "download feed --file a.csv --output db", "it is a table")
	s.keptSecrets()
}

func TestMendingAFlowThatIsRunning(t *testing.T) {
	s := newSite(t, sftptest.Config{})
	s.upload("a.csv", "c.csv")
	s.uploadText("b.csv", "id,item\n1,bolt\n2,nut,extra\n")
	running := s.start("run feed.json --param Every=50ms")
	running.Await("1 file failed")
	s.refused(1, "replay feed --file b.csv", "flowrun set-aside")
	s.refused(1, "set-aside feed --file a.csv", "no such file is failing")
	s.run(0, "set-aside feed", "b.csv: set aside, and kept as")
	running.Await("1 file set aside")
	s.holds(s.path("data/out/feed"), "a.jsonl", "c.jsonl")
	s.run(0, "state aside", "b.csv")

	s.Env = nil // the running process has the secrets
	must(t, os.Remove(s.path("data/out/feed/a.jsonl")))
	s.run(0, "replay feed --file a.csv", "replayed: /out/feed/a.jsonl")
	s.run(0, "download feed --file a.csv --output jsonl", `"bolt"`)
	s.editFlow("%BASENAME%", "new-%BASENAME%")
	s.refused(1, "replay feed.json --file a.csv", "older than the last change")
	running.Signal(os.Interrupt)
	running.Expect(0)
	s.holds(s.path("data/out/feed"), "a.jsonl", "c.jsonl")
}
