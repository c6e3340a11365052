package flat

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Open starts a reader at the beginning of a file.
func (f Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	fields, err := f.parentFields()
	if err != nil {
		return nil, fmt.Errorf("ParentFields: %w", err)
	}
	p := f.newParser(fields)
	lines, err := p.open(ctx, file)
	switch {
	case err != nil:
		return nil, err
	case slices.ContainsFunc(fields, func(field parentField) bool { return field.below }):
		return p.withLookahead(ctx, file, lines)
	}
	return lines, nil
}

func (f Format) newParser(fields []parentField) *parser {
	p := &parser{format: f, table: &formats.Table{Footer: f.Footer}, first: &formats.Header{}}
	if len(f.Layouts) > 0 { // a total would have a layout of its own
		p.table.Footer = max(f.Footer, 0)
	}
	for _, l := range f.Layouts {
		p.add(l.Prefix, l.name(), l.Columns)
	}
	if len(f.Columns) > 0 {
		p.add("", "", f.Columns)
	}
	p.addParentFields(fields)
	if i := slices.IndexFunc(p.layouts, func(l *layout) bool { return l.places != nil }); i >= 0 {
		p.first = &p.layouts[i].Header
	}
	slices.SortStableFunc(p.layouts, func(a, b *layout) int { return len(b.prefix) - len(a.prefix) })
	return p
}

func (p *parser) open(ctx context.Context, file *pins.FileStream) (*formats.Lines, error) {
	lines, err := formats.OpenLines(ctx, file, p)
	if err != nil {
		return nil, err
	}
	switch p.format.Unit {
	case Bytes:
		err = p.ruler.countBytes(lines.Encoding())
	case 0:
		err = p.byteRuler.countBytes(lines.Encoding())
	}
	if err != nil {
		lines.Close()
		return nil, err
	}
	return lines, nil
}

type layout struct {
	formats.Header
	prefix []byte
	places []place
	reach  int // where the last column ends

	inherited    []inherited // its ParentFields, which follow its own columns
	above, below *parentLine // its lines next to the current row, if other layouts take values from them

	rows          int
	length, alike int // its first line's length, and how many more had it; negative once one had not
	unit          unitCheck
}

// place is a column's units, from 0.
type place struct{ start, end int }

// parser implements formats.LineFormat and formats.RecordFormat.
type parser struct {
	format    Format
	layouts   []*layout
	table     *formats.Table
	first     *formats.Header // for rejected lines, and a file with none
	ruler     ruler
	byteRuler ruler // set only if the flow names no Unit

	lookaheads   []*lookahead
	lookaheadErr error

	layout      *layout         // of the last row
	short       bool            // the last line is the first of its layout to fall short of the others' length
	endsIgnored bool            // a layout passed over the last line
	pageHeaders map[string]bool // the skipped lines that could not be data
	titleBytes  int

	filled, unskipped int    // how many lines are not blank: in all, and below SkipRows
	firstLine         []byte // the first of the latter, or else the last of the former
	rows              int
}

func (p *parser) add(prefix, name string, columns []Column) {
	l := &layout{Header: formats.Header{Schema: name, Several: true, Table: p.table}, prefix: []byte(prefix)}
	end := 0
	for _, column := range columns {
		start := cmp.Or(column.Start, end+1) - 1
		end = start + column.Width
		l.places, l.reach = append(l.places, place{start, end}), max(l.reach, end)
		l.addColumn(column)
	}
	p.layouts = append(p.layouts, l)
}

func (l *layout) addColumn(column Column) {
	l.Names, l.Converters = append(l.Names, column.Name), append(l.Converters, column.converter())
	if shared := column.shared(); shared.Type != 0 { // the others are left to InferTypes
		l.Columns = append(l.Columns, shared)
	}
}

func (p *parser) RecordEnd(text []byte) int {
	if p.format.RecordLength == 0 {
		return -1
	}
	return p.ruler.cut(text, p.format.RecordLength)
}

func (p *parser) layoutOf(line []byte) *layout {
	for _, l := range p.layouts {
		if bytes.HasPrefix(line, l.prefix) {
			return l
		}
	}
	return nil
}

func (p *parser) Classify(line []byte, number int) (*formats.Header, bool, error) {
	p.short = false
	trimmed := bytes.TrimSpace(line)
	if len(trimmed) == 0 {
		return nil, false, nil
	}
	p.filled++
	if p.unskipped == 0 {
		p.firstLine = append(p.firstLine[:0], line...)
	}
	if number <= p.format.SkipRows {
		p.addTitle(trimmed)
		return nil, false, nil
	}
	p.unskipped++
	l := p.layoutOf(line)
	p.endsIgnored = l != nil && l.places == nil
	if p.endsIgnored && p.rows == 0 {
		p.addTitle(trimmed)
	}
	if p.endsIgnored || p.pageHeaders[string(trimmed)] {
		return nil, false, nil
	}
	p.layout = l
	p.rows++
	if l == nil {
		return p.first, true, nil
	}
	return &l.Header, true, nil
}

// maxTitleBytes bounds what is kept of the lines above the data.
const maxTitleBytes = 1 << 20

func (p *parser) addTitle(line []byte) {
	p.titleBytes += len(line)
	if p.titleBytes > maxTitleBytes {
		return
	}
	p.table.Titles = append(p.table.Titles, []string{string(line)})
	if p.unskipped == 0 && !bytes.ContainsAny(line, "0123456789") {
		if p.pageHeaders == nil {
			p.pageHeaders = map[string]bool{}
		}
		p.pageHeaders[string(line)] = true
	}
}

const noLayout = "the line starts with no Prefix of Layouts; add a layout for it, without Columns to pass over it"

func (p *parser) Cut(b *formats.Block, row formats.Row) {
	l := p.layout
	if l == nil {
		b.Reject(row, 1, noLayout)
		return
	}
	first, line := len(b.Cells), row.Text.In(b.Data)
	base, _ := row.Text.Bounds()
	p.ruler.measure(line)
	l.rows++
	p.short = l.fallsShort(p.ruler.units())
	if p.byteRuler.size != nil && !p.byteRuler.wide {
		l.unit.add(line, l.places, &p.ruler, &p.byteRuler)
	}
	for _, at := range l.places {
		start, end := p.ruler.offset(at.start), p.ruler.offset(at.end)
		if start < 0 || end < 0 {
			b.Cells = b.Cells[:first]
			b.Reject(row, at.start+1, "the edge of the column falls inside a character; check Start, Width and Unit")
			l.keepAsParent(b, row, nil)
			return
		}
		for p.format.Trim && start < end && line[start] == ' ' {
			start++
		}
		for p.format.Trim && start < end && line[end-1] == ' ' {
			end--
		}
		cell := pins.Span(pins.Text, base+start, base+end)
		if p.ruler.plain {
			cell = cell.AsPlain()
		}
		b.Cells = append(b.Cells, cell)
	}
	l.keepAsParent(b, row, b.Cells[first:])
	for _, ahead := range p.lookaheads {
		if p.lookaheadErr == nil {
			p.lookaheadErr = ahead.advance(row.Line)
		}
	}
	if broken := l.inherit(b); broken != nil {
		b.Cells = b.Cells[:first]
		b.Reject(row, 1, "ParentFields takes a value from line %d, which is rejected; correct that line", broken.number)
		return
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
