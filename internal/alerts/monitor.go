package alerts

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/state"
)

const (
	checkInterval = time.Second
	// recountInterval is for the files of a run that is still under way, and for the flows that are not watched.
	recountInterval = 30 * time.Second
)

// Watched is a flow that a monitor looks after.
type Watched struct {
	// ID stays the same whether or not the flow's file can be read.
	ID, Name string
	File     string       // unless Flow has it, or it is the folder's ID.json
	Flow     *runner.Flow // nil unless a version of it is in use
	History  *state.Store // that of Flow
	// Problem says why the flow's file, as it is now, cannot start.
	Problem         string
	Paused, Running bool
	// Starting says that a version is about to be tried, so that a Problem may yet show.
	Starting bool
	// Show, unless nil, is told how the deadline stands. That is zero for a flow without one.
	Show func(Standing)
}

// Monitor finds the trouble of one folder's flows, and sends the notices.
type Monitor struct {
	*Book
	dir, folder, host string // folder is dir as an absolute path
	options           host.Options
	diskSpace         func(dir string) (free, total uint64, err error)
	recounted         time.Time

	mu          sync.Mutex
	destination *destination
	lastSeen    map[string]time.Time // of the flows, by Name
	failing     bool                 // to record
}

// NewMonitor returns a monitor that does nothing until it is told of a run, or is to watch.
func NewMonitor(dir string, options host.Options) *Monitor {
	m := &Monitor{Book: In(options.DataDir), dir: dir, options: options, diskSpace: state.DiskSpace, lastSeen: map[string]time.Time{}}
	// Without either, alerts are only told apart less well.
	m.folder, _ = filepath.Abs(dir)
	m.host, _ = os.Hostname()
	return m
}

// Watch checks the flows until ctx ends, and sends notices until finish is called. That checks once
// more unless ctx has ended, and then sends the last notices for as long as its own context allows.
func (m *Monitor) Watch(ctx context.Context, list func() []Watched) (finish func(context.Context)) {
	finishing, beginFinish := context.WithCancel(context.Background())
	sending, stopSending := context.WithCancel(context.Background())
	checked := make(chan struct{}, 1)
	var working sync.WaitGroup
	working.Go(func() {
		defer close(checked)
		for last := false; !last; {
			last = finishing.Err() != nil
			if watched := list(); ctx.Err() == nil {
				m.check(watched)
			}
			select {
			case checked <- struct{}{}:
			default: // a slow destination must not delay the checks
			}
			select {
			case <-finishing.Done():
			case <-time.After(checkInterval):
			}
		}
	})
	working.Go(func() {
		for range checked {
			m.sendDue(sending)
		}
	})
	return func(patience context.Context) {
		defer stopSending()
		defer context.AfterFunc(patience, stopSending)()
		beginFinish()
		working.Wait()
	}
}

// check looks for the trouble that no run reports.
func (m *Monitor) check(watched []Watched) {
	to, problems := readDestination(m.dir, m.options)
	settings := trouble{key: key{BadSettings, m.folder}}
	if problems.HasErrors() {
		settings.message = "the folder's shared file has errors: " + problems.Error()
	}
	removed := m.remember(watched, to, settings.message != "")
	files, recount := m.filesOf(watched), m.now().Sub(m.recounted) >= recountInterval
	m.checkDeadlines(watched, recount)
	var gone map[string]bool
	if recount {
		gone, m.recounted = m.lookForUnwatched(files), m.now()
	}
	free, total, diskErr := m.diskSpace(m.options.DataDir)
	m.edit(func(e edit) {
		e.condition(settings, "the folder's shared file is right again")
		if diskErr == nil { // not every file system can tell
			e.noteDisk(m.options.DataDir, free, total)
		}
		for _, w := range watched {
			e.noteStart(w)
			if w.Flow != nil && w.Flow.Deadline() == nil {
				e.resolve(key{DeadlineMissed, w.Flow.Name()}, "the flow has no deadline any more")
				delete(e.Deadlines, w.Flow.Name())
			}
		}
		e.notePresent(files)
		e.noteUnwatched(gone)
		for _, name := range removed {
			e.noteRemoved(name)
		}
		if to == nil && settings.message == "" {
			e.dropAllClears()
		}
		e.age()
	})
}

func (m *Monitor) checkDeadlines(watched []Watched, recount bool) {
	all, _ := m.read() // edit logs the error
	for _, w := range watched {
		var s Standing
		if w.Flow != nil && w.Flow.Deadline() != nil {
			// The first count finds the files of a run that a crash cut short.
			s = m.judge(w, all.Deadlines[w.Flow.Name()], recount && (w.Running || m.recounted.IsZero()))
		}
		if w.Show != nil {
			w.Show(s)
		}
	}
}

// remember notes the flows and the destination, and returns the flows that are gone. While the
// settings have errors, notices go where they went before.
func (m *Monitor) remember(watched []Watched, to *destination, hasErrors bool) (removed []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if to != nil || !hasErrors {
		m.destination = to
	}
	now := m.now()
	for _, w := range watched {
		m.lastSeen[w.Name] = now
		if w.Flow != nil {
			m.lastSeen[w.Flow.Name()] = now
		}
	}
	for name, seen := range m.lastSeen {
		if now.Sub(seen) > removalGrace {
			removed = append(removed, name)
			delete(m.lastSeen, name)
		}
	}
	return removed
}

// routing returns the destination, or nil, and which alerts go there: several folders may share a
// data folder, and a cluster's machines may have the same flows at different paths.
func (m *Monitor) routing() (*destination, func(record) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	to := m.destination
	watched := maps.Clone(m.lastSeen)
	return to, func(r record) bool { return r.Folder == m.folder || r.Kind == DiskFull || !watched[r.Flow].IsZero() }
}

// edit changes the ledger, and logs the new trouble that no run or flow has logged.
func (m *Monitor) edit(change func(edit)) {
	var before, after map[string]record
	err := m.update(func(l *ledger) {
		before = maps.Clone(l.Alerts)
		change(edit{l, m.now(), m.folder, m.host})
		after = l.Alerts
	})
	for id, r := range after {
		if r.isOpen() && !before[id].isOpen() && (r.Kind == DeadlineMissed || r.Kind == DiskFull || r.Kind == BadSettings) {
			m.options.Log.Error(r.Message, "alert", id, "flow", r.Flow)
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if err != nil && !m.failing {
		m.options.Log.Error("the alerts are kept in memory for now", "error", err)
	}
	m.failing = err != nil
}
