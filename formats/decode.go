package formats

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"time"

	"github.com/flowrun/flowrun/pins"
)

// Job is one file to decode, and where its rows go.
type Job struct {
	Node     string // the node's id
	File     string // the file's name
	Open     Opener
	Now      time.Time // places two-digit years; zero means the clock
	Log      *slog.Logger
	Output   func(*pins.Records) error
	Rejected func(*pins.Records) error // nil makes a bad row fail the file
}

// Decode sends a file's rows to the job's outlets: at least one block to Output, and blocks to
// Rejected only if there are bad rows.
func (s *Settings) Decode(ctx context.Context, job Job) error {
	job.Open = s.sharedWith(job.Open)
	d := decoding{settings: s, job: job, tables: map[*Header]*table{}}
	d.footers.open = job.Open
	var widest *Header
	err := d.eachBlock(ctx, job.Open, func(b *Block) error {
		if b.Header.keys == nil || b.Last && widest == nil && !b.Header.reread {
			return d.fit(ctx, b)
		}
		// A CSV file or a table needs all columns at the start, so this reading only finds them.
		if widest == nil && b.Parts != nil {
			if found := b.Parts.scan(ctx, s.InferTypes); found.header != nil {
				widest, d.fileStats = found.header, found.fileStats
				return errScanned
			}
		}
		widest = b.Header
		return d.scan(b)
	})
	if err != nil && !errors.Is(err, errScanned) || widest == nil {
		return err
	}
	return d.reread(ctx, widest)
}

var errScanned = errors.New("the rest of the file has been scanned")

// decoding is the state of one call of Decode.
type decoding struct {
	settings *Settings
	job      Job
	footers  footerCache
	rejected pins.Builder

	// These belong to the stage that prepares blocks, which runs ahead of deliver.
	fileStats  fileStats // nil until a header needs it
	tables     map[*Header]*table
	source     *Table           // of the current block
	passedOver *pins.PassedOver // around that table
}

// eachBlock reads the file, hands prepare the blocks of its data, and delivers those that prepare has made fit.
func (d *decoding) eachBlock(ctx context.Context, open Opener, prepare func(*Block) error) error {
	return eachBlock(ctx, func(ctx context.Context) (Reader, error) {
		reader, err := open(ctx)
		return &tableReader{Reader: reader, ctx: ctx, file: d.job.File, footers: &d.footers}, err
	}, func(b *Block) error {
		b.applyNullValues(d.settings.NullValues)
		return prepare(b)
	}, d.deliver)
}

func (b *Block) applyNullValues(values []string) {
	if len(values) == 0 {
		return
	}
	b.Parts = nil // their readers would not know these values
	for i, cell := range b.Cells {
		text := bytes.TrimSpace(cell.In(b.Data))
		if slices.ContainsFunc(values, func(value string) bool { return value == string(text) }) {
			b.Cells[i] = 0
		}
	}
}

// maxTables bounds the memory for a file that keeps bringing new headers.
const maxTables = 256

// reread delivers a file of [Keyed] rows, whose columns are now known.
func (d *decoding) reread(ctx context.Context, header *Header) error {
	open := func(ctx context.Context) (Reader, error) {
		reader, err := d.job.Open(ctx)
		inner := reader
		if wrapper, ok := reader.(interface{ Unwrap() Reader }); ok {
			inner = wrapper.Unwrap()
		}
		if keyed, ok := inner.(interface{ expect(*Header) }); ok {
			keyed.expect(header)
		}
		return reader, err
	}
	return d.eachBlock(ctx, open, func(b *Block) error {
		if b.Header != header {
			return fmt.Errorf("%s changed while it was being read; run the flow again when it is complete", d.job.File)
		}
		return d.fit(ctx, b)
	})
}

func (d *decoding) scan(b *Block) error {
	if d.fileStats == nil {
		d.fileStats = fileStats{}
	}
	d.fileStats.add(b, d.settings.InferTypes)
	return nil
}

// fit gives a block's cells the names and types of their table.
func (d *decoding) fit(ctx context.Context, b *Block) error {
	b.table = d.tables[b.Header]
	if b.isFirst = b.table == nil; b.isFirst {
		if err := d.startTable(ctx, b); err != nil {
			return err
		}
	}
	return b.table.apply(b)
}

func (d *decoding) deliver(b *Block) error {
	if b.table == nil {
		return nil
	}
	if err := cmp.Or(d.reject(b), b.refusal); err != nil {
		return err
	}
	for _, note := range b.notes {
		d.job.Log.Info(note, "file", d.job.File)
	}
	if b.footer != nil {
		b.table.schema.PassedOver.Footer = b.footer
	}
	if len(b.Cells) == 0 && !b.isFirst {
		return nil
	}
	b.records = pins.View(b.table.schema, b.Data, b.Cells)
	return d.job.Output(&b.records)
}

// startTable sets the table of the first block under a header.
func (d *decoding) startTable(ctx context.Context, b *Block) (err error) {
	for _, note := range b.Header.Notes {
		d.job.Log.Info(note, "file", d.job.File)
	}
	if d.fileStats == nil && (d.settings.InferTypes || b.Header.endsBlank() || b.Header.keys != nil) {
		if len(d.tables) == 0 && b.Last {
			err = d.scan(b)
		} else {
			err = d.eachBlock(ctx, d.job.Open, d.scan)
		}
		if err != nil {
			return err
		}
	}
	if len(d.tables) == maxTables {
		clear(d.tables)
	}
	b.table, err = newTable(d.settings, d.job, b, d.fileStats[b.Header.identity()])
	if err != nil {
		return err
	}
	if source := b.Header.Table; source != nil {
		if source != d.source {
			d.source, d.passedOver = source, &pins.PassedOver{Titles: source.Titles}
		}
		b.table.schema.PassedOver = d.passedOver
	}
	d.tables[b.Header] = b.table
	return nil
}

func (d *decoding) reject(b *Block) error {
	if len(b.Rejected) == 0 {
		return nil
	}
	slices.SortStableFunc(b.Rejected, func(x, y Rejection) int { return cmp.Compare(x.Line, y.Line) })
	if b.mayEndInFooter {
		b.suggestFooter()
	}
	if sheet := b.Header.Sheet; sheet != "" {
		for i := range b.Rejected {
			b.Rejected[i].Reason = fmt.Sprintf("in sheet %q, %s", sheet, b.Rejected[i].Reason)
		}
	}
	if d.job.Rejected == nil {
		first := b.Rejected[0]
		return pins.BadFile(fmt.Errorf("%s, line %d, column %d: %s (to set bad rows aside, wire the Rejected pin)",
			d.job.File, first.Line, first.Column, first.Reason))
	}
	d.rejected.Reset(&pins.Schema{Name: b.table.schema.Name + "_rejected", Columns: []pins.Column{
		{Name: "file", Type: pins.Text}, {Name: "line", Type: pins.Integer},
		{Name: "text", Type: pins.Text}, {Name: "reason", Type: pins.Text},
	}})
	for _, row := range b.Rejected {
		d.rejected.AddRow()
		d.rejected.SetString(0, pins.Text, d.job.File)
		d.rejected.SetString(1, pins.Integer, strconv.Itoa(row.Line))
		d.rejected.Set(2, pins.Text, row.Text.In(b.Data))
		d.rejected.SetString(3, pins.Text, fmt.Sprintf("column %d: %s", row.Column, row.Reason))
	}
	return d.job.Rejected(d.rejected.Records())
}
