package formats

import (
	"context"
	"slices"
	"strings"
)

// SettingsUser is a [Reader] that reads a column differently once Columns declares it.
type SettingsUser interface {
	// UseSettings is called before the first block.
	UseSettings(s *Settings)
}

// sharedWith returns an opener that gives the settings to each [SettingsUser].
func (s *Settings) sharedWith(open Opener) Opener {
	return func(ctx context.Context) (Reader, error) {
		reader, err := open(ctx)
		if user, ok := reader.(SettingsUser); ok && err == nil {
			user.UseSettings(s)
		}
		return reader, err
	}
}

// Declared returns, for each of a header's names, its entry in Columns or nil. The settings may be nil.
func (s *Settings) Declared(h *Header) []*Column {
	declared := make([]*Column, len(h.Names))
	if s == nil || len(s.Columns) == 0 {
		return declared
	}
	headers := s.headers(h, nil)
	for i, name := range columnNames(headers, s.AsciiColumnNames) {
		spellings := []string{fold(name), fold(headers[i])}
		at := slices.IndexFunc(s.Columns, func(c Column) bool { return slices.Contains(spellings, fold(c.Name)) })
		if at >= 0 && strings.TrimSpace(s.Columns[at].Name) != "" {
			declared[i] = &s.Columns[at]
		}
	}
	return declared
}
