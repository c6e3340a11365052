package crash

import (
	"errors"
	"io"
	"slices"
	"syscall"
	"testing"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// faulty runs the flow with a fault, and checks that it leaves no file open, and reports what it leaves undone.
func (w *world) faulty(from image, story string, f fault) image {
	out := w.run(w.takeOutputs(from).then(story), process{fault: f})
	for _, open := range openFiles() {
		if name := w.diskOf(from).rel(open); within(name, dataDir) || within(name, diskDir) {
			w.t.Fatalf("%s is still open, after:%s", name, out.end.story)
		}
	}
	if out.run.Status == state.Succeeded && out.run.Warnings == 0 {
		m := w.takeOutputs(out.end)
		w.must(w.check(m, recovered))
		for _, u := range m.uploads {
			if !slices.ContainsFunc(out.calls, func(c call) bool { return c.op == "rename" && c.path == u.path }) { // a probe may leave it for later
				w.must(w.checkUpload(m, u, finished))
			}
		}
	}
	return out.end
}

func TestEachCallFails(t *testing.T) {
	inEachScenario(t, func(w *world) {
		for _, failing := range w.run(w.start(), process{}).calls {
			w.must(w.survives(w.faulty(w.start(), "a fault at about "+failing.String(), func(c call) (bool, error) {
				if c.number == failing.number {
					return false, syscall.EIO
				}
				return true, nil
			})))
		}
	})
}

func TestEachChangeHappensButReportsFailure(t *testing.T) {
	inEachScenario(t, func(w *world) {
		for _, failing := range w.run(w.start(), process{}).calls {
			if !failing.changes() || failing.op != "set" && !within(failing.path, serverDir) {
				continue
			}
			w.must(w.survives(w.faulty(w.start(), "a lost reply at about "+failing.String(), func(c call) (bool, error) {
				switch {
				case c.number == failing.number && c.op == "set":
					return true, errors.New("the state's sync failed")
				case c.number == failing.number && c.changes() && within(c.path, serverDir):
					return true, store.Transient(io.ErrUnexpectedEOF)
				}
				return true, nil
			})))
		}
	})
}

// A lasting fault sets in at some call, and holds through the next run too.
func TestLastingFaults(t *testing.T) {
	inEachScenario(t, func(w *world) {
		calls := w.run(w.start(), process{}).calls
		for _, lasting := range []struct {
			name string
			err  error
			hits func(call) bool
		}{
			{"the disk is full", syscall.ENOSPC, func(c call) bool { return c.changes() && c.op != "remove" && !within(c.path, serverDir) }},
			{"an output folder is read-only", syscall.EACCES, func(c call) bool { return c.changes() && c.op != "sync" && within(c.path, w.outputs[0]) }},
			{"the source is read-only", syscall.EACCES, func(c call) bool {
				return c.changes() && c.op != "sync" && (within(c.path, "disk/in") || within(c.path, "server/in"))
			}},
			{"the server is down", store.Transient(io.ErrUnexpectedEOF), func(c call) bool { return within(c.path, serverDir) }},
		} {
			from := func(first int) fault {
				return func(c call) (bool, error) {
					if c.number >= first && lasting.hits(c) {
						return false, lasting.err
					}
					return true, nil
				}
			}
			hit := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !lasting.hits(c) })
			for _, first := range sample(w, hit, 2) {
				m := w.faulty(w.start(), lasting.name+" from about "+first.String(), from(first.number))
				w.must(w.survives(w.faulty(m, lasting.name+" still", from(0))))
			}
		}
	})
}
