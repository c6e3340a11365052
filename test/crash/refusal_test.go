package crash

import (
	"path"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/state"
)

func (w *world) mustFail(from image, p process, text string) outcome {
	w.t.Helper()
	out := w.run(from, p)
	if out.run.Status != state.Failed || !strings.Contains(out.run.Error, text) {
		w.t.Fatalf("no failure that says %q, after:%s", text, out.end.story)
	}
	return out
}

func refusePublish(c call) (bool, error) {
	if c.op == "rename" && within(c.path, "data/each") {
		return false, syscall.EACCES
	}
	return true, nil
}

func TestAWaitingOutputThatIsClearedAwayCostsNoSource(t *testing.T) {
	for _, cleared := range []string{"first00", "first01"} { // the one that was tried, and the one behind it
		w := newWorld(t, scenarios[0])
		m := w.start()
		for range 2 {
			m = w.mustFail(m, process{fault: refusePublish}, "could not publish").end
		}
		m.files = slices.DeleteFunc(m.files, func(f file) bool {
			return batch.IsTemporary(path.Base(f.path())) && strings.Contains(f.content, cleared)
		})
		for range 2 {
			m = w.takeOutputs(w.mustFail(m, process{}, "someone else removed").end)
			w.must(w.check(m, crashed))
		}
	}
}

func TestAnOutputThatCannotBePublishedIsNotJournalled(t *testing.T) {
	for text, target := range map[string]string{"is a file": "/inbound/a.csv/%FILENAME%", "is a folder": "/inbound"} {
		w := newWorld(t, scenario{sources: onDisk, outputs: []string{"data/each"},
			build: chain(collect("disk/in", "Delete"), read, with(each, settings{"Path": target, "IfExists": "Replace"}))})
		out := w.mustFail(w.start(), process{}, text)
		if slices.ContainsFunc(out.calls, func(c call) bool { return c.op == "set" && strings.Contains(c.path, "journal") }) {
			t.Errorf("%s reached the journal", target)
		}
	}
}

func TestAFailedPublishIsNotBlamedOnTheFileInHand(t *testing.T) {
	w := newWorld(t, scenario{sources: onDisk, outputs: []string{"data/each"}, build: func(r *rig) {
		r.Chain("timer", with(collect("disk/in", "Delete"), settings{"BatchMode": "Never"}), with(read, settings{"BatchMode": "Never"}), each)
		r.Chain("each.Continue", nodeSpec{ID: "log", Type: "Log"}) // which makes each file wait for the commits so far
	}})
	if run := w.mustFail(w.start(), process{fault: refusePublish}, "could not publish /each/a.csv").run; run.FailedFiles != 0 {
		t.Errorf("%d files count as failed", run.FailedFiles)
	}
	w.must(w.survives(w.run(w.start(), process{fault: refusePublish}).end))
}
