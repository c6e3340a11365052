package flowtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/nodes"
	"github.com/flowrun/flowrun/nodes/encrypt"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/store"
)

// dataDir is the folder, beside those of the servers, that stands in for the data folder. Users
// often have Git ignore the name "data".
const dataDir = "data-folder"

// caseRun is one case being run.
type caseRun struct {
	*Case
	scratch string
	flow    *runner.Flow

	mu     sync.Mutex        // sources and plans may come from other goroutines
	placed map[string]string // the sample that was put at each path of scratch
	plans  []string
}

// load loads the flow so that all that it can reach is in the scratch folder.
func (r *caseRun) load(options runner.Options) error {
	params := maps.Clone(r.params)
	maps.Copy(params, options.Params)
	options.Params, options.DataDir, options.Observe = params, filepath.Join(r.scratch, dataDir), r.observe
	registry, sandbox := options.Registry, host.FlowTest(r.now, standIns(r.scratch))
	sandbox.Edit, sandbox.Relocate, sandbox.Sampling = newEditor(registry).edit, relocate, r.sampling
	sandbox.Skip = func(nodeType string) bool { return !harmless(registry.Node(nodeType)) }
	options.Sandbox, options.Instance = sandbox, r.instance
	if registry.Node(encrypt.Type.Name) == encrypt.Type {
		options.Registry = registry.With(encrypt.StandIn)
	}
	var problems flows.Problems
	r.flow, problems = runner.LoadFile(r.Flow, options)
	if r.flow == nil {
		return slices.DeleteFunc(problems, func(p flows.Problem) bool { return p.Warning })
	}
	for _, name := range slices.Sorted(maps.Keys(r.params)) {
		if !r.flow.UsesParam(name) {
			return flows.Problems{{File: filepath.Join(r.dir, caseFile), Message: fmt.Sprintf("the flow has no parameter %s; correct it or remove it", name)}}
		}
	}
	sources := r.flow.Sources()
	for _, sample := range r.samples.names() {
		if folder, _, nested := strings.Cut(sample, "/"); len(sources) != 1 && (!nested || !slices.Contains(sources, folder)) {
			return flows.Problems{{File: filepath.Join(r.dir, inputDir, sample), Message: fmt.Sprintf(
				"no source gets this sample; put it in a folder of %s that has a source's id: %s", inputDir, strings.Join(sources, ", "))}}
		}
	}
	return nil
}

// harmless holds for the built-in nodes, and for other writers of files. Nothing is known of the rest.
func harmless(t *engine.NodeType) bool {
	return slices.Contains(nodes.Builtin().Nodes, t) ||
		slices.ContainsFunc(t.Settings(), func(s engine.Setting) bool { return s.Type == engine.TypeConnection })
}

// run fires each trigger once, and each Upload once for each of its samples. It returns the runs' errors.
func (r *caseRun) run(ctx context.Context) (failures []string, err error) {
	plain, receivers := r.flow.Triggers()
	var starts []host.Start
	for _, trigger := range plain {
		starts = append(starts, host.Start{Trigger: trigger})
	}
	for _, trigger := range receivers {
		for _, file := range r.samplesOf(r.flow.SourcePath(trigger)) {
			starts = append(starts, host.Start{Trigger: trigger, File: file})
		}
	}
	if err := r.flow.Open(); err != nil {
		return nil, err
	}
	for _, start := range starts {
		if run := r.flow.Fire(ctx, start); run.Error != "" {
			failures = append(failures, r.scrub(run.Error))
		}
	}
	return failures, errors.Join(ctx.Err(), r.flow.Close())
}

func (r *caseRun) observe(event host.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if event.Kind == host.NodePlan {
		r.plans = append(r.plans, event.Node+": "+event.Text)
	}
}

// samplesOf returns a source's samples. The FilePath of each is its name among the case's.
func (r *caseRun) samplesOf(source host.SourcePath) (found []*pins.FileInfo) {
	for _, name := range r.samples.names() {
		if below, ok := strings.CutPrefix(name, strings.Join(append(slices.Clip(source), ""), "/")); ok {
			at, content := r.modifiedAt(name), r.samples[name]
			found = append(found, &pins.FileInfo{FileName: path.Base(name), FilePath: name, RelativePath: below, Size: int64(len(content)),
				CreateDateTime: at, LastAccessDateTime: at, ModifiedDateTime: at,
				Open: func(context.Context) (io.ReadCloser, error) { return sampleReader{strings.NewReader(content)}, nil }})
		}
	}
	return found
}

type sampleReader struct{ *strings.Reader }

func (sampleReader) Close() error { return nil }

func (r *caseRun) sampling(source host.SourcePath) host.Sampling {
	return host.Sampling{
		References: filepath.Join(r.dir, referenceDir),
		Fill:       func(at *store.Store) error { return r.placeSamples(source, at) },
		Download:   func() (*pins.FileInfo, error) { return r.download(source) },
		Database:   func() string { return r.database },
	}
}

// placeSamples puts a source's samples in its folder, unless they have been there before.
func (r *caseRun) placeSamples(source host.SourcePath, at *store.Store) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	folder := serverPath(at.Location(), at.FullPath(""))
	for _, sample := range r.samplesOf(source) {
		name := path.Join(folder, sample.RelativePath)
		if _, done := r.placed[name]; done {
			continue
		}
		r.placed[name] = sample.FilePath
		err := files{name: r.samples[sample.FilePath]}.write(r.scratch)
		if err = errors.Join(err, os.Chtimes(filepath.Join(r.scratch, name), sample.ModifiedDateTime, sample.ModifiedDateTime)); err != nil {
			return err
		}
	}
	return os.MkdirAll(filepath.Join(r.scratch, folder), 0o777)
}

func (r *caseRun) download(source host.SourcePath) (*pins.FileInfo, error) {
	samples := r.samplesOf(source)
	if len(samples) != 1 {
		return nil, fmt.Errorf("the case has %d samples in %s; give the one file that the server would send", len(samples), path.Join(inputDir, path.Join(source...)))
	}
	return samples[0], nil
}

// scrub takes the secrets and the scratch folder's random name out of a text.
func (r *caseRun) scrub(text string) string {
	return r.flow.Redact(strings.NewReplacer(r.scratch, "", filepath.ToSlash(r.scratch), "").Replace(text))
}
