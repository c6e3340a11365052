package flat

import (
	"cmp"
	"context"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// lookahead is a second reading of the file, which stays one line of a layout ahead of the first.
type lookahead struct {
	line   *parentLine
	header *formats.Header // of that layout, in this reading
	reader *formats.Lines

	block          formats.Block
	rows, rejected int // how many of the block's have been passed
	ended          bool
}

// advance moves to the layout's first line below this one.
func (a *lookahead) advance(current int) error {
	for b := &a.block; !a.ended && a.line.number <= current; {
		hasRow, hasRejected := a.rows < len(b.Rows), a.rejected < len(b.Rejected)
		switch {
		case b.Header == a.header && hasRow && (!hasRejected || b.Rows[a.rows].Line < b.Rejected[a.rejected].Line):
			width := len(a.header.Names)
			a.line.set(b, b.Rows[a.rows].Line, b.Cells[a.rows*width:][:width])
			a.rows++
		case b.Header == a.header && hasRejected:
			if row := b.Rejected[a.rejected]; row.Reason != noLayout {
				a.line.set(b, row.Line, nil)
			}
			a.rejected++
		case b.Last:
			*a.line, a.ended = parentLine{}, true
		default:
			*b, a.rows, a.rejected = formats.Block{Data: b.Data[:0], Cells: b.Cells[:0], Rows: b.Rows[:0]}, 0, 0
			if err := a.reader.Next(b); err != nil {
				return err
			}
		}
	}
	return nil
}

// aheadReader is the reader of a file in which rows take values from lines below them.
type aheadReader struct {
	*formats.Lines
	parser *parser
}

// withLookahead opens a further reading for each layout that rows look ahead to.
func (p *parser) withLookahead(ctx context.Context, file *pins.FileStream, lines *formats.Lines) (formats.Reader, error) {
	reader := &aheadReader{lines, p}
	for i, l := range p.layouts {
		if l.below == nil {
			continue
		}
		second := p.format.newParser(nil)
		ahead, err := second.open(ctx, file)
		if err != nil {
			reader.Close()
			return nil, err
		}
		p.lookaheads = append(p.lookaheads, &lookahead{line: l.below, header: &second.layouts[i].Header, reader: ahead})
	}
	return reader, nil
}

func (r *aheadReader) Next(b *formats.Block) error {
	err := r.Lines.Next(b)
	return cmp.Or(r.parser.lookaheadErr, err)
}

func (r *aheadReader) Close() error {
	err := r.Lines.Close()
	for _, a := range r.parser.lookaheads {
		if closeErr := a.reader.Close(); a.block.Last { // one that stopped early may report just that
			err = cmp.Or(err, closeErr)
		}
	}
	return err
}
