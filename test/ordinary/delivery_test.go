package ordinary

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/store/s3/s3test"
)

// zipped returns a zip with the entries that are given as a name and a content each.
func zipped(entries ...string) string {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	for i := 0; i < len(entries); i += 2 {
		entry, _ := w.Create(entries[i])
		_, _ = entry.Write([]byte(entries[i+1])) // into memory
	}
	w.Close()
	return packed.String()
}

func TestAnArchiveThatGivesNothingIsABadPart(t *testing.T) {
	var emptyTar bytes.Buffer
	tar.NewWriter(&emptyTar).Close()
	for name, content := range map[string]string{
		"empty.zip": zipped(), "folder.zip": zipped("export/", ""), "log.zip": zipped("error.log", "ORA-12541"),
		"empty.tar": emptyTar.String(), "empty.tar.gz": gzipped(emptyTar.String()),
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, "Local")
			f.load(removals["Delete"], replace, Node("Unzip", Settings{"EntryPattern": "*.csv"}))
			f.put("0.zip", zipped("0.csv", "id\n0\n"))
			f.expectIDs("0")
			f.put("1.zip", zipped("1.csv", "id\n1\n"))
			f.put(name, content)
			f.MustFail(name, "no file")
			f.checkIDs("0")
			f.must(os.Remove(filepath.Join(f.In, name)))
			f.expectIDs("1")
		})
	}
}

func TestAnArchiveMayBeForAnotherUnzip(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(removals["Delete"], replace, Node("Unzip", Settings{"EntryPattern": "*.csv"}))
	f.Chain("readfile", Node("Unzip", Settings{"EntryPattern": "*.pdf"}).As("papers"), Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	f.put("1.zip", zipped("1.csv", "id\n1\n"))
	f.put("2.zip", zipped("2.pdf", "%PDF"))
	f.expectIDs("1")
	f.Expect("out", map[string]string{"2.pdf": "%PDF"})
}

func TestTouchedDeliveriesDoNotComeBack(t *testing.T) {
	onEachProtocol(t, func(f *feed) {
		touch := func(parts ...string) {
			for _, part := range parts {
				f.put(part+".csv", "id\n"+part+"\n")
			}
		}
		f.snapshot(nil)
		f.expectIDs("1 2 3")
		touch("0", "1", "2", "3")
		if run := f.expectIDs("1 2 3"); run.Files != 0 {
			t.Errorf("%d files that were only touched were taken", run.Files)
		}
		touch("0", "4")
		f.expectIDs("4")
		touch("4", "5") // the latest delivery is sent again, with one part more
		f.expectIDs("4 5")
	})
}

func TestAForgottenPartBringsTheOthersAlong(t *testing.T) {
	f := newFeed(t, "Local")
	f.snapshot(nil)
	f.expectIDs("1 2 3")
	f.forget("2.csv")
	f.expectIDs("1 2 3")
}

func TestEachPollLoadsAWholeDelivery(t *testing.T) {
	for name, test := range map[string]struct {
		source Settings
		want   string
	}{
		"by default":      {nil, "1 22"},
		"with all files":  {Settings{"DeduplicateFiles": false}, "0 1 22"},
		"with the newest": {Settings{"DeduplicateFiles": true, "MaxFiles": 1, "Descending": true}, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, "Local")
			poll := f.List(with(test.source, Settings{"PollingInterval": "1ms", "PollingTimeout": -1}))
			poll.Type = "PollFiles"
			f.loadFrom(poll, replace)
			f.put("0.csv", "id\n0\n")
			var flow *runner.Flow
			afterPolls := []func(){
				func() {
					f.put("1.csv", "id\n1\n")
					f.put("2.csv", "id\n2\n")
				},
				func() { f.put("2.csv", "id\n22\n") },
				func() {},
				func() { flow.Stop() },
			}
			f.Options.Observe = func(e host.Event) {
				if e.Kind == host.NodeStatus && e.Node == poll.ID && len(afterPolls) > 0 {
					afterPolls[0]()
					afterPolls = afterPolls[1:]
				}
			}
			flow, _ = f.Load()
			f.must(flow.Open())
			flow.RunOnce(t.Context())
			f.must(flow.Close())
			f.checkIDs(test.want)
		})
	}
}

func TestOlderThanHrsDoesNotSplitADelivery(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(with(removals["Delete"], Settings{"OlderThanHrs": 48}), replace)
	f.putAged("1.csv", "id\n1\n", 48*time.Hour+2*time.Minute)
	f.putAged("2.csv", "id\n2\n", 48*time.Hour-2*time.Minute)
	f.putAged("next.csv", "id\n3\n", 25*time.Hour)
	f.expectWaiting("", 1)
	f.edit(with(removals["Delete"], Settings{"OlderThanHrs": 47}))
	f.expectWaiting("1 2", 0)
}

func TestALatePartFailsTheRunIfTheOthersWereMovedFirst(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(nil, replace, f.onStream(func(string) { f.put("2.csv", "id\n2\n") }))
	f.Chain("collect.Files", Node("FileAction", Settings{"When": "First", "Action": "Move", "Destination": Settings{"TransferProtocol": "Local", "RemotePath": t.TempDir()}}))
	f.put("1.csv", "id\n1\n")
	f.MustFail("put them back")
	f.checkIDs("")
}

func TestTheRestOfADeliveryMayStillBeOnItsWayToABucket(t *testing.T) {
	f, bucket := newFeed(t, ""), s3test.Start(t)
	f.Connections["partner"] = Connection(bucket.Location)
	f.load(Settings{"SettleSeconds": 3600}, replace)
	bucket.Put("1.csv", "id\n1\n")
	f.expectWaiting("", 1)
	bucket.Put("2.csv", "id\n2\n")
	f.edit(Settings{"SettleSeconds": 0.05})
	f.expectIDs("1 2")
}

func TestTwoSourcesNeverReplaceATableWithTheFilesOfOne(t *testing.T) {
	f := newFeed(t, "Local")
	f.load(Settings{"FileNamePattern": "east*"}, replace)
	f.Chain("timer", f.List(Settings{"FileNamePattern": "west*"}))
	f.Wire("list", "readfile")
	f.put("east.csv", "id\n1\n")
	f.put("west.csv", "id\n2\n")
	f.expectIDs("1 2")
	f.put("west.csv", "id\n3\n")
	f.expectIDs("1 3")
	f.Chain("readfile", Node("WriteFile", Settings{"Path": "/out/%FILENAME%"}))
	f.expectInvalid("only the new files")
	for _, node := range f.Nodes {
		if node.ID == "collect" || node.ID == "list" {
			node.Settings["DeduplicateFiles"] = false
		}
	}
	f.expectIDs("1 3")
}
