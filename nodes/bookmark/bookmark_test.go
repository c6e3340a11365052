package bookmark_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

type feed struct {
	*Rig
	t *testing.T
}

// newFeed writes the ids of the new rows. An id that is no number fails its file, behind the bookmark.
func newFeed(t *testing.T) feed {
	rig := New(t, nodes.Builtin())
	rig.Chain("timer", rig.List(Settings{"OnFileError": "Continue", "DeduplicateFiles": false}), Node("ReadFile", nil), Node("CsvDecoder", Settings{"AddFileName": true}),
		Node("Bookmark", Settings{"Field": "at"}), Node("Map", Settings{"Set": Settings{"id": "int(Row.id)"}, "Drop": []string{"at", "_file"}}),
		Node("WriteRecords", Settings{"Path": "/out/ids.csv", "BatchScope": "list"}))
	return feed{rig, t}
}

func (f feed) expect(want string) {
	f.t.Helper()
	if got := strings.Join(strings.Fields(strings.TrimPrefix(f.Files("out")["ids.csv"], "id")), " "); got != want {
		f.t.Errorf("passed %.80q, want %q", got, want)
	}
	os.RemoveAll(filepath.Join(f.Options.DataDir, "out"))
}

func TestOnlyNewRowsPass(t *testing.T) {
	f := newFeed(t)
	f.Put("a.csv", "id,at\n1,2026-01-03\n")
	f.Put("b.csv", "id,at\n2,2026-01-01\n3,2026-01-03\n")
	f.MustRun()
	f.expect("1 2 3")
	f.MustRun()
	f.expect("")
	f.Put("c.csv", "AT,id\n2026-01-03,1\n2026-01-03T01:00:00+01:00,4\n2026-01-02,5\n")
	f.MustRun()
	f.expect("4")
	f.Put("d.csv", "id,at\n6,2026-01-03 00:00:01\n")
	f.MustRun()
	f.expect("6")
	f.MustRun()
	f.expect("")
}

func TestAFailedFileLeavesTheBookmark(t *testing.T) {
	f := newFeed(t)
	f.Put("a.csv", "id,at\n1,9\n")
	f.Put("b.csv", "id,at\nx,100\n")
	f.Put("c.csv", "id,at\n3,10\n")
	f.MustFail("b.csv")
	f.expect("1 3")
	f.Put("b.csv", "id,at\n2,11\n")
	f.MustRun()
	f.expect("2")
}

func TestDroppedRowsAreCounted(t *testing.T) {
	f := newFeed(t)
	f.Put("a.csv", "id,at\n1,1\nx,2\n")
	f.Put("b.csv", "id,at\n3,3\n4,4\n")
	f.MustFail("a.csv")
	f.expect("3 4")
	f.Put("a.csv", "id,at\n1,1\n2,2\n")
	f.Put("b.csv", "id,at\n3,3\n4,4\n5,5\n")
	f.MustFail("a.csv", "all its rows are below the bookmark, 4")
	f.expect("5")
	for _, want := range []string{`ERROR.*a.csv has not been seen before`, `INFO.*file=b.csv bookmark=4 dropped=2 passed=1`} {
		if !regexp.MustCompile(want).MatchString(f.Log()) {
			t.Errorf("the log lacks %s:\n%s", want, f.Log())
		}
	}
}

func TestManyRowsAtOneValue(t *testing.T) {
	f, table := newFeed(t), []byte("id,at\n")
	for id := range 60_000 {
		table = fmt.Appendf(table, "%d,2026-01-01\n", id)
	}
	f.Put("a.csv", string(table))
	f.MustRun()
	os.RemoveAll(filepath.Join(f.Options.DataDir, "out"))
	f.Put("a.csv", string(table)+"-1,2026-01-01\n")
	f.MustRun()
	f.expect("-1")
}

func TestValuesWithoutAnOrderFail(t *testing.T) {
	for value, want := range map[string]string{"31/01/2026": "ISO form", "": "neither a number", "2026-01-01": "cannot be compared"} {
		f := newFeed(t)
		f.Put("a.csv", "id,at\n1,5\n2,"+value+"\n")
		f.MustFail("a.csv, row 2", want)
	}
}
