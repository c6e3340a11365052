package alerts

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/flows"
)

// removalGrace is how long a flow has to be gone, since a deployment may remove its file first.
const removalGrace = time.Minute

// noteRemoved closes the alerts of a flow that has left the folder.
func (e edit) noteRemoved(name string) {
	for _, r := range e.Alerts {
		if r.Flow == name && r.isOpen() {
			r.Closed, r.Resolution = e.now, "the flow has been removed or renamed"
			e.put(r)
		}
		if r.Flow == name && r.Opened.After(e.now) {
			delete(e.Alerts, r.ID)
		}
	}
	delete(e.Deadlines, name)
}

// filesOf returns the flows' files by Name.
func (m *Monitor) filesOf(watched []Watched) map[string]string {
	files := map[string]string{}
	for _, w := range watched {
		id, _, _ := strings.Cut(w.ID, flows.InstanceSeparator)
		files[w.Name] = cmp.Or(w.File, filepath.Join(m.dir, id+".json"))
		if w.Flow != nil {
			files[w.Flow.Name()] = w.Flow.File().File
		}
	}
	return files
}

// notePresent keeps the files of flows, which are given by Name, in their open alerts.
func (e edit) notePresent(files map[string]string) {
	for _, r := range e.Alerts {
		if file := files[r.Flow]; file != "" && r.isOpen() && r.Folder == e.folder {
			if _, err := os.Stat(file); err == nil { // otherwise its absence may be the very trouble
				r.File, _ = filepath.Abs(file) // without it, the alert is closed by hand
			}
			r.Missing = time.Time{}
			e.put(r)
		}
	}
}

// lookForUnwatched tells, by the ids of their open alerts, whether the folder's other flows are gone. That this
// process does not watch a flow proves nothing, since another one may run it.
func (m *Monitor) lookForUnwatched(files map[string]string) (gone map[string]bool) {
	all, _ := m.read() // edit logs the error
	gone = map[string]bool{}
	for id, r := range all.Alerts {
		if r.isOpen() && r.Folder == m.folder && r.File != "" && files[r.Flow] == "" {
			gone[id] = r.flowIsGone()
		}
	}
	return gone
}

// flowIsGone gives a file with errors the benefit of the doubt.
func (r record) flowIsGone() bool {
	if _, err := os.Stat(r.File); err != nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	file, problems := flows.Read(r.File)
	if problems.HasErrors() || slices.Contains(file.FlowNames(), r.Flow) {
		return false
	}
	// A flow that cannot start may go by the name of its file.
	_, instance, _ := strings.Cut(r.Flow, flows.InstanceSeparator)
	return r.Kind != CannotStart || instance != "" && !slices.Contains(file.InstanceNames(), instance)
}

// noteUnwatched takes what lookForUnwatched has found.
func (e edit) noteUnwatched(gone map[string]bool) {
	for id, isGone := range gone {
		switch r := e.Alerts[id]; {
		case !r.isOpen():
		case !isGone:
			r.Missing = time.Time{}
			e.put(r)
		case r.Missing.IsZero():
			r.Missing = e.now
			e.put(r)
		case e.now.Sub(r.Missing) > removalGrace:
			e.noteRemoved(r.Flow)
		}
	}
}
