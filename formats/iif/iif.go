// Package iif reads QuickBooks IIF files: lines of fields, each of a kind that a line with a ! declares.
package iif

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Format has no settings.
type Format struct{}

// Open starts a reader at the beginning of a file.
func (Format) Open(ctx context.Context, file *pins.FileStream) (formats.Reader, error) {
	lines, err := formats.OpenLines(ctx, file, &parser{kinds: map[string]*kind{}})
	return &formats.Gathered{Lines: lines}, err
}

// Is reports whether a text starts with a header line such as !TRNS.
func Is(text []byte) bool {
	name, _, found := bytes.Cut(text, []byte("\t"))
	return found && len(name) > 1 && name[0] == '!' && !bytes.ContainsFunc(name[1:], func(r rune) bool { return r < 'A' || r > 'Z' })
}

// maxKinds is far above the few dozen that QuickBooks has.
const maxKinds = 1000

// kind is what a header line declares.
type kind struct {
	formats.Header
	fields int // the columns that the file names; a transaction's number follows them
}

// parser implements formats.LineFormat.
type parser struct {
	kinds     map[string]*kind
	delimiter byte
	kind      *kind // of the last row

	transaction int // counted from 1
	opened      int // the line of the TRNS that awaits its ENDTRNS
}

func (p *parser) Classify(line []byte, number int) (*formats.Header, bool, error) {
	if len(bytes.Trim(line, "\t,; \"")) == 0 {
		return nil, false, nil
	}
	end := bytes.IndexAny(line, "\t,;")
	if end < 0 {
		end = len(line)
	}
	name, isHeader := bytes.CutPrefix(bytes.ToUpper(bytes.Trim(line[:end], ` "`)), []byte("!"))
	if isHeader {
		return p.declare(string(name), line[end:])
	}
	if err := p.follow(string(name), number); err != nil || string(name) == "ENDTRNS" {
		return nil, false, err
	}
	p.kind = p.kinds[string(name)]
	if p.kind == nil {
		return nil, false, fmt.Errorf("no header line above declares %.40q with a !, as IIF needs; add one, or use the decoder for the file's format", name)
	}
	return &p.kind.Header, true, nil
}

// follow keeps track of transactions. Half of one would not balance, so it fails the file.
func (p *parser) follow(name string, line int) error {
	switch {
	case name == "TRNS" && p.opened > 0:
		return fmt.Errorf("the transaction of line %d has no ENDTRNS before the next one starts; add it", p.opened)
	case name == "TRNS":
		p.transaction, p.opened = p.transaction+1, line
	case name == "SPL" && p.opened == 0:
		return errors.New("this SPL line is in no transaction; put it between a TRNS and its ENDTRNS")
	case name == "ENDTRNS":
		p.opened = 0
	}
	return nil
}

func (p *parser) declare(name string, rest []byte) (*formats.Header, bool, error) {
	if name == "ENDTRNS" {
		return nil, false, nil
	}
	if len(p.kinds) == maxKinds {
		return nil, false, fmt.Errorf("the file declares more than %d kinds of row, which is the limit", maxKinds)
	}
	if p.delimiter == 0 && len(rest) > 0 {
		p.delimiter = rest[0]
	}
	k := &kind{Header: formats.Header{Schema: name, Several: true}}
	b := formats.Block{Data: slices.Clone(rest)}
	p.split(&b, 0, len(rest))
	for _, cell := range b.Cells[1:] {
		k.Names = append(k.Names, string(cell.In(b.Data)))
		if strings.TrimSpace(k.Names[len(k.Names)-1]) != "" {
			k.fields = len(k.Names)
		}
	}
	k.Names = k.Names[:k.fields]
	if name == "TRNS" || name == "SPL" {
		k.Names = append(k.Names, "_transaction")
		k.Types = append(slices.Repeat([]pins.Type{pins.Text}, k.fields), pins.Integer)
	}
	if old := p.kinds[name]; old == nil || !slices.Equal(old.Names, k.Names) {
		p.kinds[name] = k
	}
	return &p.kinds[name].Header, false, nil
}

// split adds a cell for each field of b.Data[start:end]. Quotes count only around a whole field.
func (p *parser) split(b *formats.Block, start, end int) {
	for start <= end {
		rest := b.Data[start:end]
		length := p.quotedLength(rest)
		if length == 0 {
			length = bytes.IndexByte(rest, p.delimiter)
			if length < 0 {
				length = len(rest)
			}
			b.Cells = append(b.Cells, pins.Span(pins.Text, start, start+length))
		} else {
			from := len(b.Data)
			b.Data = append(b.Data, bytes.ReplaceAll(rest[1:length-1], []byte(`""`), []byte(`"`))...)
			b.Cells = append(b.Cells, pins.Span(pins.Text, from, len(b.Data)))
		}
		start += length + 1
	}
}

// quotedLength returns the length of the quoted field that text starts with, or 0.
func (p *parser) quotedLength(text []byte) int {
	for i := 1; i < len(text) && text[0] == '"'; i++ {
		switch {
		case text[i] != '"':
		case i+1 == len(text) || text[i+1] == p.delimiter:
			return i + 1
		case text[i+1] == '"':
			i++
		default:
			return 0
		}
	}
	return 0
}

func (p *parser) Cut(b *formats.Block, row formats.Row) {
	first, want := len(b.Cells), p.kind.fields
	start, end := row.Text.Bounds()
	p.split(b, start, end)
	b.Cells = slices.Delete(b.Cells, first, first+1) // the kind
	for i := first + want; i < len(b.Cells); i++ {
		if len(bytes.TrimSpace(b.Cells[i].In(b.Data))) > 0 {
			b.Reject(row, i-first+2, "the row has a value beyond the %d columns of its header; name the column there, or quote the value", want)
			b.Cells = b.Cells[:first]
			return
		}
	}
	for len(b.Cells) < first+want { // QuickBooks leaves out the empty fields at the end
		b.Cells = append(b.Cells, pins.Span(pins.Text, 0, 0))
	}
	b.Cells = b.Cells[:first+want]
	if len(p.kind.Names) > want {
		from := len(b.Data)
		b.Data = strconv.AppendInt(b.Data, int64(p.transaction), 10)
		b.Cells = append(b.Cells, pins.Span(pins.Integer, from, len(b.Data)).AsPlain())
	}
	b.Rows = append(b.Rows, row)
}

func (p *parser) End(bool) (*formats.Header, error) {
	if p.opened > 0 {
		return nil, fmt.Errorf("the file ends before the ENDTRNS of the transaction on line %d, so it was cut off; ask for it again", p.opened)
	}
	return &formats.Header{}, nil
}
