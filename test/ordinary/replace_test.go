package ordinary

import (
	"fmt"
	"testing"

	"github.com/flowrun/flowrun/engine"
	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
)

var replace = Settings{"Mode": "Replace"}

// snapshot loads a first delivery, which no incomplete one may disturb.
func (f *feed) snapshot(source Settings, between ...FlowNode) {
	f.load(source, replace, between...)
	f.put("0.csv", "id\n0\n")
	f.expectIDs("0")
	for part := 1; part <= 3; part++ {
		f.put(fmt.Sprint(part, ".csv"), fmt.Sprintf("id\n%d\n", part))
	}
}

// onStream returns a node that calls see with the name of each stream.
func (f *feed) onStream(see func(name string)) FlowNode {
	type tap struct {
		Output engine.Output[*pins.FileStream]
	}
	f.Options.Registry = f.Options.Registry.With(engine.Processor("Tap", "", func(n *tap, _ *engine.Call, stream *pins.FileStream) error {
		see(stream.Name)
		return n.Output.Emit(stream)
	}))
	return Node("Tap", nil)
}

func TestAStopLoadsNoPartOfADelivery(t *testing.T) {
	for name, removal := range removals {
		t.Run(name, func(t *testing.T) {
			onEachProtocol(t, func(f *feed) {
				stop := func() {}
				f.snapshot(removal, f.onStream(func(string) { stop() }))
				flow, _ := f.Load()
				f.must(flow.Open())
				stop = flow.Stop
				run := flow.RunOnce(t.Context())[0]
				f.must(flow.Close())
				if run.Status != state.Stopped || run.Files != 0 {
					t.Errorf("the stopped run is %+v", run)
				}
				f.checkIDs("0")
				f.expectIDs("1 2 3")
			})
		})
	}
}

func TestMaxFilesLoadsNoPartOfADelivery(t *testing.T) {
	f := newFeed(t, "Local")
	f.snapshot(with(removals["Delete"], Settings{"MaxFiles": 2}))
	f.MustFail("3 files", "MaxFiles")
	f.checkIDs("0")
	f.edit(Settings{"MaxFiles": 1, "Descending": true})
	f.expectIDs("3")
	f.expectIDs("3")
}

func TestABadPartLoadsNothingAndStaysWithTheOthers(t *testing.T) {
	onEachProtocol(t, func(f *feed) {
		f.snapshot(Settings{"RemotePostProc": "Delete", "OnFileError": "Continue", "ErrorFolder": "failed"})
		f.put("2.csv", "id\n\"2\n")
		for range 2 {
			f.MustFail("2.csv", "quote")
			f.checkIDs("0")
		}
		f.put("2.csv", "id\n2\n")
		f.expectIDs("1 2 3")

		f.put("alone.csv", "id\n\"4\n")
		f.MustFail("alone.csv")
		f.Expect(f.In, map[string]string{"failed/alone.csv": "id\n\"4\n"})
	})
}

func TestAPartThatIsStillUploadingHoldsTheOthersBack(t *testing.T) {
	for name, begin := range map[string]func(*feed){
		"young":          func(f *feed) { f.putAged("4.csv", "id\n4\n", 0) },
		"temporary name": func(f *feed) { f.putAged("4.csv.filepart", "id\n4\n", 0) },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFeed(t, "SFTP")
			f.snapshot(with(removals["Delete"], Settings{"SettleSeconds": 3600}))
			begin(f)
			f.expectWaiting("0", 1)
			f.put("4.csv.filepart", "abandoned long ago")
			f.put("4.csv", "id\n4\n")
			f.expectIDs("1 2 3 4")
		})
	}
}

func TestAPartThatArrivesDuringTheLoadRollsItBack(t *testing.T) {
	onEachProtocol(t, func(f *feed) {
		late := true
		f.snapshot(removals["Delete"], f.onStream(func(name string) {
			if name == "3.csv" && late {
				late = false
				f.put("4.csv", "id\n4\n")
			}
		}))
		f.expectIDs("0")
		f.expectIDs("1 2 3 4")
	})
}

func TestOneChangedPartBringsTheOthersAlong(t *testing.T) {
	onEachProtocol(t, func(f *feed) {
		f.snapshot(nil)
		f.expectIDs("1 2 3")
		f.put("2.csv", "id\n22\n")
		f.expectIDs("1 22 3")
		f.put("1.csv", "id\n1\n") // sent again as it was, with a part that differs
		f.put("3.csv", "id\n33\n")
		f.expectIDs("1 22 33")
		if run := f.expectIDs("1 22 33"); run.Files != 0 {
			t.Errorf("an idle run took %d files", run.Files)
		}
	})
}

func TestAnOutputOfTheWholeFolderKeepsItsOldFiles(t *testing.T) {
	f := newFeed(t, "Local")
	f.Chain("timer", f.List(nil), Node("ReadFile", nil), Node("CsvDecoder", nil),
		Node("WriteRecords", Settings{"Path": "/out/all.jsonl", "BatchScope": "list", "IfExists": "Replace"}))
	f.put("1.csv", "id\n1\n")
	f.MustRun()
	f.put("2.csv", "id\n2\n")
	f.MustRun()
	f.Expect("out", map[string]string{"all.jsonl": `{"id":"1"}` + "\n" + `{"id":"2"}` + "\n"})
	f.Chain("csvdecoder", Node("WriteTable", Settings{"Table": "t"}))
	f.expectInvalid("writerecords would replace its output with only the new files")
}
