package expr

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"sync/atomic"
)

// Handler returns a handler that redacts messages and attributes on their way to h.
func (r *Redactor) Handler(h slog.Handler) slog.Handler {
	return &handler{redactor: r, derive: func() slog.Handler { return h }}
}

// handler derives its target anew when a secret was added, because handlers format the attributes
// of WithAttrs ahead of time.
type handler struct {
	redactor *Redactor
	derive   func() slog.Handler
	derived  atomic.Pointer[derivation]
}

type derivation struct {
	spellings *[]spelling
	handler   slog.Handler
}

func (h *handler) target() slog.Handler {
	d, spellings := h.derived.Load(), h.redactor.spellings.Load()
	if d == nil || d.spellings != spellings {
		d = &derivation{spellings, h.derive()}
		h.derived.Store(d)
	}
	return d.handler
}

func (h *handler) Enabled(ctx context.Context, level slog.Level) bool {
	return h.target().Enabled(ctx, level)
}

func (h *handler) Handle(ctx context.Context, record slog.Record) error {
	clean := slog.NewRecord(record.Time, record.Level, h.redactor.String(record.Message), record.PC)
	for attr := range record.Attrs {
		clean.AddAttrs(h.redactor.attr(attr))
	}
	return h.target().Handle(ctx, clean)
}

func (h *handler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &handler{redactor: h.redactor, derive: func() slog.Handler { return h.target().WithAttrs(h.redactor.attrs(attrs)) }}
}

func (h *handler) WithGroup(name string) slog.Handler {
	return &handler{redactor: h.redactor, derive: func() slog.Handler { return h.target().WithGroup(name) }}
}

func (r *Redactor) attrs(attrs []slog.Attr) []slog.Attr {
	clean := slices.Clone(attrs)
	for i := range clean {
		clean[i] = r.attr(clean[i])
	}
	return clean
}

func (r *Redactor) attr(attr slog.Attr) slog.Attr {
	attr.Value = attr.Value.Resolve()
	switch attr.Value.Kind() {
	case slog.KindString:
		attr.Value = slog.StringValue(r.String(attr.Value.String()))
	case slog.KindGroup:
		attr.Value = slog.GroupValue(r.attrs(attr.Value.Group())...)
	case slog.KindAny:
		for _, text := range renderings(attr.Value.Any()) {
			if clean := r.String(text); clean != text {
				return slog.String(attr.Key, clean)
			}
		}
	}
	return attr
}

// renderings returns the ways in which a handler may show a value.
func renderings(value any) []string {
	if bytes, ok := value.([]byte); ok {
		return []string{string(bytes)}
	}
	inJSON, _ := json.Marshal(value) // what cannot be encoded cannot be shown that way either
	return []string{fmt.Sprintf("%+v", value), string(inJSON)}
}
