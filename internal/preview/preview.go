// Package preview decodes the start of a file of any format.
package preview

import (
	"context"
	"errors"
	"log/slog"
	"math"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/detect"
	"github.com/flowrun/flowrun/formats/excel"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/formats/raw"
	"github.com/flowrun/flowrun/formats/xml"
	"github.com/flowrun/flowrun/pins"
)

// Preview is what the start of a file shows.
type Preview struct {
	Format   string
	Type     string         // of the decoder node
	Settings map[string]any // those of the node that give these tables
	Tables   []*Table
	Rejected []Rejected
	Complete bool // the whole file was read
}

// Table is the first rows under one schema.
type Table struct {
	Schema *pins.Schema
	Rows   [][]Value
	Count  int // of the rows that were read
}

// Value is one cell.
type Value struct {
	Type pins.Type
	Text string
}

// JSON returns the value as JSON.
func (v Value) JSON() []byte {
	switch v.Type {
	case pins.Null:
		return []byte("null")
	case pins.Text, pins.Date, pins.DateTime:
		quoted, _ := jsontext.AppendQuote(nil, v.Text) // a cell's text is UTF-8
		return quoted
	}
	return []byte(v.Text)
}

// Rejected is a row that did not fit.
type Rejected struct{ Line, Reason string }

// previewBytes is how much of a file's text a preview decodes.
const previewBytes = 2 << 20

// Look decodes the start of a file, and keeps so many rows of each table. Unlike AutoDecoder it
// guesses where a JSON or XML file's records are, because the guess is shown.
func Look(ctx context.Context, file *pins.FileStream, settings formats.Settings, rows int, log *slog.Logger) (*Preview, error) {
	choice, err := detect.Pick(ctx, file)
	if err != nil {
		return nil, err
	}
	p := &Preview{Format: choice.Name, Type: choice.Node, Settings: map[string]any{}}
	switch choice.Format.(type) {
	case json.Format:
		if path := json.SuggestPath(choice.Head); path != "" && !json.IsLines(choice.Head) {
			choice.Format, p.Settings["JsonPath"] = json.Format{Path: path}, path
		}
	case xml.Format:
		if path := xml.SuggestPath(choice.Head); path != "" {
			choice.Format, p.Settings["RecordPath"] = xml.Format{RecordPath: path}, path
		}
	case raw.Format:
		p.Settings["PerLine"] = true
	}
	return p, p.read(ctx, file, choice.Format, settings, rows, log)
}

// Workbook decodes the start of a workbook that flowrun wrote, in which no row is a title or a footer.
func Workbook(ctx context.Context, file *pins.FileStream) (*Preview, error) {
	p := &Preview{}
	return p, p.read(ctx, file, excel.Format{HasHeader: true}, formats.Settings{}, math.MaxInt32, slog.New(slog.DiscardHandler))
}

func (p *Preview) read(ctx context.Context, file *pins.FileStream, format formats.Format, settings formats.Settings, rows int, log *slog.Logger) error {
	err := settings.Decode(ctx, formats.Job{
		File: file.Name, Log: log,
		Open: func(ctx context.Context) (formats.Reader, error) {
			reader, err := format.Open(ctx, file)
			return &sampler{Reader: reader, preview: p}, err
		},
		Output:   func(block *pins.Records) error { return p.add(block, rows) },
		Rejected: func(block *pins.Records) error { return p.reject(block, rows) },
	})
	if errors.Is(err, errEnough) {
		p.Complete, err = false, nil
	}
	return err
}

// maxTables keeps the preview of a file with very many schemas short.
const maxTables = 100

var errEnough = errors.New("the preview has enough tables")

func (p *Preview) add(block *pins.Records, rows int) error {
	var table *Table
	for _, known := range p.Tables {
		if known.Schema == block.Schema {
			table = known
		}
	}
	if table == nil && len(p.Tables) == maxTables {
		return errEnough
	} else if table == nil {
		table = &Table{Schema: block.Schema}
		p.Tables = append(p.Tables, table)
	}
	for i := range min(block.Len(), rows-len(table.Rows)) {
		var row []Value
		for _, cell := range block.Row(i) {
			row = append(row, Value{cell.Type(), string(cell.In(block.Data()))})
		}
		table.Rows = append(table.Rows, row)
	}
	table.Count += block.Len()
	return nil
}

func (p *Preview) reject(block *pins.Records, rows int) error {
	for i := range min(block.Len(), max(rows, 1)-len(p.Rejected)) {
		_, line := block.Value(i, block.Schema.Index("line"))
		_, reason := block.Value(i, block.Schema.Index("reason"))
		p.Rejected = append(p.Rejected, Rejected{string(line), string(reason)})
	}
	return nil
}

// sampler ends a file early.
type sampler struct {
	formats.Reader
	preview *Preview
	read    int
	hasRows bool
}

func (s *sampler) Unwrap() formats.Reader { return s.Reader }

func (s *sampler) Next(b *formats.Block) error {
	if err := s.Reader.Next(b); err != nil {
		return err
	}
	s.read, s.hasRows = s.read+len(b.Data)+len(b.Cells), s.hasRows || len(b.Rows)+len(b.Rejected) > 0
	s.preview.Complete, b.Parts = b.Last, nil
	b.Partial = !b.Last && s.hasRows && s.read >= previewBytes
	b.Last = b.Last || b.Partial
	if detector, ok := s.Reader.(interface{ Detected() map[string]any }); ok && b.Last {
		s.preview.Settings = detector.Detected()
	}
	return nil
}
