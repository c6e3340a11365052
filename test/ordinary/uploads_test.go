package ordinary

import (
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/store/sftp/sftptest"
)

func (f *feed) expectWaiting(ids string, files int64) {
	f.t.Helper()
	if run := f.expectIDs(ids); run.Waiting != files {
		f.t.Fatalf("%d files are left for a later run, want %d\n%s", run.Waiting, files, f.Log())
	}
}

func TestAYoungFileIsLeftUntilItHasBeenQuiet(t *testing.T) {
	for _, protocol := range []string{"SFTP", "FTP"} {
		t.Run(protocol, func(t *testing.T) {
			t.Parallel()
			f := newFeed(t, protocol)
			f.load(Settings{"SettleSeconds": 3600}, nil)
			f.put("old.csv", "id\n1\n")
			f.putAged("young.csv", "id\n2\n", 0)
			f.expectWaiting("1", 1)
			f.expectLog("unchanged for 1h")
			// The last listing lacked it, so it is young whatever the server's clock says.
			f.putAged("behind.csv", "id\n3\n", 5*time.Hour)
			f.expectWaiting("1", 2)
			f.edit(Settings{"SettleSeconds": 0.2})
			f.expectWaiting("1 3 2", 0)
		})
	}
}

func TestTheQuietPeriodCountsAcrossRunsByOurOwnClock(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "SFTP")
	f.load(Settings{"SettleSeconds": 3600}, nil)
	f.putAged("ahead.csv", "id\n1\n", -5*time.Hour)
	f.expectWaiting("", 1)
	time.Sleep(300 * time.Millisecond)
	f.edit(Settings{"SettleSeconds": 0.2})
	before := len(f.Log())
	f.expectWaiting("1", 0)
	if said := f.Log()[before:]; said != "" {
		t.Errorf("the second run should not have waited: %s", said)
	}
}

func TestAFileThatOnlySeemsOldGetsASecondLook(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "")
	var opened, grown atomic.Bool
	f.serveSFTP(sftptest.Config{OnRequest: func(request string) {
		if request == "open" {
			opened.Store(true)
		} else if request == "stat" && opened.Load() && !grown.Swap(true) {
			f.putAged("a.csv", "id\n1\n2\n", time.Hour)
		}
	}})
	f.load(Settings{"SettleSeconds": 0.2}, nil)
	f.putAged("a.csv", "id\n1\n", time.Hour)
	f.expectWaiting("", 1)
	f.expectIDs("1 2")
}

func TestALocalFileWaitsExactlyWhileItIsOpen(t *testing.T) {
	t.Parallel()
	f := newFeed(t, "Local")
	f.load(removals["Delete"], nil)
	f.putAged("a.csv", "id\n1\n", time.Hour)
	writer, err := os.OpenFile(filepath.Join(f.In, "a.csv"), os.O_WRONLY|os.O_APPEND, 0)
	f.must(err)
	if runtime.GOOS == "darwin" { // which cannot tell, so that only the time counts
		f.Nodes[1].Settings["SettleSeconds"] = 0.1
	} else {
		f.expectWaiting("", 1)
		f.expectLog("open for writing")
	}
	_, err = writer.WriteString("2\n")
	f.must(err)
	f.must(writer.Close())
	f.expectWaiting("1 2", 0)
}

func TestFilesThatLookUnfinishedWaitLonger(t *testing.T) {
	for _, kind := range []string{"CollectFiles", "ListFiles"} {
		for _, protocol := range []string{"SFTP", "FTP"} {
			t.Run(kind+protocol, func(t *testing.T) {
				t.Parallel()
				f := newFeed(t, protocol)
				source := f.Collect(Settings{"Connection": "partner", "SettleSeconds": 0.05})
				if source.Type = kind; kind == "ListFiles" {
					delete(source.Settings, "LocalFileGroup")
				}
				f.loadFrom(source, nil)
				f.put("monday.csv", "id\n1\n")
				f.expectIDs("1")
				f.putAged("tuesday.csv", "id\n2", 3*time.Minute)
				f.putAged("empty.csv", "", 3*time.Minute)
				f.expectWaiting("1", 2)
				f.expectLog("mid-line")
				f.putAged("tuesday.csv", "id\n25\n", 0)
				f.expectWaiting("1 25", 1)
			})
		}
	}
}

func TestADoneFileOrTheSourcesHabitVouchesForALastLineWithoutEnd(t *testing.T) {
	f := newFeed(t, "SFTP")
	f.load(Settings{"SettleSeconds": 0.05}, nil)
	f.put("1.csv", "id\n1")
	f.put("2.csv", "id\n2\n")
	f.putAged("3.csv", "id\n3", time.Minute)
	f.expectIDs("1 2 3")

	f = newFeed(t, "SFTP")
	f.load(Settings{"SettleSeconds": 0.05, "DoneFile": "%FILENAME%.ok"}, nil)
	f.put("1.csv", "id\n1\n")
	f.put("1.csv.ok", "")
	f.putAged("2.csv", "id\n2", time.Minute)
	f.putAged("2.csv.ok", "", 0)
	f.expectIDs("1 2")
}

func TestAFileThatNeverMatchesItsListingBecomesAFailure(t *testing.T) {
	f := newFeed(t, "")
	var touches atomic.Int64
	f.serveSFTP(sftptest.Config{OnRequest: func(request string) {
		if request == "open" {
			f.putAged("a.csv", "id\n1\n", 48*time.Hour+time.Duration(touches.Add(1))*time.Minute)
		}
	}})
	f.load(removals["Delete"], nil)
	f.put("a.csv", "id\n1\n")
	for range 4 {
		f.expectWaiting("", 1)
	}
	f.MustFail("a.csv", "5 runs in a row")
}
