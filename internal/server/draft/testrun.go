package draft

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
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
		Node, Name string
		Content    []byte
	}
}

// TestResult is what a test run showed.
type TestResult struct {
	Error, Node  string `json:",omitzero"`
	Problems     []document.Problem
	Truncated    bool
	Wires        []*wirePreview
	Plans        []plan
	Log          []logLine
	Milliseconds int64
}

type plan struct{ Node, Text string }

type logLine struct {
	Level string
	Node  string `json:",omitzero"`
	Text  string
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
	d.Options.Sandbox.Tap = func(node, pin string, value pins.Value, from *pins.FileInfo) { t.previews.see(node, pin, value, from) }
	flow, problems := runner.Load(d.Path, d.Content, d.Options)
	t.Problems = d.place(problems)
	if document.HasErrors(t.Problems) {
		t.Error = "the flow has problems, so nothing ran"
	} else if err := t.run(ctx, flow, o); err != nil {
		t.Error = flow.Redact(err.Error())
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.Milliseconds = time.Since(start).Milliseconds()
	return t.TestResult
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
	t.Wires = t.previews.wires
	for _, start := range starts {
		run := flow.Fire(ctx, start)
		if ctx.Err() != nil {
			t.Truncated = true
			break
		} else if run.Error != "" {
			_, _ = fmt.Sscanf(run.Error, "node %q", &t.Node) // not every failure is a node's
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
	file, err := Uploaded(o.Upload.Name, int64(len(o.Upload.Content)), func(context.Context) (io.ReadCloser, error) {
		return sample{bytes.NewReader(o.Upload.Content)}, nil
	})
	return []host.Start{{Trigger: o.Upload.Node, File: file}}, err
}

type sample struct{ *bytes.Reader }

func (sample) Close() error { return nil }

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
		h.Log = append(h.Log, logLine{record.Level.String(), h.node, text})
	}
	return nil
}
