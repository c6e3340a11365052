package listfiles_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

// lister is a rig that notes the files that ListFiles emits.
type lister struct {
	*Rig
	t    *testing.T
	seen []string
}

func newLister(t *testing.T, settings Settings, names ...string) *lister {
	l := &lister{t: t}
	type probe struct{}
	l.Rig = New(t, nodes.Builtin().With(engine.Processor("Probe", "", func(_ *probe, _ *engine.Call, file *pins.FileInfo) error {
		l.seen = append(l.seen, file.RelativePath)
		return nil
	})))
	l.Chain("timer", l.List(settings), Node("Probe", nil))
	for _, name := range names {
		l.Put(name, name)
	}
	return l
}

func (l *lister) expect(want string) {
	l.t.Helper()
	l.seen = nil
	l.MustRun()
	if got := strings.Join(l.seen, " "); got != want {
		l.t.Errorf("with %v\ngot  %s\nwant %s", l.Nodes[1].Settings, got, want)
	}
}

func (l *lister) must(err error) {
	l.t.Helper()
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lister) touch(name string, age time.Duration) {
	l.must(os.Chtimes(filepath.Join(l.In, name), time.Now().Add(-age), time.Now().Add(-age)))
}

func TestPatterns(t *testing.T) {
	tree := []string{"a.csv", "B.CSV", "acsv", "c.txt", "c.txt.part", "d.csv.filepart", "~$e.csv", ".flowrun-x-1.tmp", "sub/x.csv", "sub/deep/y.csv"}
	for _, c := range []struct {
		settings Settings
		want     string
	}{
		{nil, "B.CSV a.csv acsv c.txt"},
		{Settings{"FileNamePattern": "*.csv"}, "B.CSV a.csv"},
		{Settings{"FileNamePattern": "*.csv", "CaseSensitive": true}, "a.csv"},
		{Settings{"FileNamePattern": []string{"*.{csv,txt}", "![a-b].*"}}, "c.txt"},
		{Settings{"FileNamePattern": "!*.csv"}, "acsv c.txt"},
		{Settings{"FileNamePattern": "[!a].???", "ExcludePattern": "*.TXT"}, "B.CSV"},
		{Settings{"FileNamePattern": []string{"*.part", "~$*"}}, "c.txt.part ~$e.csv"},
		{Settings{"FileNamePattern": "*part"}, ""},
		{Settings{"FileNamePattern": "a.csv|c", "PatternSyntax": "Regex"}, "a.csv"},
		{Settings{"FileNamePattern": "b.csv", "PatternSyntax": "Exact"}, "B.CSV"},
		{Settings{"FileNamePattern": "*.csv", "RecurseSubDirs": true}, "B.CSV a.csv sub/deep/y.csv sub/x.csv"},
		{Settings{"FileNamePattern": "*.csv", "RecurseSubDirs": true, "MaxDepth": 1}, "B.CSV a.csv sub/x.csv"},
		{Settings{"FileNamePattern": "*.csv", "RecurseSubDirs": true, "MatchOn": "Path"}, "B.CSV a.csv"},
		{Settings{"FileNamePattern": "sub/*.csv", "RecurseSubDirs": true}, "sub/x.csv"},
		{Settings{"FileNamePattern": "sub/**/*.csv", "RecurseSubDirs": true}, "sub/deep/y.csv sub/x.csv"},
	} {
		newLister(t, c.settings, tree...).expect(c.want)
	}
}

func TestAgeOrderAndCounts(t *testing.T) {
	twoDaysAgo := time.Now().Add(-48 * time.Hour).Format(time.RFC3339)
	for _, c := range []struct {
		settings Settings
		want     string
	}{
		{Settings{"OlderThanHrs": 1.5}, "a ccc"},
		{Settings{"ModifiedAfter": twoDaysAgo}, "a bbbb"},
		{Settings{"OrderBy": "Modified"}, "ccc a bbbb"},
		{Settings{"OrderBy": "Size", "Descending": true, "MaxFiles": 2, "MinFiles": 3}, "bbbb ccc"},
	} {
		l := newLister(t, c.settings, "a", "bbbb", "ccc")
		l.touch("a", 2*time.Hour)
		l.touch("bbbb", time.Hour)
		l.expect(c.want)
	}
}

func TestLimitsCountOnlyNewFiles(t *testing.T) {
	l := newLister(t, Settings{"MaxFiles": 2, "MinFiles": 1, "DeduplicateFiles": true}, "a", "b", "c")
	l.expect("a b")
	l.expect("c")
	l.MustFail("0 new files", "MinFiles")
}

