package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/alerts"
)

// noticePatience is how long run waits at its end for the last notices. The next start sends what is left.
const noticePatience = 20 * time.Second

// runAlerts is the alerts of the run command: a monitor for each folder that its flows come from.
type runAlerts struct {
	monitors map[string]*alerts.Monitor // by folder
	paths    []string
	dataDir  string
	// attended says that a person sees why the command does not start.
	attended bool
}

// newRunAlerts has the options report each run. A dry run has no monitors.
func (a *app) newRunAlerts(paths []string, options *runner.Options) *runAlerts {
	r := &runAlerts{monitors: map[string]*alerts.Monitor{}, paths: paths, dataDir: a.dataDir, attended: isTerminal(a.console.stderr)}
	if options.Sandbox != nil {
		return r
	}
	for _, dir := range foldersOf(paths) {
		r.monitors[dir] = alerts.NewMonitor(dir, options.Options)
	}
	options.AfterRun = func(ended runner.Ended) {
		// A flow that another one runs may lie further down.
		for dir := filepath.Dir(ended.Flow.File().File); ; dir = filepath.Dir(dir) {
			if monitor := r.monitors[dir]; monitor != nil {
				monitor.AfterRun(ended)
				return
			} else if dir == filepath.Dir(dir) {
				return
			}
		}
	}
	return r
}

func foldersOf(paths []string) (dirs []string) {
	for _, path := range paths {
		dirs = append(dirs, filepath.Dir(path))
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// alertID is the id that serve gives the same flow.
func alertID(file, instance string) string {
	return flows.QualifyName(flowID(file), instance)
}

// watch looks after open flows, and the instances that problems have left out, until finish is called.
// The end of ctx cuts the last notices short.
func (r *runAlerts) watch(ctx context.Context, opened []*runner.Flow, problems flows.Problems) (finish func()) {
	byFolder := map[string][]alerts.Watched{}
	add := func(file, instance string, w alerts.Watched) {
		dir := filepath.Dir(file)
		w.ID, w.File = alertID(file, instance), file
		w.Name = cmp.Or(w.Name, w.ID)
		if !slices.ContainsFunc(byFolder[dir], func(other alerts.Watched) bool { return other.ID == w.ID }) {
			byFolder[dir] = append(byFolder[dir], w)
		}
	}
	for _, flow := range opened {
		add(flow.File().File, instanceOf(flow), alerts.Watched{Name: flow.Name(), Flow: flow, History: flow.State(), Running: true})
		add(flow.File().File, "", alerts.Watched{}) // a file with Instances has started as a whole too
	}
	for _, p := range problems {
		if !p.Warning {
			add(p.File, p.Instance, alerts.Watched{Problem: p.String()})
		}
	}
	return r.watchFolders(ctx, byFolder)
}

func (r *runAlerts) watchFolders(ctx context.Context, byFolder map[string][]alerts.Watched) (finish func()) {
	var finishes []func(context.Context)
	for dir, watched := range byFolder {
		if monitor := r.monitors[dir]; monitor != nil {
			finishes = append(finishes, monitor.Watch(context.Background(), func() []alerts.Watched { return watched }))
		}
	}
	return func() {
		patience, cancel := context.WithTimeout(ctx, noticePatience)
		defer cancel()
		for _, finish := range finishes {
			finish(patience)
		}
	}
}

// refused alerts that the command does not start, for the first of the errors, if there is one.
func (r *runAlerts) refused(ctx context.Context, problems flows.Problems) {
	if !problems.HasErrors() {
		return
	}
	first := problems[slices.IndexFunc(problems, func(p flows.Problem) bool { return !p.Warning })]
	path := r.paths[max(0, slices.IndexFunc(r.paths, func(path string) bool {
		file, _ := flows.CutInstance(path)
		return file == first.File
	}))]
	file, instance := flows.CutInstance(path)
	dir, id := filepath.Dir(file), alertID(file, instance)
	// A mistyped command leaves nothing behind in a place where flowrun has never run.
	_, unused := os.Stat(filepath.Join(r.dataDir, ".flowrun"))
	_, unshared := os.Stat(filepath.Join(dir, flows.SharedFile))
	if !r.attended && (unused == nil || unshared == nil) {
		r.watchFolders(ctx, map[string][]alerts.Watched{dir: {{ID: id, Name: id, File: file, Problem: first.String()}}})()
	}
}

// withSharedProblems adds those of the shared files beside some flows, unless the flows have reported them.
func withSharedProblems(problems flows.Problems, paths []string, options runner.Options) flows.Problems {
	for _, dir := range foldersOf(paths) {
		for _, p := range alerts.CheckShared(dir, options.Options) {
			if !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
		}
	}
	return problems
}
