// Package raw reads text without looking into it.
package raw

import (
	"context"
	"errors"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Format is the settings that say what a record is.
type Format struct {
	PerLine bool `main:"true" doc:"Give a record for each line, blank ones included, in the column line. Otherwise the whole text is one record, in the column content."`
}

// Open starts a reader at the beginning of a file.
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	if f.PerLine {
		return formats.OpenLines(ctx, file, lines{&formats.Header{Names: []string{"line"}}})
	}
	window, err := formats.OpenWindow(ctx, file, nil)
	return whole{window, file.Name}, err
}

type lines struct{ header *formats.Header }

func (l lines) Classify([]byte, int) (*formats.Header, bool, error) { return l.header, true, nil }

func (l lines) End(bool) (*formats.Header, error) { return l.header, nil }

func (lines) Cut(b *formats.Block, row formats.Row) {
	b.Rows, b.Cells = append(b.Rows, row), append(b.Cells, row.Text)
}

type whole struct {
	*formats.Window
	file string
}

func (w whole) Next(b *formats.Block) error {
	err := w.Window.Next(b, func() (used int, _ error) {
		if w.Ended {
			used = len(b.Data)
		}
		return used, nil
	})
	if errors.Is(err, formats.ErrTooLong) {
		return formats.Fault(w.file, 1, "%w; set PerLine", err)
	}
	b.Header = &formats.Header{Names: []string{"content"}}
	lines{}.Cut(b, formats.Row{Line: 1, Number: 1, Text: pins.Span(pins.Text, 0, len(b.Data))})
	return err
}