func TestMinFilesSeesDuplicatesByContent(t *testing.T) {
	l := newLister(t, Settings{"MinFiles": 1, "DeduplicateFiles": true, "DeduplicateBy": "Content"}, "a")
	l.expect("a")
	l.MustFail("0 new files", "MinFiles")
}

func TestTheLastDeliverysMarkerDoesNotVouchForAFreshFile(t *testing.T) {
	l := newLister(t, Settings{"DoneFile": "%FILENAME%.ok", "ConfirmComplete": "None"}, "a", "a.ok", "b", "b.ok", "c", "c.ok")
	l.touch("a", time.Minute)
	l.touch("b", time.Minute)
	l.touch("b.ok", time.Minute)
	l.touch("c", time.Hour)
	l.expect("b c")
}

func TestDoneFile(t *testing.T) {
	newLister(t, Settings{"DoneFile": "%FILENAME%.ok", "RecurseSubDirs": true}, "a", "a.OK", "b", "sub/a", "sub/b", "sub/b.ok").expect("a sub/b")
	newLister(t, Settings{"DoneFile": "READY"}, "a", "b", "READY").expect("a b")
}

func TestLinksGiveEachFileOnceAndLoopsEnd(t *testing.T) {
	l, elsewhere := newLister(t, Settings{"RecurseSubDirs": true, "FollowLinks": true, "SettleSeconds": 0}, "sub/a"), t.TempDir()
	l.must(os.WriteFile(filepath.Join(elsewhere, "b"), nil, 0o666))
	for link, target := range map[string]string{"again": "sub", "sub/up": "..", "far": elsewhere, "farther": elsewhere, "broken": "nowhere"} {
		l.must(os.Symlink(target, filepath.Join(l.In, link)))
	}
	l.must(os.Symlink(l.In, filepath.Join(elsewhere, "back")))
	l.touch("far/b", time.Hour)
	l.expect("far/b sub/a")
}

func TestDeduplicateBy(t *testing.T) {
	for by, want := range map[string][2]string{
		"Path":    {"a sub/a twin", ""},
		"Name":    {"a twin", ""},
		"Version": {"a sub/a twin", "a sub/a"},
		"Content": {"a sub/a", "a"},
	} {
		l := newLister(t, Settings{"DeduplicateFiles": true, "DeduplicateBy": by, "RecurseSubDirs": true}, "a", "sub/a")
		l.Put("twin", "a")
		l.expect(want[0])
		l.expect("")
		l.Put("a", "changed")
		l.touch("sub/a", time.Hour)
		l.expect(want[1])
		if warned := strings.Contains(l.Log(), "has changed"); warned != (by == "Path" || by == "Name") {
			t.Errorf("by %s, the log is:\n%s", by, l.Log())
		}
	}
}

func TestSaltAndForgetWhenGone(t *testing.T) {
	l := newLister(t, Settings{"DeduplicateFiles": true, "DuplicateRaiseError": true}, "a", "b")
	settings := l.Nodes[1].Settings
	l.expect("a b")
	settings["DeduplicateHashSalt"] = "another"
	l.expect("a b")

	settings["ForgetWhenGone"], settings["FileNamePattern"] = true, "nothing"
	l.must(os.Remove(filepath.Join(l.In, "a")))
	l.expect("")
	settings["FileNamePattern"] = "*"
	l.Put("a", "back")
	l.expect("a")
	if strings.Count(l.Log(), "level=ERROR") != 1 {
		t.Errorf("want one error, for b:\n%s", l.Log())
	}
}

func TestRemoteFilesAreReadWhereTheyAre(t *testing.T) {
	rig := New(t, nodes.Builtin())
	server, err := sftptest.Start(sftptest.Config{Dir: rig.In, MaxConnections: 1})
	if err != nil {
		t.Fatal(err)
	}
	defer server.Close()
	rig.Connections["partner"] = Connection(server.Location())
	rig.Put("a", strings.Repeat("a", 1<<20))
	rig.Chain("timer", rig.List(Settings{"Connection": "partner"}), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	rig.Chain("readfile", Node("WriteFile", Settings{"Path": "back/%FILENAME%", "Connection": "partner"}).As("back"))
	rig.MustRun()
	rig.Expect("out", map[string]string{"a": strings.Repeat("a", 1<<20)})
	rig.Expect(filepath.Join(rig.In, "back"), rig.Files("out"))
}
