package scheduler

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/document"
)

// handOverWait is how long a renamed flow or instance waits for its former self to give up the state. If that
// takes longer, it starts at its next retry.
const handOverWait = time.Second

// flowFile is one file of the folder. It makes a Flow for each of its Instances, or one if it has none.
// What changes in it is guarded by the scheduler's folderLock.
type flowFile struct {
	id         string
	scheduler  *Scheduler
	seen       fs.FileInfo
	wasMissing bool
	revision   string
	flows      []*Flow // in the order of the file
	lacksID    bool    // another file's flow has the id that one of this file's needs
}

// getOrAddFile returns the file with this id. The caller holds folderLock.
func (s *Scheduler) getOrAddFile(id string) *flowFile {
	if s.files[id] == nil {
		s.files[id] = &flowFile{id: id, scheduler: s}
	}
	return s.files[id]
}

// dropFile takes a file's flows out, and returns channels that close once they have shut down. The
// caller holds folderLock.
func (s *Scheduler) dropFile(file *flowFile) (ends []<-chan struct{}) {
	delete(s.files, file.id)
	for _, f := range file.flows {
		ends = append(ends, s.drop(f))
	}
	return ends
}

// OfFile returns the flows that an id stands for: the one that has it, or else the instances of the file that has it.
func (s *Scheduler) OfFile(id string) ([]*Flow, error) {
	f, err := s.Flow(id)
	if err == nil {
		return []*Flow{f}, nil
	}
	if instances := slices.DeleteFunc(s.Flows(), func(f *Flow) bool { return f.File != id }); len(instances) > 0 {
		return instances, nil
	}
	return nil, err
}

func (file *flowFile) retryDue() bool {
	return file.lacksID || slices.ContainsFunc(file.flows, (*Flow).retryDue)
}

// reload reads the file, and has each of its flows that is new and valid used from its next run on.
// The caller holds folderLock.
func (file *flowFile) reload() ([]byte, error) {
	s := file.scheduler
	content, err := file.read()
	revision := s.Revision(content)
	same := revision == file.revision
	if same && !file.retryDue() {
		return content, err
	}
	if !same && file.revision != "" && s.clustered() {
		_ = s.options.Secrets.Reload() // a server may just have stored the edit's passwords; a failure is logged
	}
	file.revision = revision
	all := file.load(content, err)
	if problems := runner.Problems(all); problems.HasErrors() && !same && !errors.Is(err, fs.ErrNotExist) {
		s.options.Log.Warn("a flow has errors; an earlier version of it, if any, stays in use", "error", problems)
	}
	all = file.match(all)
	logic := sync.OnceValue(func() func(string) string { return logicDigests(file.id, content) })
	for i, f := range file.flows {
		if same && !f.retryDue() && f.Status().Revision != "" {
			continue
		}
		var next *version
		if flow := all[i].Flow; flow != nil {
			next = &version{flow: flow, timetables: sync.OnceValue(flow.Timetables), logic: logic()(f.Instance) + sharedDigest(flow)}
		}
		f.offer(next, all[i].Name, revision, document.Place(content, all[i].Problems))
	}
	return content, err
}

func (file *flowFile) load(content []byte, readErr error) []runner.Loaded {
	path := file.scheduler.Path(file.id)
	if readErr != nil {
		return []runner.Loaded{{Problems: flows.Problems{{File: path, Message: fmt.Sprintf("cannot read the flow: %v; it has to be a file in the folder of flows", readErr)}}}}
	}
	return runner.LoadAll(path, content, file.scheduler.options)
}

// match adds and drops flows so that the file has one for each result, and returns the results in the
// order of its flows.
func (file *flowFile) match(all []runner.Loaded) (matched []runner.Loaded) {
	s := file.scheduler
	// A broken file may only seem to have lost its Instances, or to have gained them. What runs goes on.
	inUse := slices.ContainsFunc(file.flows, func(f *Flow) bool { return f.inUse() != nil })
	changesKind := inUse && (all[0].Instance == "") != (file.flows[0].Instance == "")
	if changesKind && !slices.ContainsFunc(all, func(l runner.Loaded) bool { return l.Flow != nil }) {
		problems := runner.Problems(all)
		for _, f := range file.flows {
			matched = append(matched, runner.Loaded{Name: f.Status().Name, Problems: problems})
		}
		return matched
	}
	former := file.flows
	file.flows = nil
	for _, loaded := range all {
		if f := s.getOrAdd(file, loaded.Instance); f != nil {
			file.flows, matched = append(file.flows, f), append(matched, loaded)
		} else if !file.lacksID {
			s.options.Log.Error("a flow cannot start, since another file's has its id; rename the file or the instance", "file", fileOf(file.id), "id", flows.QualifyName(file.id, loaded.Instance))
		}
	}
	file.lacksID = len(matched) < len(all)
	file.passPauseToInstances()
	var ends []<-chan struct{}
	for _, f := range former {
		if !slices.Contains(file.flows, f) {
			ends = append(ends, s.drop(f))
		}
	}
	awaitHandOver(ends)
	return matched
}

// awaitHandOver gives flows that were dropped the time to let go of their state.
func awaitHandOver(ends []<-chan struct{}) {
	timeout := time.After(handOverWait)
	for _, ended := range ends {
		select {
		case <-ended:
		case <-timeout:
			return
		}
	}
}

// logicDigests returns a function that digests all that a valid file says for an instance: nothing of
// the other instances, nor the instance's own name, the comments or the layout.
func logicDigests(id string, content []byte) func(instance string) string {
	doc, _ := flows.ParseDocument("", content) // it has loaded
	instances := doc.Root.Member("Instances")
	doc.Root.Delete("Instances")
	doc.Root.Delete("Layout")
	if doc.Root.Member("Name").Text == strings.TrimSuffix(id, ".jsonc") { // it says what holds without it
		doc.Root.Delete("Name")
	}
	for _, node := range doc.Root.Member("Nodes").Items {
		node.Delete("Note")
	}
	shared, _ := doc.Root.MarshalJSON()
	return func(instance string) string {
		var own []byte
		if instance != "" {
			own, _ = instances.Member(instance).MarshalJSON()
		}
		return fmt.Sprintf("%x", sha256.Sum256(slices.Concat(shared, own)))
	}
}
