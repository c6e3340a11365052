package draft

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/internal/document"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
)

// The bounds of a test run, besides those that the request gives.
const (
	maxTestTime  = 30 * time.Second
	maxTestBytes = 256 << 20
	maxTestRows  = 1_000_000 // on one wire
	maxTestLines = 200       // of plans, and of the log
)

// TestOptions says how far a test run goes.
type TestOptions struct {
	MaxFiles, MaxRows int
	IncludeTaken      bool
	Upload            *struct {
		Node string
		SampleFile
	}
}

// TestResult is what a test run showed.
type TestResult struct {
	Error, Node, Setting string `json:",omitzero"`
	Problems             []document.Problem
	Truncated            bool
	Wires                []*wirePreview
	Ends                 []endPreview
	Plans                []plan
	Log                  []logLine
	Milliseconds         int64
}

type plan struct{ Node, Text string }

type logLine struct {
	Level         string
	Node, Setting string `json:",omitzero"`
	Text          string
}

// testRun is a test run under way.
type testRun struct {
	mu sync.Mutex // nodes may log from other goroutines
	TestResult
	maxFiles int
	previews *previews
}

// limit returns the files that one call of a source may take. The first always fits.
func (t *testRun) limit(files []store.Entry) []store.Entry {
	var bytes int64
	for i, file := range files {
		bytes += file.Size
		if i == t.maxFiles || i > 0 && bytes > maxTestBytes {
			t.Truncated = true
			return files[:i]
		}
	}
	return files
}

// Test runs the draft without committing anything. Scratch is an empty folder that stands in for the data folder.
func (d Draft) Test(ctx context.Context, scratch string, o TestOptions) TestResult {
	return d.test(ctx, scratch, o, func(*runner.Flow, string, pins.Value) {})
}

// test is Test, and tells watch of each value that leaves a node.
func (d Draft) test(ctx context.Context, scratch string, o TestOptions, watch func(flow *runner.Flow, node string, value pins.Value)) TestResult {
	t, start := &testRun{maxFiles: min(cmp.Or(max(o.MaxFiles, 0), 5), 50)}, time.Now()
	d.Options.Shared = nil // it runs on this machine alone
	sampling := host.Sampling{Limit: t.limit, DataDir: d.Options.DataDir}
	d.Options.DataDir, d.Options.Log, d.Options.Observe = scratch, slog.New(testLog{testRun: t}), t.observe
	var saved state.Backend = d.State
	if o.IncludeTaken {
		saved = state.OnlyHostKeys(d.State)
	}
	d.Options.Sandbox = host.TestRun(saved, t.limit)
	d.Options.Sandbox.Sampling = func(host.SourcePath) host.Sampling { return sampling }
	var flow *runner.Flow
	d.Options.Sandbox.Tap = func(node, pin string, value pins.Value, from *pins.FileInfo) {
		t.previews.see(node, pin, value, from)
		watch(flow, node, value)
	}
	flow, t.Problems = d.loadSoundPart()
	if flow == nil {
		t.Error = "the flow has problems, so nothing ran"
	} else if err := t.run(ctx, flow, o); err != nil {
		t.Error = flow.Redact(err.Error())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if flow != nil {
		d.placeFaults(flow.File(), &t.TestResult)
	}
	t.Milliseconds = time.Since(start).Milliseconds()
	return t.TestResult
}

// loadSoundPart loads the draft without the nodes that have problems, so that a flow that is half made shows
// what would reach them. The flow is nil if that leaves no source, or does not do away with the problems.
func (d Draft) loadSoundPart() (*runner.Flow, []document.Problem) {
	flow, found := runner.Load(d.Path, d.Content, d.Options)
	problems := d.place(found)
	if !document.HasErrors(problems) {
		return flow, problems
	}
	if len(d.Refused) > 0 { // a login without its password might lock the account
		return nil, problems
	}
	d.Options.Sandbox.Edit = func(file *flows.Flow) {
		for i, node := range file.Nodes {
			if slices.ContainsFunc(problems, func(p document.Problem) bool { return !p.Warning && p.Node == node.ID }) {
				file.Nodes[i].Disabled = true
			}
		}
	}
	if flow, _ = runner.Load(d.Path, d.Content, d.Options); flow == nil || len(flow.Sources()) == 0 {
		return nil, problems
	}
	return flow, problems
}

func (t *testRun) run(ctx context.Context, flow *runner.Flow, o TestOptions) (err error) {
	starts, err := starts(flow, o)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, maxTestTime)
	defer stop()
	t.previews = newPreviews(flow, min(cmp.Or(max(o.MaxRows, 0), 50), 500), stop)
	if err := flow.Open(); err != nil {
		return err
	}
	defer flow.Close()
	defer func() { t.Wires, t.Ends = t.previews.wires, t.previews.ends }()
	for _, start := range starts {
		run := flow.Fire(ctx, start)
		if ctx.Err() != nil {
			t.Truncated = true
			break
		} else if run.Error != "" {
			return errors.New(run.Error)
		}
	}
	if ctx.Err() != nil && !t.previews.sawData {
		return fmt.Errorf("no file arrived within %v, the limit of a test run; test the connection, or try a smaller file", maxTestTime)
	}
	return nil
}

func starts(flow *runner.Flow, o TestOptions) (starts []host.Start, err error) {
	plain, receivers := flow.Triggers()
	if o.Upload == nil {
		for _, trigger := range plain {
			starts = append(starts, host.Start{Trigger: trigger})
		}
		if len(starts) == 0 {
			err = errors.New("only an upload starts this flow; give its Upload node a sample file")
		}
		return starts, err
	}
	if !slices.ContainsFunc(receivers, func(id string) bool { return strings.EqualFold(id, o.Upload.Node) }) {
		return nil, fmt.Errorf("%q is no enabled Upload node", o.Upload.Node)
	}
	file, err := o.Upload.file()
	return []host.Start{{Trigger: o.Upload.Node, File: file}}, err
}

// Uploaded describes a file that someone has sent. Only the last part of its name counts.
func Uploaded(name string, size int64, open pins.Opener) (*pins.FileInfo, error) {
	name = strings.TrimSpace(name[strings.LastIndexAny(name, `/\`)+1:])
	if strings.Trim(name, ".") == "" || len(name) > 255 || isPrivate(name) || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' }) {
		return nil, errors.New("the file needs a name of at most 255 bytes without control characters, as in ?name=orders.csv")
	}
	now := time.Now()
	return &pins.FileInfo{FileName: name, FilePath: name, RelativePath: name, Size: size,
		CreateDateTime: now, LastAccessDateTime: now, ModifiedDateTime: now, Open: open}, nil
}

func (t *testRun) observe(event host.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if event.Kind == host.NodePlan && len(t.Plans) < maxTestLines {
		t.Plans = append(t.Plans, plan{event.Node, event.Text})
	}
}

// testLog keeps what a test run logs, which the flow has redacted.
type testLog struct {
	*testRun
	node string
}

func (testLog) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }
func (h testLog) WithGroup(string) slog.Handler                  { return h }

func (h testLog) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if attr.Key == "node" {
			h.node = attr.Value.String()
		}
	}
	return h
}

func (h testLog) Handle(_ context.Context, record slog.Record) error {
	if h.node == "" && record.Level < slog.LevelWarn {
		return nil // a driver's news, such as of a stored host key, which is not true of a test run
	}
	text := record.Message
	for attr := range record.Attrs {
		text += " " + attr.String()
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.Log) < maxTestLines {
		h.Log = append(h.Log, logLine{Level: record.Level.String(), Node: h.node, Text: text})
	}
	return nil
}
