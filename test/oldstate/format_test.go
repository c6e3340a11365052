package oldstate

import (
	"archive/zip"
	"context"
	"errors"
	"flag"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/batch"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/store/local"
	"github.com/flowrun/flowrun/test/tablesuite"
)

var sample = flag.String("sample", "", "write a new sample with this name to testdata")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newFeed returns the samples' flow.
func newFeed(t *testing.T) *Rig {
	rig := NewRig(t)
	rig.Chain("timer",
		rig.Collect(Settings{"Connection": "partner", "DeduplicateFiles": true, "RemotePostProc": "Rename", "RenameIfExists": "Fail"}),
		Node("ReadFile", nil), Node("CsvDecoder", Settings{"SchemaName": "orders"}), Node("Bookmark", Settings{"Field": "day"}),
		Node("WriteRecords", Settings{"Path": "/out/%BASENAME%.csv"}))
	rig.Chain("bookmark", Node("WriteTable", Settings{"Database": "/orders.db"}))
	return rig
}

// put writes a source file that is the same whenever the test runs.
func put(t *testing.T, rig *Rig, name, days string) {
	rig.Put(name, "day\n"+days)
	modified := time.Date(2026, 12, 1, 0, 0, 0, 0, time.UTC)
	must(t, os.Chtimes(filepath.Join(rig.In, name), modified, modified))
}

type refusesToPublish struct{ store.Driver }

func (d refusesToPublish) Rename(ctx context.Context, from, to string, replace bool) error {
	if strings.Contains(to, "/out/") {
		return fs.ErrPermission
	}
	return d.Driver.Rename(ctx, from, to, replace)
}

// makeSample leaves one file done, one whose rename is pending, and one that is not yet published.
func makeSample(t *testing.T, path string) {
	rig := newFeed(t)
	put(t, rig, "done.csv", "2026-12-01\n")
	put(t, rig, "kept.csv", "2026-12-02\n")
	put(t, rig, "kept.csv.processed", "in the way")
	rig.MustRun()
	put(t, rig, "waiting.csv", "2026-12-03\n")
	rig.Options.Registry.Drivers[store.Local] = func(l store.Location, env store.Env) (store.Driver, error) {
		driver, err := local.New(l, env)
		return refusesToPublish{driver}, err
	}
	rig.MustFail("publish")
	must(t, os.RemoveAll(filepath.Join(rig.Options.DataDir, "out")))
	stored, err := state.Visit(rig.Options.DataDir, "test")
	must(t, err)
	must(t, errors.Join(stored.SetHostKey("partner.invalid:22", state.HostKey{Type: "ssh-ed25519", Fingerprint: "SHA256:sample"}), stored.Close()))

	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	must(t, err)
	archive := zip.NewWriter(file)
	must(t, errors.Join(archive.AddFS(os.DirFS(rig.Options.DataDir)), archive.Close(), file.Close()))
}

func TestEveryReleasedFormatOpensWhole(t *testing.T) {
	if *sample != "" {
		makeSample(t, filepath.Join("testdata", *sample+".zip"))
	}
	samples, _ := filepath.Glob("testdata/*.zip")
	if len(samples) == 0 {
		t.Fatal("testdata has no sample")
	}
	for _, path := range samples {
		t.Run(filepath.Base(path), func(t *testing.T) {
			rig := newFeed(t)
			archive, err := zip.OpenReader(path)
			must(t, err)
			must(t, errors.Join(os.CopyFS(rig.Options.DataDir, archive), archive.Close()))
			expectRecords(t, rig.Options.DataDir)

			put(t, rig, "done.csv", "2026-12-09\n") // its mark keeps it out
			put(t, rig, "kept.csv", "2026-12-02\n")
			put(t, rig, "waiting.csv", "2026-12-03\n")
			put(t, rig, "new.csv", "2026-12-02\n2026-12-03\n2026-12-04\n") // the bookmark passes its last row only
			rig.MustRun()
			rig.Expect("out", map[string]string{"waiting.csv": "day\n2026-12-03\n", "new.csv": "day\n2026-12-04\n"})
			left := slices.Sorted(maps.Keys(rig.Files(rig.In)))
			if want := []string{"done.csv", "kept.csv.processed", "new.csv.processed", "waiting.csv.processed"}; !slices.Equal(left, want) {
				t.Errorf("the server has %v, want %v", left, want)
			}
			rows, err := tablesuite.SQLite(rig.Options.DataDir, "orders.db").Query("select day from orders order by day")
			if want := "2026-12-01\n2026-12-02\n2026-12-03\n2026-12-04"; err != nil || strings.TrimSpace(rows) != want {
				t.Errorf("the table has %q (%v), want %q", rows, err, want)
			}
		})
	}
}

// expectRecords checks what a run does not read: the history, the host key and the journal's summaries.
func expectRecords(t *testing.T, data string) {
	stored, err := state.Visit(data, "test")
	must(t, err)
	defer stored.Close()
	runs, err := stored.Runs(0)
	must(t, err)
	if len(runs) != 2 || runs[0].Status != state.Failed || runs[1].Files != 2 {
		t.Fatalf("the runs are %+v", runs)
	}
	var outputs []string
	must(t, stored.Receipts(runs[1].ID, func(file state.Receipt) bool {
		outputs = append(outputs, file.Outputs[0])
		return true
	}))
	if want := []string{"/out/done.csv", "/out/kept.csv"}; !slices.Equal(outputs, want) {
		t.Errorf("the history has the outputs %v, want %v", outputs, want)
	}
	if key, _, err := stored.HostKey("partner.invalid:22"); err != nil || key.Fingerprint != "SHA256:sample" {
		t.Errorf("the host key is %+v (%v)", key, err)
	}
	if steps, err := batch.PendingSteps(stored); err != nil || len(steps) != 3 {
		t.Errorf("the pending steps are %+v (%v)", steps, err)
	}
}
