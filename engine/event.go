package engine

import (
	"context"
	"log/slog"
	"sync/atomic"

	"github.com/flowrun/flowrun/engine/host"
)

func (f *flow) notify(event host.Event) {
	if f.options.Observe != nil {
		event.Flow = f.Name()
		f.options.Observe(event)
	}
}

// countWarnings counts the warnings that pass through it, for the run's summary.
type countWarnings struct {
	slog.Handler
	count *atomic.Int64
}

func (h countWarnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level == slog.LevelWarn || h.Handler.Enabled(ctx, level)
}

func (h countWarnings) Handle(ctx context.Context, record slog.Record) error {
	if record.Level == slog.LevelWarn {
		h.count.Add(1)
	}
	if !h.Handler.Enabled(ctx, record.Level) {
		return nil
	}
	return h.Handler.Handle(ctx, record)
}

func (h countWarnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return countWarnings{h.Handler.WithAttrs(attrs), h.count}
}

func (h countWarnings) WithGroup(name string) slog.Handler {
	return countWarnings{h.Handler.WithGroup(name), h.count}
}
