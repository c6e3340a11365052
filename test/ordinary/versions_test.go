package ordinary

import (
	"bytes"
	"compress/gzip"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/state"
)

func TestAFileIsTakenAgainOnlyWhenItsContentChanges(t *testing.T) {
	for _, kind := range []string{"CollectFiles", "ListFiles"} {
		t.Run(kind, func(t *testing.T) {
			onEachProtocol(t, func(f *feed) {
				if kind == "ListFiles" {
					f.loadFrom(f.List(Settings{"Connection": "partner"}), nil)
				} else {
					f.load(nil, nil)
				}
				f.put("a.csv", "id\n1\n")
				f.expectIDs("1")
				f.expectIDs("1")
				f.put("a.csv", "id\n1\n") // only touched
				f.expectIDs("1")
				f.put("a.csv", "id\n2\n")
				f.expectIDs("1 2")
				f.put("a.csv", "id\n1\n")
				f.expectIDs("1 2 1")
				f.Nodes[1].Settings["DeduplicateFiles"] = false
				f.expectIDs("1 2 1 1")
			})
		})
	}
}

func TestTheSameBytesAfterARemovalAreANewDelivery(t *testing.T) {
	for name, removal := range removals {
		t.Run(name, func(t *testing.T) {
			onEachProtocol(t, func(f *feed) {
				f.load(removal, nil)
				for _, want := range []string{"1", "1 1"} {
					f.puts = 0 // the same time too
					f.put("a.csv", "id\n1\n")
					f.expectIDs(want)
					f.expectIDs(want)
				}
				f.put("a.csv", "id\n1\n2\n")
				f.expectIDs("1 1 1 2")
			})
		})
	}
}

func TestNoEditMakesASourceForget(t *testing.T) {
	by := func(identity string) Settings { return Settings{"DeduplicateFiles": true, "DeduplicateBy": identity} }
	edits := []Settings{nil, by("Path"), by("Name"), by("Version"), by("Content"), removals["Delete"], removals["Rename"], removals["Move"]}
	for _, first := range edits {
		f := newFeed(t, "Local")
		f.load(with(first, Settings{"RecurseSubDirs": true}), nil)
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1")
		for _, next := range edits {
			f.edit(with(next, Settings{"RecurseSubDirs": true}))
			f.expectIDs("1")
		}
	}
}

func TestAnEditedFolderKeepsItsFiles(t *testing.T) {
	f := newFeed(t, "SFTP")
	f.load(Settings{"RemotePath": "/out"}, nil)
	f.put("out/a.csv", "id\n1\n")
	f.expectIDs("1")
	f.edit(Settings{"RemotePath": "/", "RecurseSubDirs": true})
	f.expectIDs("1")
	f.edit(Settings{"RemotePath": "/out"})
	f.expectIDs("1")
	f.must(os.Rename(filepath.Join(f.In, "out"), filepath.Join(f.In, "moved")))
	f.edit(Settings{"RemotePath": "/moved"})
	f.expectIDs("1")
	f.put("another/a.csv", "id\n1\n") // another file, by its time
	f.edit(Settings{"RemotePath": "/another"})
	f.expectIDs("1 1")
}

