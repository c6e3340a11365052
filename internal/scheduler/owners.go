package scheduler

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"sync"

	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/state/datafile"
)

// owners records which flow has each Name, and lasts across restarts. Without it, a start could not
// tell an original from a copy of its file.
type owners struct {
	path    string
	mu      sync.Mutex
	byName  map[string]owner
	unsaved bool
}

type owner struct{ ID, File string }

// loadOwners starts afresh if the record cannot be read, and says why.
func loadOwners(path string) (*owners, error) {
	o := &owners{path: path, byName: map[string]owner{}}
	saved, err := datafile.Read[map[string]owner](path)
	maps.Copy(o.byName, saved)
	return o, err
}

func (o *owners) of(name string) (owner, bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	found, ok := o.byName[name]
	return found, ok
}

func (o *owners) set(name string, to owner) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.unsaved = o.unsaved || o.byName[name] != to
	o.byName[name] = to
}

// save forgets the owners that are gone, and writes the record if it has changed.
func (o *owners) save(isGone func(id string) bool) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	before := len(o.byName)
	maps.DeleteFunc(o.byName, func(_ string, who owner) bool { return isGone(who.ID) })
	if !o.unsaved && len(o.byName) == before {
		return nil
	}
	content, _ := json.Marshal(o.byName) // only text
	err := datafile.Replace(o.path, content)
	o.unsaved = err != nil
	return err
}

// saveOwners brings the record up to date. The caller holds folderLock.
func (s *Scheduler) saveOwners() error {
	if s.closing() { // the flows have been taken out, but are not gone
		return nil
	}
	return s.owners.save(func(id string) bool {
		s.mu.RLock()
		defer s.mu.RUnlock()
		return s.flows[id] == nil
	})
}

// otherOwner returns the flow of another file to which a Name belongs, whether or not that has started.
// A file that is too broken to tell keeps its Name.
func (s *Scheduler) otherOwner(f *Flow, name string) (owner, bool) {
	who, known := s.owners.of(name)
	if !known || who.File == f.File {
		return owner{}, false
	}
	content, err := s.readFile(who.File)
	if err != nil {
		return who, !errors.Is(err, fs.ErrNotExist)
	}
	file, _ := flows.Parse(s.Path(who.File), content)
	return who, file == nil || slices.Contains(file.FlowNames(), name)
}
