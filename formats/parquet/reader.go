package parquet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/parquet-go/parquet-go"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Format reads Parquet files. It has no settings, since a file describes itself.
type Format struct{}

// Load implements [formats.Loader].
func (Format) Load(ctx context.Context, file *pins.FileStream, temp spill.Files) (formats.Opener, func(), error) {
	content, err := spill.Open(ctx, file, temp)
	if err != nil {
		return nil, nil, err
	}
	open := func(context.Context) (formats.Reader, error) {
		r := &reader{name: file.Name, content: content.Reader()}
		if err := r.guard(r.open); err != nil {
			return nil, err
		}
		return r, nil
	}
	return open, func() { content.Close() }, nil
}

// Open implements [formats.Format].
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	return formats.OpenLoaded(ctx, f, file)
}

const blockBytes = 256 << 10

// reader keeps one page of each column in memory.
type reader struct {
	name    string
	content *io.SectionReader

	file    *parquet.File
	header  *formats.Header
	fields  []*field
	columns []*column // the leaves of the fields
	group   int       // the next row group
	left    int64     // rows of the current one
	number  int
}

// refusal is a fault of the content that names its own remedy. Any other one is damage.
type refusal string

func (r refusal) Error() string { return string(r) }

// guard runs work that parses, and blames the file for its faults. The library panics on some damage.
func (r *reader) guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		switch {
		case err == nil, errors.As(err, new(*fs.PathError)):
		case errors.As(err, new(refusal)):
			err = pins.BadFile(fmt.Errorf("%s: %w", r.name, err))
		default:
			err = pins.BadFile(fmt.Errorf("%s: the Parquet file is cut off or damaged (%w); ask for it again", r.name, err))
		}
	}()
	return work()
}

func (r *reader) open() (err error) {
	r.header = new(formats.Header)
	if r.content.Size() == 0 {
		return nil
	}
	if err := checkFooter(r.content); err != nil {
		return err
	}
	r.file, err = parquet.OpenFile(r.content, r.content.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return err
	}
	for _, c := range r.file.Root().Columns() {
		f, err := r.newField(c)
		if err != nil {
			return err
		}
		r.fields, r.header.Names, r.header.Types = append(r.fields, f), append(r.header.Names, f.name), append(r.header.Types, f.cellType())
	}
	return nil
}

func (r *reader) Close() error {
	for _, c := range r.columns {
		c.close()
	}
	return nil
}

func (r *reader) Next(b *formats.Block) error { return r.guard(func() error { return r.fill(b) }) }

func (r *reader) fill(b *formats.Block) error {
	b.Header = r.header
	for len(b.Data)+8*len(b.Cells) < blockBytes {
		switch {
		case r.left > 0:
			r.left--
			if err := r.addRow(b); err != nil {
				return fmt.Errorf("row %d: %w", r.number, err)
			}
		case len(r.columns) == 0 || r.group == len(r.file.RowGroups()):
			b.Last = true
			return r.checkDrained()
		default:
			if err := r.startGroup(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) startGroup() error {
	if err := r.checkDrained(); err != nil {
		return err
	}
	if err := checkPages(r.content, &r.file.Metadata().RowGroups[r.group]); err != nil {
		return err
	}
	group := r.file.RowGroups()[r.group]
	for i, c := range r.columns {
		c.close()
		c.pages = group.ColumnChunks()[i].Pages()
	}
	r.group, r.left = r.group+1, group.NumRows()
	return nil
}

// checkDrained makes sure that the row group has no more values than its count of rows says.
func (r *reader) checkDrained() error {
	for _, c := range r.columns {
		_, err := c.peek()
		if err == nil {
			return errors.New("a column has more values than there are rows")
		}
		if !errors.Is(err, errNoValue) {
			return err
		}
	}
	return nil
}

func (r *reader) addRow(b *formats.Block) error {
	r.number++
	rowStart := len(b.Data)
	for i, f := range r.fields {
		if i > 0 {
			b.Data = append(b.Data, ',') // for the text of a rejected row
		}
		start := len(b.Data)
		data, t, err := f.appendCell(b.Data)
		if err != nil {
			return fmt.Errorf("column %q: %w", f.name, err)
		}
		if len(data)-rowStart > formats.MaxRecordBytes {
			return errLongRow
		}
		cell := pins.Span(t, start, len(data))
		if t == pins.Null {
			cell = 0
		} else if t != pins.JSON && (t != pins.Text || encode.IsPlain(data[start:])) {
			cell = cell.AsPlain()
		}
		b.Data, b.Cells = data, append(b.Cells, cell)
	}
	b.Rows = append(b.Rows, formats.Row{Line: r.number, Number: r.number, Text: pins.Span(pins.Text, rowStart, len(b.Data))})
	return nil
}

var errNoValue = errors.New("a column has fewer values than there are rows")

// column is the values of one leaf in the current row group.
type column struct {
	pages  parquet.Pages
	page   parquet.Page
	values parquet.ValueReader
	buffer [64]parquet.Value
	unread []parquet.Value
}

// peek returns the next value, which is valid until the following call.
func (c *column) peek() (*parquet.Value, error) {
	for len(c.unread) == 0 {
		if c.pages == nil {
			return nil, errNoValue
		}
		if c.page == nil {
			page, err := c.pages.ReadPage()
			if errors.Is(err, io.EOF) {
				return nil, errNoValue
			} else if err != nil {
				return nil, err
			}
			c.page, c.values = page, page.Values()
		}
		n, err := c.values.ReadValues(c.buffer[:])
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		if c.unread = c.buffer[:n]; n == 0 {
			parquet.Release(c.page)
			c.page = nil
		}
	}
	return &c.unread[0], nil
}

func (c *column) take() (*parquet.Value, error) {
	value, err := c.peek()
	if err == nil {
		c.unread = c.unread[1:]
	}
	return value, err
}

func (c *column) close() {
	if c.pages != nil {
		c.pages.Close()
	}
	*c = column{}
}
