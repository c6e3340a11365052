// Package scheduler runs the flows of a folder, and reloads them when their files change. It serves
// `flowrun serve`, and the workers of a cluster.
package scheduler

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/alerts"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/state/datafile"
)

const (
	scanInterval = time.Second
	// retryInterval is for a flow that could not be loaded or started, since the reason may lie outside its file.
	retryInterval = 5 * time.Second
	loadingFiles  = 8 // at once
)

// Why a request cannot be met; test for them with errors.Is.
var (
	ErrNotFound = errors.New("not found")
	ErrConflict = errors.New("conflict")
)

type requestError struct {
	kind    error
	message string
}

func (r requestError) Error() string { return r.message }
func (r requestError) Unwrap() error { return r.kind }

func conflictf(format string, args ...any) error {
	return requestError{ErrConflict, fmt.Sprintf(format, args...)}
}

// Scheduler is the flows of one folder.
type Scheduler struct {
	ctx        context.Context // its end rolls back every run
	dir        string
	root       *os.Root
	salt       string
	owners     *owners
	options    runner.Options
	pool       state.Pool
	starts     *runner.StartLimiter
	changes    atomic.Uint64
	open       context.Context // ends with Close
	close      func()
	background sync.WaitGroup

	monitor         *alerts.Monitor
	sendLastNotices func(context.Context)

	// These are for a server on a cluster.
	remote  Remote
	indexes string // a temporary folder
	since   time.Time

	// folderLock is held to read the folder or to change it.
	folderLock     sync.Mutex
	files          map[string]*flowFile // by id
	sharedRevision string

	mu    sync.RWMutex
	flows map[string]*Flow // by id
	named map[string]*Flow // by the Name whose state each has
}

// Open starts the flows of a folder. Options.Observe is told of their events. Remote is nil but
// for a server on a cluster.
func Open(ctx context.Context, dir string, options runner.Options, remote Remote) (*Scheduler, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("cannot open the folder of flows: %w", err)
	}
	s := &Scheduler{ctx: ctx, dir: dir, root: root, options: options, remote: remote, since: time.Now(), pool: state.Pool{Size: runner.IdleStores},
		starts: runner.NewStartLimiter(), files: map[string]*flowFile{}, flows: map[string]*Flow{}, named: map[string]*Flow{}}
	s.open, s.close = context.WithCancel(context.Background())
	s.monitor = alerts.NewMonitor(dir, options.Options)
	s.options.AfterRun = s.monitor.AfterRun
	var problem error
	if s.salt, problem = datafile.Key(options.DataDir, "revisions"); problem != nil {
		options.Log.Warn("the flows' revisions will change at the next start", "error", problem)
	}
	if s.owners, problem = loadOwners(datafile.Path(options.DataDir, s.ofQueue("owners")+".json")); problem != nil {
		options.Log.Warn("of two files with one Name, either may start", "error", problem)
	}
	if !s.clustered() {
		s.options.Opened = s.opened
		s.options.Observe = func(event host.Event) {
			if f := s.byName(event.Flow); f != nil {
				f.observe(event)
			}
			if options.Observe != nil {
				options.Observe(event)
			}
		}
	}
	if remote != nil {
		s.indexes, err = os.MkdirTemp("", "flowrun-index-")
	}
	if err == nil {
		err = s.scan()
	}
	if err != nil {
		return nil, errors.Join(err, root.Close(), os.RemoveAll(s.indexes))
	}
	s.sendLastNotices = s.monitor.Watch(s.open, s.watched)
	// Polling also works on network shares and mounted ConfigMaps.
	s.poll(scanInterval, "the flows go on as they are", s.scan)
	s.poll(scanInterval, "of two files with one Name, either may start after a restart", func() error {
		s.folderLock.Lock()
		defer s.folderLock.Unlock()
		return s.saveOwners()
	})
	if remote != nil {
		s.poll(scanInterval/2, "the flows' status may be out of date", (&leaseWatcher{Scheduler: s}).update)
	}
	return s, nil
}

// Close lets each current file commit, and releases the flows.
func (s *Scheduler) Close() error {
	s.folderLock.Lock()
	_ = s.saveOwners() // polling has told of a failure
	s.close()
	for _, file := range s.files {
		s.dropFile(file)
	}
	s.folderLock.Unlock()
	s.background.Wait()
	patience, cancel := context.WithTimeout(s.ctx, noticePatience)
	defer cancel()
	s.sendLastNotices(patience)
	return errors.Join(s.root.Close(), os.RemoveAll(s.indexes))
}

func (s *Scheduler) closing() bool { return s.open.Err() != nil }

