package draft

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"log/slog"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/internal/preview"
	"github.com/flowrun/flowrun/pins"
)

const sampleRows = 10

// SampleFile is a file that a request brings along.
type SampleFile struct {
	Name    string
	Content []byte
}

type sampleContent struct{ *bytes.Reader }

func (sampleContent) Close() error { return nil }

func (s SampleFile) file() (*pins.FileInfo, error) {
	return Uploaded(s.Name, int64(len(s.Content)), func(context.Context) (io.ReadCloser, error) {
		return sampleContent{bytes.NewReader(s.Content)}, nil
	})
}

// SampleOptions says which file to describe: File, or else the first stream that leaves Node in a test run.
type SampleOptions struct {
	TestOptions
	Node string
	File *SampleFile
	// Encoding is guessed if it is empty.
	Encoding string
}

// Reading is a way to read a sample: the decoder, and the Encoding of the ReadFile before it.
type Reading struct {
	Name, Format, Type string
	Settings           map[string]any
	Encoding           string
	// Columns is a value for the decoder's setting of that name, with the columns that are plainly not text.
	Columns  []column
	Tables   []*table
	Rejected []preview.Rejected
}

// Sample finds the way to read a file, as `flowrun preview` does. Scratch is as for Test.
func (d Draft) Sample(ctx context.Context, scratch string, o SampleOptions) (reading *Reading, err error) {
	if _, err := formats.Charset(o.Encoding); err != nil {
		return nil, err
	}
	if o.File != nil {
		file, err := o.File.file()
		if err != nil {
			return nil, err
		}
		return read(ctx, *file.Stream(), o.Encoding, func(text string) string { return text })
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	o.IncludeTaken = true
	result := d.test(ctx, scratch, o.TestOptions, func(flow *runner.Flow, node string, value pins.Value) {
		if stream, ok := value.(*pins.FileStream); ok && strings.EqualFold(node, o.Node) && ctx.Err() == nil {
			reading, err = read(ctx, *stream, o.Encoding, flow.Redact)
			stop()
		}
	})
	if reading == nil && err == nil {
		err = errors.New(cmp.Or(result.Error, "no file reached this node in a test run") + "; choose a sample file instead")
	}
	return reading, err
}

// read follows the decoder's own advice on the encoding, unless one is given.
func read(ctx context.Context, file pins.FileStream, encoding string, redact func(string) string) (*Reading, error) {
	look := func(encoding string) (*preview.Preview, error) {
		file.Encoding = encoding
		return preview.Look(ctx, &file, formats.Settings{InferTypes: true}, sampleRows, slog.New(slog.DiscardHandler))
	}
	p, err := look(cmp.Or(encoding, "UTF-8"))
	for _, advised := range []string{"UTF-16LE", "windows-1252"} {
		if encoding == "" && err != nil && strings.Contains(err.Error(), advised) {
			p, err = look(advised)
		}
	}
	if err != nil {
		return nil, errors.New(redact(err.Error()))
	}
	r := &Reading{Name: redact(file.Name), Format: p.Format, Type: p.Type, Settings: p.Settings, Encoding: file.Encoding}
	for _, from := range p.Tables[:min(len(p.Tables), previewTables)] {
		r.Tables = append(r.Tables, sampleTable(from, redact))
	}
	for _, row := range p.Rejected {
		r.Rejected = append(r.Rejected, preview.Rejected{Line: row.Line, Reason: redact(row.Reason)})
	}
	if len(r.Tables) == 1 { // Columns would apply to all
		types := formats.ColumnType(0).Choices()
		r.Columns = slices.DeleteFunc(slices.Clone(r.Tables[0].Columns), func(c column) bool { return c.Type == pins.Text.String() || !slices.Contains(types, c.Type) })
	}
	return r, nil
}

func sampleTable(from *preview.Table, redact func(string) string) *table {
	t := newTable(from.Schema, redact)
	t.Count = from.Count
	for _, values := range from.Rows {
		row := make([]*string, len(values))
		for i, value := range values {
			if value.Type != pins.Null {
				row[i] = new(shortened(redact(value.Text)))
			}
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}
