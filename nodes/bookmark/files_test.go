package bookmark_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/nodes/bookmark"
	"github.com/flowrun/flowrun/state"
)

// newDeletingFeed is newFeed with a source that deletes its files, and these nodes before the decoder.
func newDeletingFeed(t *testing.T, readers ...FlowNode) feed {
	rig := New(t, nodes.Builtin())
	chain := append([]FlowNode{rig.Collect(Settings{"RemotePostProc": "Delete"}).As("collect")}, readers...)
	rig.Chain("timer", append(chain, Node("CsvDecoder", nil), Node("Bookmark", Settings{"Field": "at"}),
		Node("Map", Settings{"Drop": []string{"at"}}), Node("WriteRecords", Settings{"Path": "/out/ids.csv", "BatchScope": "collect"}))...)
	return feed{rig, t}
}

func (f feed) withState(work func(state.Backend) error) {
	f.t.Helper()
	backend, err := state.Own(f.Options.DataDir, "test")
	if err == nil {
		err = errors.Join(work(backend), backend.Close())
	}
	if err != nil {
		f.t.Fatal(err)
	}
}

func TestALateFileFailsUntilTheRemedy(t *testing.T) {
	for _, mode := range []string{"Always", "Never"} {
		f := newDeletingFeed(t, Node("ReadFile", Settings{"BatchMode": mode}))
		f.Put("b.csv", "id,at\n1,2026-01-01\n")
		f.Put("c.csv", "id,at\n3,2026-01-03\n")
		f.MustRun()
		f.expect("1 3")

		late := "id,at\n2,2026-01-01\n" // as long as b.csv, and with the same dates
		f.Put("late.csv", late)
		f.MustFail("late.csv", "flowrun state forget-bookmark test bookmark")
		f.MustFail("late.csv")
		f.Expect(f.In, map[string]string{"late.csv": late})
		f.withState(func(backend state.Backend) error {
			_, err := bookmark.Forget(backend, "bookmark")
			return err
		})
		f.MustRun()
		f.expect("2")
	}
}

func TestACopyOfAnOldFileIsDropped(t *testing.T) {
	f := newDeletingFeed(t, Node("ReadFile", nil))
	f.Put("monday.csv", "id,at\n1,1\n2,2\n")
	f.Put("tuesday.csv", "id,at\n1,1\n2,2\n3,3\n")
	f.MustRun()
	f.expect("1 2 3")
	f.Put("again.csv", "AT;id\r\n2;2\r\n1;1\r\n")
	f.Put("quiet.csv", "id,at\n")
	f.MustRun()
	f.expect("")
}

func TestAnEditOfTheFlowLeavesOldFilesSeen(t *testing.T) {
	f := newFeed(t)
	f.Put("a.csv", "id,at\n1,01\n")
	f.Put("b.csv", "id,at\n2,02\n")
	f.MustRun()
	f.expect("1 2")
	f.Put("c.csv", "id,at\n3,03\n")
	for _, node := range f.Nodes {
		if node.Type == "CsvDecoder" {
			node.Settings["Columns"] = []Settings{{"Name": "at", "Type": "integer"}}
		}
	}
	f.MustRun()
	if got := f.Files("out")["ids.csv"]; strings.Contains(got, "1") || !strings.Contains(got, "3") {
		t.Errorf("passed %q", got)
	}
}

func TestALateEntryFailsItsArchive(t *testing.T) {
	for _, entries := range [][]string{{"1,1", "9,9"}, {"9,9", "1,1"}} {
		f := newDeletingFeed(t, Node("ReadFile", nil), Node("Unzip", nil))
		put := func(name string, rows ...string) {
			var packed bytes.Buffer
			archive := zip.NewWriter(&packed)
			for _, row := range rows {
				entry, _ := archive.Create("row" + row[:1] + ".csv")
				fmt.Fprintf(entry, "id,at\n%s\n", row)
			}
			archive.Close()
			f.Put(name, packed.String())
		}
		put("a.zip", "5,5")
		f.MustRun()
		f.expect("5")
		put("b.zip", entries...)
		f.MustFail("row1.csv has not been seen")
		f.expect("")
	}
}

func TestARowInTwoFilesOfARunPassesOnce(t *testing.T) {
	f := newFeed(t)
	f.Put("a.csv", "id,at\n1,1\n2,2\n2,2\n")
	f.Put("b.csv", "id,at\n1,1\n3,3\nx,4\n")
	f.Put("c.csv", "id,at\n1,1\n2,2\n2,2\n3,3\n")
	f.MustFail("b.csv")
	f.expect("1 2 2 3")
}

func TestABookmarkStoredWithoutItsFiles(t *testing.T) {
	f := newFeed(t)
	f.Put("old.csv", "id,at\n1,1\n")
	f.MustRun() // which leaves a receipt
	f.expect("1")
	moved := time.Now().Add(-72 * time.Hour)
	f.withState(func(backend state.Backend) error {
		record := fmt.Sprintf(`{"Node":"bookmark","Field":"at","Value":"5","Rows":0,"Chunks":0,"Moved":%q}`, moved.Format(time.RFC3339))
		_, err := bookmark.Forget(backend, "bookmark")
		return errors.Join(err, os.Chtimes(filepath.Join(f.In, "old.csv"), moved, moved.Add(-time.Hour)),
			backend.Write([]state.Change{{Table: "bookmarks", Key: "bookmark\x00at", Value: []byte(record)}}))
	})
	f.Put("new.csv", "id,at\n4,4\n6,6\n")
	f.MustRun()
	f.expect("6")
	f.Put("late.csv", "id,at\n2,2\n")
	if err := os.Chtimes(filepath.Join(f.In, "late.csv"), moved, moved.Add(time.Hour)); err != nil {
		t.Fatal(err)
	}
	if run := f.MustFail("late.csv"); run.FailedFiles != 1 {
		t.Errorf("%d files failed", run.FailedFiles)
	}
	// An upload can keep a time from before the bookmark moved.
	if err := os.Chtimes(filepath.Join(f.In, "late.csv"), moved, moved.Add(-time.Hour)); err != nil {
		t.Fatal(err)
	}
	if run := f.MustFail("late.csv"); run.FailedFiles != 1 {
		t.Errorf("%d files failed", run.FailedFiles)
	}
}

func TestAValueFarBeyondTheOthersWarns(t *testing.T) {
	inDays := func(days int) string { return time.Now().AddDate(0, 0, days).Format(time.DateOnly) }
	for values, want := range map[string]bool{
		"2026-01-01 9999-12-31 2026-01-02": true, "9999-12-31": true, "9999-12-30 9999-12-31": true, inDays(0) + " " + inDays(3650): true,
		"17 99999999 18": true, "20260101 99991231": true,
		"1970-01-01 " + inDays(0): false, inDays(400) + " " + inDays(401): false, "1 2 500": false, "20251231 20260101": false, "99999999": false,
	} {
		f := newFeed(t)
		f.Put("a.csv", "id,at\n1,"+strings.ReplaceAll(values, " ", "\n1,")+"\n")
		f.MustRun()
		f.MustRun()
		if warnings := strings.Count(f.Log(), "far beyond the others"); warnings > 1 || (warnings == 1) != want {
			t.Errorf("%s: %d warnings", values, warnings)
		}
	}
}