func TestTwoSourcesOfOneFolderEachGetTheFiles(t *testing.T) {
	f := newFeed(t, "SFTP")
	f.load(Settings{"RemotePostProc": "Copy", "ArchiveFolder": "copies"}, nil)
	f.Chain("timer", f.List(Settings{"Connection": "partner"}), Node("ReadFile", nil).As("read"), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	f.put("a.csv", "id\n1\n")
	f.expectIDs("1")
	f.expectIDs("1")
	f.Expect("out", map[string]string{"a.csv": "id\n1\n"})
}

func TestADuplicateThatDiffersIsKeptAndShown(t *testing.T) {
	for _, by := range []string{"Path", "Name"} {
		f := newFeed(t, "SFTP")
		f.load(Settings{"DeduplicateFiles": true, "DeduplicateBy": by, "RemotePostProc": "Delete"}, nil)
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1")
		f.put("a.csv", "id\n1\n")
		if run := f.expectIDs("1"); run.Skipped != 1 || run.Differing != 0 {
			t.Errorf("by %s, the same bytes gave %+v", by, run)
		}
		f.put("a.csv", "id\n2\n")
		for range 2 {
			if run := f.expectIDs("1"); run.Differing != 1 {
				t.Errorf("by %s, other bytes gave %+v", by, run)
			}
		}
		f.Expect(f.In, map[string]string{"a.csv": "id\n2\n"})
		receipts := f.receipts()
		kept, err := os.ReadFile(filepath.Join(f.Options.DataDir, receipts[len(receipts)-1].Original))
		if len(receipts) != 2 || !receipts[1].Skipped || string(kept) != "id\n2\n" {
			t.Errorf("by %s, the receipts are %+v, and the original is %q (%v)", by, receipts, kept, err)
		}
		f.edit(Settings{"DeduplicateFiles": true, "DeduplicateBy": "Version"})
		f.expectIDs("1 2")
	}
}

func TestAFileThatContinuesACutOffOneFails(t *testing.T) {
	for name, removal := range map[string]Settings{"Stays": nil, "Delete": removals["Delete"], "Rename": removals["Rename"], "Move": removals["Move"]} {
		t.Run(name, func(t *testing.T) {
			onEachProtocol(t, func(f *feed) {
				f.load(removal, nil)
				f.put("a.csv", "id\n1\n2")
				f.expectIDs("1 2")
				f.put("a.csv", "id\n1\n25\n3\n")
				f.MustFail("cut off", "2 rows", "flowrun state forget 'test' 'a.csv'")
				f.checkIDs("1 2")
				f.withState(func(s *state.Store) error {
					_, err := s.Forget(func(state.Receipt) bool { return true })
					return err
				})
				f.expectIDs("1 2 1 25 3")
			})
		})
	}
}

func TestTheRemedyForACutOffFileNamesItsBookmark(t *testing.T) {
	f := newFeed(t, "Local")
	f.Chain("timer", f.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil), Node("Bookmark", Settings{"Field": "id"}), Node("WriteTable", Settings{"Table": "t"}))
	f.put("a.csv", "id\n1\n2")
	f.expectIDs("1 2")
	f.put("a.csv", "id\n1\n25\n")
	f.MustFail("cut off", "forget-bookmark")
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = w.Write([]byte(text)) // into memory
	w.Close()
	return packed.String()
}

func TestAnArchiveThatContinuesACutOffOneFails(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(removals["Delete"], nil, Node("Unzip", nil))
	f.put("a.csv.gz", gzipped("id\n1\n"))
	f.expectIDs("1")
	f.put("a.csv.gz", gzipped("id\n1\n")+gzipped("2\n"))
	f.MustFail("cut off")
	f.checkIDs("1")
	if entries := f.receipts()[0].Entries; len(entries) != 1 || entries[0] != "a.csv" {
		t.Errorf("the receipt lists the entries %q", entries)
	}
}

func TestAGrownFileGivesOnlyItsNewRows(t *testing.T) {
	for name, versions := range map[string][]string{
		"with line ends":     {"id\n1\n", "id\n1\n2\n", "id\n1\n2\n3\n4\n"},
		"without a last one": {"id\r\n1", "id\r\n1\r\n2", "id\r\n1\r\n2\r\n3\r\n4"},
	} {
		t.Run(name, func(t *testing.T) {
			onEachProtocol(t, func(f *feed) {
				f.load(nil, nil)
				f.Chain("readfile", Node("WriteFile", Settings{"Path": "/out/%FILENAME%", "IfExists": "Replace"}))
				for i, want := range []string{"1", "1 2", "1 2 3 4"} {
					f.put("log.csv", versions[i])
					f.expectIDs(want)
					f.Expect("out", map[string]string{"log.csv": versions[i]})
				}
			})
		})
	}
}

func TestAGrownFileIsWholeWhereRowsAreReplaced(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(nil, Settings{"Mode": "Replace"})
	f.put("log.csv", "id\n1\n")
	f.expectIDs("1")
	f.put("log.csv", "id\n1\n2\n")
	f.expectIDs("1 2")
	f.Chain("csvdecoder", Node("WriteTable", Settings{"Table": "history"}).As("history"))
	f.put("log.csv", "id\n1\n2\n3\n")
	f.MustFail("history would get its old rows again", "Take its 2 rows back", "Bookmark")
	f.checkIDs("1 2")
}