// Changes goes up whenever any flow's status may have changed.
func (s *Scheduler) Changes() uint64 { return s.changes.Load() }

// Flows returns the flows in the order of their ids.
func (s *Scheduler) Flows() []*Flow {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.flows), func(a, b *Flow) int { return strings.Compare(a.ID, b.ID) })
}

// Loaded is Flows without those whose new file has not been read yet, and which would look invalid.
func (s *Scheduler) Loaded() []*Flow {
	return slices.DeleteFunc(s.Flows(), func(f *Flow) bool {
		f.mu.Lock()
		defer f.mu.Unlock()
		return f.revision == ""
	})
}

// Flow finds a flow by its id.
func (s *Scheduler) Flow(id string) (*Flow, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if f := s.flows[id]; f != nil {
		return f, nil
	}
	for _, f := range s.flows {
		if f.File == id {
			return nil, requestError{ErrNotFound, fmt.Sprintf("the flow %q has Instances; choose one, such as %q", id, f.ID)}
		}
	}
	return nil, s.notFound(id)
}

func (s *Scheduler) notFound(id string) error {
	return requestError{ErrNotFound, fmt.Sprintf("there is no flow %q in %s", id, s.dir)}
}

// Path returns the path of the file that has, or would have, an id.
func (s *Scheduler) Path(id string) string { return filepath.Join(s.dir, fileOf(filepath.Base(id))) }

func fileOf(id string) string {
	if strings.HasSuffix(id, ".jsonc") {
		return id
	}
	return id + ".json"
}

func (s *Scheduler) byName(name string) *Flow {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.named[name]
}

func (s *Scheduler) opened(name string) *runner.Flow {
	if f := s.byName(name); f != nil {
		f.swapLock.Lock()
		defer f.swapLock.Unlock()
		if v := f.inUse(); v != nil {
			return v.flow
		}
	}
	return nil
}

// poll calls work at an interval until Close. It logs only the first error of a series.
func (s *Scheduler) poll(interval time.Duration, consequence string, work func() error) {
	s.background.Go(func() {
		for failing := false; !s.closing(); {
			err := work()
			if err != nil && !failing {
				s.options.Log.Error(consequence, "error", err)
			}
			failing = err != nil
			select {
			case <-s.open.Done():
			case <-time.After(interval):
			}
		}
	})
}

func (s *Scheduler) scan() error {
	s.folderLock.Lock()
	defer s.folderLock.Unlock()
	if s.closing() {
		return nil
	}
	entries, err := fs.ReadDir(s.root.FS(), ".")
	if err != nil {
		return fmt.Errorf("cannot list the flows in %s: %w", s.dir, err)
	}
	if s.clustered() {
		s.reloadPauses()
	}
	s.followSharedFile()
	present := map[string]bool{}
	var loading errgroup.Group
	loading.SetLimit(loadingFiles)
	for _, entry := range entries {
		id := strings.TrimSuffix(entry.Name(), ".json")
		if fileOf(id) != entry.Name() || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		present[id] = true
		if file := s.getOrAddFile(id); file.mayHaveChanged() {
			loading.Go(func() error {
				_, _ = file.reload() // the status of its flows has the error
				return nil
			})
		}
	}
	for id, file := range s.files {
		// Some editors save by removing the file first, so once is not enough.
		if !present[id] && file.wasMissing {
			s.dropFile(file)
		}
		file.wasMissing = !present[id]
	}
	return loading.Wait()
}

// getOrAdd returns the flow that a file, or an instance of it, is. It returns nil if a flow of another
// file has that id, as those of orders@north.json and of the instance north in orders.json do.
func (s *Scheduler) getOrAdd(file *flowFile, instance string) *Flow {
	id := flows.QualifyName(file.id, instance)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.flows[id] == nil {
		f := &Flow{ID: id, File: file.id, Instance: instance, source: file, scheduler: s, runLock: make(chan struct{}, 1), live: live{nodes: map[string]NodeLive{}}}
		f.exists, f.markRemoved = context.WithCancel(context.Background())
		f.paused, s.flows[id] = s.isMarkedPaused(id), f
	}
	if s.flows[id].source != file {
		return nil
	}
	return s.flows[id]
}

// drop takes a flow out, and returns a channel that closes once it has shut down.
func (s *Scheduler) drop(f *Flow) <-chan struct{} {
	s.mu.Lock()
	delete(s.flows, f.ID)
	s.mu.Unlock()
	s.changes.Add(1)
	done := make(chan struct{})
	s.background.Go(func() {
		defer close(done)
		f.shutDown()
	})
	return done
}
