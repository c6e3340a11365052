package ordinary

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/state"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

// onDay runs the flow, whose source reads the folder of that day, some days from now.
func (f *feed) onDay(folder string, days int) {
	f.Options.Params = map[string]string{"Day": folder}
	f.Options.Sandbox = &host.Sandbox{Now: time.Now().AddDate(0, 0, days), State: f.Options.Sandbox.State}
	f.MustRun()
}

func TestADatedFolderIsForgottenOnceItsFilesAreGone(t *testing.T) {
	for name, c := range map[string]struct {
		protocol, root string
		source         Settings
		marks          int
	}{
		"Local":                   {protocol: "Local", marks: 2},
		"SFTP":                    {protocol: "SFTP", root: "/", marks: 2},
		"below the login folder":  {protocol: "SFTP", marks: 2},
		"DeduplicateFiles":        {protocol: "Local", source: Settings{"DeduplicateFiles": true}, marks: 4},
		"and with ForgetWhenGone": {protocol: "Local", source: Settings{"DeduplicateFiles": true, "ForgetWhenGone": true}, marks: 2},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f, kept := newFeed(t, c.protocol), state.Memory()
			if c.protocol == "Local" {
				c.root = filepath.ToSlash(f.In) + "/"
			}
			f.Options.Sandbox = &host.Sandbox{State: func(string) state.Backend { return kept }}
			f.load(with(c.source, Settings{"RemotePath": "='" + c.root + "' + Params.Day"}), nil)
			holds := func(table state.Table, want int) {
				t.Helper()
				got := 0
				f.must(kept.Scan(table, "", func(string, []byte) bool { got++; return true }))
				if got != want {
					t.Errorf("the state has %d %s, want %d", got, table, want)
				}
			}
			f.put("monday/1.csv", "id\n1\n")
			f.put("tuesday/2.csv", "id\n2\n")
			f.put("tuesday/3.csv", "id\n3\n")
			f.put("today/4.csv", "id\n4\n")
			f.onDay("monday", 0)
			f.onDay("tuesday", 1)
			f.must(os.RemoveAll(filepath.Join(f.In, "monday")))
			f.must(os.Remove(filepath.Join(f.In, "tuesday", "2.csv")))
			f.onDay("today", 90)
			holds(state.Marks, 4)
			f.onDay("today", 110)
			holds(state.Marks, c.marks)
			holds("source-sightings", 1)
			holds("files", 4) // the history has its own limit

			holds("source-folders", 1+c.marks/2)

			f.onDay("tuesday", 111)
			f.checkIDs("1 2 3 4")
		})
	}
}

func TestWhatWasRenamedInADatedFolderIsNotTakenAfterItsSweep(t *testing.T) {
	f, kept := newFeed(t, "SFTP"), state.Memory()
	f.Options.Sandbox = &host.Sandbox{State: func(string) state.Backend { return kept }}
	f.load(Settings{"RemotePath": "='/' + Params.Day", "RemotePostProc": "Rename"}, nil)
	f.put("monday/1.csv", "id\n1\n")
	f.put("today/2.csv", "id\n2\n")
	f.onDay("monday", 0)
	f.onDay("today", 110)
	f.edit(Settings{"RemotePath": "='/' + Params.Day", "FileNamePattern": "*"})
	f.onDay("monday", 111)
	f.checkIDs("1 2")
}
