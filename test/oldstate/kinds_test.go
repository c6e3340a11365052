package oldstate

import (
	"archive/zip"
	"errors"
	"os"
	"testing"

	"github.com/flowrun/flowrun/state"
)

func TestMarksOfEveryKindBecomeReceipts(t *testing.T) {
	k := NewKinds(t)
	archive, err := zip.OpenReader("testdata/kinds/format-1.zip")
	must(t, err)
	must(t, errors.Join(os.CopyFS(k.Options.DataDir, archive), archive.Close()))
	stored, err := state.Visit(k.Options.DataDir, "test")
	must(t, err)
	var receipts, taken int
	must(t, stored.Receipts("", func(state.Receipt) bool {
		receipts++
		return true
	}))
	must(t, errors.Join(stored.Taken(func(state.Receipt) { taken++ }), stored.Close()))
	if receipts != 11 || taken != 11 {
		t.Errorf("there are %d receipts, of which %d count as taken; want one for each of the 11 files", receipts, taken)
	}
	k.ExpectNothingTwice()
}

// The sample has a pending step, which a real export cannot have, and which tests its migration too.
func TestAnExportOfTheFirstReleaseIsImported(t *testing.T) {
	k := NewKinds(t)
	file, err := os.Open("testdata/kinds/format-1.jsonl")
	must(t, err)
	defer file.Close()
	exported, err := state.ReadExport(file)
	must(t, err)
	stored, err := state.Own(k.Options.DataDir, "test")
	must(t, err)
	err = stored.Import(exported, false)
	must(t, errors.Join(err, stored.Close()))
	k.ExpectNothingTwice()
}
