package cli

import (
	"context"
	"log/slog"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/engine/runner"
)

// reporter turns the events of running flows into progress, plans and summaries.
type reporter struct {
	*app
	once, dryRun bool
	log          *slog.Logger
	progress     *progress
	logged       sync.Map // by flow, the first error that its current run has logged
}

func (a *app) newReporter(once, dryRun bool) *reporter {
	log := slog.New(a.logHandler())
	return &reporter{app: a, once: once, dryRun: dryRun, log: log, progress: newProgress(a.console, log, !a.json)}
}

// summarizeRuns has each run's end reported, and no progress.
func (a *app) summarizeRuns(options *runner.Options) {
	report := a.newReporter(false, false)
	options.Log = report.flowLog()
	options.Observe = func(event host.Event) {
		if event.Kind == host.RunEnded {
			report.summarize(event)
		}
	}
}

func (r *reporter) observe(event host.Event) {
	switch event.Kind {
	case host.NodeProgress:
		r.progress.update(event)
	case host.NodeStatus:
		r.progress.end(event.Flow, event.Node)
		r.log.Debug(event.Text, "flow", event.Flow, "node", event.Node)
	case host.NodePlan:
		r.showOne(event, "", "%s: %s: %s", event.Flow, event.Node, event.Text)
	case host.RunEnded:
		r.progress.end(event.Flow, "")
		r.summarize(event)
	}
}

func (r *reporter) summarize(event host.Event) {
	run := *event.Run
	logged, _ := r.logged.LoadAndDelete(event.Flow)
	if !r.once && run.Error == "" && run.Files+run.Differing == 0 {
		r.log.Debug(summary(event.Flow, run))
		return
	}
	if r.json {
		r.console.printJSON(event, "")
		return
	}
	if text, ok := logged.(string); run.Error != "" && (!ok || !strings.HasSuffix(run.Error, text)) {
		// The message comes last on its line, because it may end in a command to copy.
		r.log.Error(event.Flow + ": " + run.Error)
	}
	switch {
	case r.dryRun:
		r.console.printf("%s: dry run %s; %s would be skipped; nothing was changed", event.Flow, run.Status, count(run.Skipped, "duplicate"))
	case r.once:
		r.console.printf("%s", summary(event.Flow, run))
	default:
		r.console.printf("%s %s", clock(run.End), summary(event.Flow, run))
	}
}

// flowLog returns the logger for flows.
func (r *reporter) flowLog() *slog.Logger {
	return slog.New(noteErrors{Handler: r.log.Handler(), logged: &r.logged})
}

// noteErrors notes the first error that each flow logs, so that the summary does not repeat it.
type noteErrors struct {
	slog.Handler
	flow   string
	logged *sync.Map
}

func (h noteErrors) Handle(ctx context.Context, record slog.Record) error {
	if record.Level >= slog.LevelError {
		for attr := range record.Attrs {
			if text := attr.Value.String(); attr.Key == "error" && text != "" {
				h.logged.LoadOrStore(h.flow, text)
			}
		}
	}
	return h.Handler.Handle(ctx, record)
}

func (h noteErrors) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		if attr.Key == "flow" {
			h.flow = attr.Value.String()
		}
	}
	h.Handler = h.Handler.WithAttrs(attrs)
	return h
}
