// Package flat reads text whose columns have fixed widths.
package flat

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Format is the settings that say how a file is laid out.
type Format struct {
	formats.SettingsOf[Column]

	Layouts  []Layout `doc:"The kinds of line, each with a schema of its own. A line has the layout with the longest Prefix that it starts with; or else Columns; or else it is rejected."`
	Unit     Unit     `default:"Characters" doc:"What Start and Width count. Bytes are those of the file's encoding."`
	SkipRows int      `min:"0" doc:"How many lines to pass over at the top, blank ones included."`
	Trim     bool     `default:"true" doc:"Take the spaces off both ends of each value."`
}

// Column is a column with its place in the line.
type Column struct {
	formats.Column

	Start int `min:"0" max:"16777216" doc:"Where the column starts, from 1. Without it, right after the one before."`
	Width int `required:"true" min:"1" max:"16777216" doc:"How wide the column is."`
}

// Layout is one kind of line.
type Layout struct {
	Prefix  string   `required:"true" doc:"What these lines start with."`
	Name    string   `doc:"The name of their schema. Empty means the Prefix."`
	Columns []Column `doc:"Their columns. With none, the lines are passed over."`
}

// Unit is what positions are counted in.
type Unit int

// The units.
const (
	Characters Unit = iota + 1
	Bytes
)

// Choices names the units, from number 1.
func (Unit) Choices() []string { return []string{"Characters", "Bytes"} }

// Shared returns the settings that all decoders have. Each layout brings its own Columns.
func (f Format) Shared() formats.Settings {
	return formats.Settings{
		SchemaName: f.SchemaName, AddFileName: f.AddFileName, AddRowNumber: f.AddRowNumber,
		InferTypes: f.InferTypes, AsciiColumnNames: f.AsciiColumnNames,
	}
}

// Check applies the rules between the settings.
func (f Format) Check(c formats.Checker) {
	if len(f.Columns)+len(f.Layouts) == 0 && c.Known("Columns", "Layouts") {
		c.Errorf("Columns", "fixed-width text does not show its columns; list them, each with Name, Start and Width")
	}
	checkColumns(c, "Columns", f.Columns)
	for i, l := range f.Layouts {
		checkColumns(c, "Layouts", l.Columns)
		if slices.ContainsFunc(f.Layouts[:i], func(other Layout) bool { return other.Prefix == l.Prefix }) {
			c.Errorf("Layouts", "two layouts have the Prefix %q; remove one", l.Prefix)
		}
	}
}

func checkColumns(c formats.Checker, setting string, columns []Column) {
	var plain []formats.Column
	for _, column := range columns {
		plain = append(plain, column.Column)
	}
	formats.CheckColumns(c, setting, plain)
}

// Open starts a reader at the beginning of a file.
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	p := &parser{skip: f.SkipRows, trim: f.Trim}
	for _, l := range f.Layouts {
		p.add(l.Prefix, cmp.Or(l.Name, strings.TrimSpace(l.Prefix)), l.Columns)
	}
	if len(f.Columns) > 0 {
		p.add("", "", f.Columns)
	}
	p.first = &formats.Header{}
	if i := slices.IndexFunc(p.layouts, func(l *layout) bool { return l.places != nil }); i >= 0 {
		p.first = &p.layouts[i].Header
	}
	slices.SortStableFunc(p.layouts, func(a, b *layout) int { return len(b.prefix) - len(a.prefix) })
	lines, err := formats.OpenLines(ctx, file, p)
	if err == nil && f.Unit == Bytes {
		err = p.ruler.countBytes(lines.Encoding())
	}
	return lines, err
}

type layout struct {
	formats.Header
	prefix []byte
	places []place

	length, alike int // its first line's length, and how many more had it; negative once one had not
}

// place is a column's units, from 0.
type place struct{ start, end int }

// parser implements formats.LineFormat.
type parser struct {
	layouts []*layout
	first   *formats.Header // for rejected lines, and a file with none
	skip    int
	trim    bool
	ruler   ruler
	lines   int     // so far
	layout  *layout // of the last line
	short   bool    // that line is the first of its layout to fall short of the others' length
}

func (p *parser) add(prefix, name string, columns []Column) {
	l := &layout{Header: formats.Header{Schema: name, Several: true}, prefix: []byte(prefix)}
	end := 0
	for _, column := range columns {
		start := cmp.Or(column.Start, end+1) - 1
		end = start + column.Width
		l.places, l.Names = append(l.places, place{start, end}), append(l.Names, column.Name)
		if column.Type != 0 { // the others are left to InferTypes
			l.Columns = append(l.Columns, column.Column)
		}
	}
	p.layouts = append(p.layouts, l)
}

func (p *parser) Classify(line []byte, number int) (*formats.Header, bool, error) {
	p.lines = number
	p.short = false
	if number <= p.skip || len(bytes.TrimSpace(line)) == 0 {
		return nil, false, nil
	}
	for _, p.layout = range p.layouts {
		if bytes.HasPrefix(line, p.layout.prefix) {
			if p.layout.places == nil {
				return nil, false, nil
			}
			return &p.layout.Header, true, nil
		}
	}
	p.layout = nil
	return p.first, true, nil
}

func (p *parser) Cut(b *formats.Block, row formats.Row) {
	if p.layout == nil {
		b.Reject(row, 1, "the line starts with no Prefix of Layouts; add a layout for it, without Columns to pass over it")
		return
	}
	first, line := len(b.Cells), row.Text.In(b.Data)
	base, _ := row.Text.Bounds()
	p.ruler.measure(line)
	p.short = p.layout.fallsShort(p.ruler.units())
	for _, at := range p.layout.places {
		start, end := p.ruler.offset(at.start), p.ruler.offset(at.end)
		if start < 0 || end < 0 {
			b.Cells = b.Cells[:first]
			b.Reject(row, at.start+1, "the edge of the column falls inside a character; check Start, Width and Unit")
			return
		}
		for p.trim && start < end && line[start] == ' ' {
			start++
		}
		for p.trim && start < end && line[end-1] == ' ' {
			end--
		}
		cell := pins.Span(pins.Text, base+start, base+end)
		if p.ruler.plain {
			cell = cell.AsPlain()
		}
		b.Cells = append(b.Cells, cell)
	}
	b.Rows = append(b.Rows, row)
}

// fallsShort takes in the length of a line, and reports whether it is shorter than several before it, which were all alike.
func (l *layout) fallsShort(length int) bool {
	short := l.alike > 0 && length < l.length
	switch {
	case l.length == 0:
		l.length = length
	case length == l.length && l.alike >= 0:
		l.alike++
	default:
		l.alike = -1
	}
	return short
}

func (p *parser) End(unterminated bool) (*formats.Header, error) {
	if unterminated && p.short {
		return nil, errors.New("the file ends in a line that is shorter than all others, so it was cut off; ask for it again, or end the line if it is whole")
	}
	if unterminated && p.lines == 1 && p.layout != nil && p.layout.holdsSeveral() {
		return nil, errors.New("the file is one line that is as long as several rows; have it sent with a line end after each row, " +
			"or, if it is one row, add a column for the rest of the line")
	}
	return p.first, nil
}

// holdsSeveral reports whether the layout's first line is a multiple of what its columns cover.
func (l *layout) holdsSeveral() bool {
	reach := 0
	for _, at := range l.places {
		reach = max(reach, at.end)
	}
	return l.length > reach && l.length%reach == 0
}