func TestAGrownFileGivesOnlyItsNewRowsInAsciiMode(t *testing.T) {
	for _, kind := range []string{"CollectFiles", "ListFiles"} {
		f := newFeed(t, "FTP")
		f.Connections["partner"]["TransferMode"] = "Ascii"
		if kind == "ListFiles" {
			f.loadFrom(f.List(Settings{"Connection": "partner"}), nil)
		} else {
			f.load(nil, nil)
		}
		f.put("log.csv", "id\r\n1\r\n")
		f.expectIDs("1")
		f.put("log.csv", "id\r\n1\r\n2\r\n")
		f.expectIDs("1 2")
	}
}

func TestAGrownFileGivesOnlyItsNewRowsToAnOutputWithANewName(t *testing.T) {
	f := newFeed(t, "Local")
	f.Chain("timer", f.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil),
		Node("WriteRecords", Settings{"Path": "/out/%BASENAME%-%RUNID%.jsonl", "IfExists": "Replace"}))
	for _, content := range []string{"id\n1\n", "id\n1\n2\n"} {
		f.put("log.csv", content)
		f.MustRun()
	}
	if got := slices.Sorted(maps.Values(f.Files("out"))); !slices.Equal(got, []string{`{"id":"1"}` + "\n", `{"id":"2"}` + "\n"}) {
		t.Errorf("the outputs are %q", got)
	}
}

func TestAForgottenFileStaysForgottenOnceItsReceiptIsDropped(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(Settings{"DeduplicateFiles": true, "DeduplicateBy": "Content"}, nil)
	f.put("a.csv", "id\n1\n")
	f.expectIDs("1")
	f.forget("a.csv")
	drop := f.receipts()[0].Change()
	drop.Value = nil
	f.withState(func(s *state.Store) error { return s.Write([]state.Change{drop}) })
	f.expectIDs("1 1")
}

func TestEqualFilesOfOneNameEachKeepTheirOriginal(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(Settings{"RecurseSubDirs": true}, nil)
	f.put("east/a.csv", "id\n1\n")
	f.put("west/a.csv", "id\n1\n")
	f.expectIDs("1 1")
	// With KeepLocalDays 0, the commit of the first would otherwise remove what the second is read from.
	if receipts := f.receipts(); receipts[0].Original == receipts[1].Original {
		t.Errorf("both have the original %s", receipts[0].Original)
	}
}

func TestAFileThatAnotherSourceRemovedIsANewDelivery(t *testing.T) {
	onEachProtocol(t, func(f *feed) {
		f.load(nil, nil)
		f.Chain("collect.Continue", f.List(Settings{"Connection": "partner"}))
		f.Chain("list.Files", Node("FileAction", Settings{"Action": "Delete", "MaxFilesToDelete": 10}))
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1")
		f.put("a.csv", "id\n1\n")
		f.expectIDs("1 1")
		f.put("a.csv", "id\n1\n2\n")
		f.expectIDs("1 1 1 2")

		sent := time.Now().Add(-48 * time.Hour)
		for _, want := range []string{"1 1 1 2 3", "1 1 1 2 3 3"} { // an upload that keeps the file's time
			f.Put("a.csv", "id\n3\n")
			f.must(os.Chtimes(filepath.Join(f.In, "a.csv"), sent, sent))
			f.expectIDs(want)
			f.expectIDs(want)
		}
	})
}

func TestALargeFileIsKnownAgainByItsChecksum(t *testing.T) {
	f, large := newFeed(t, "Local"), strings.Repeat("\x01large\n", 10<<20)
	f.Chain("timer", f.List(nil), Node("ReadFile", nil), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	expect := func(files int64) {
		t.Helper()
		if run := f.MustRun(); run.Files != files {
			t.Fatalf("the run took %d files, want %d", run.Files, files)
		}
	}
	f.put("a", large)
	expect(1)
	if digest := f.receipts()[0].Digest; !strings.HasPrefix(digest, "xxh64:") {
		t.Errorf("the digest is %s", digest)
	}
	f.put("a", large)
	expect(0)
	f.Nodes[1].Settings["DeduplicateFiles"], f.Nodes[1].Settings["DeduplicateBy"] = true, "Content"
	f.must(os.Link(filepath.Join(f.In, "a"), filepath.Join(f.In, "copy")))
	expect(0)
	f.put("a", large+"more")
	f.MustFail("cut off")
}
