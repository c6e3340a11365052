package formats

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// LineFormat is a format with a row on each line.
type LineFormat interface {
	// Classify is called once for each line, which is numbered from 1. It returns the header of the
	// line's block, or nil to pass over the line, and whether the line is a row.
	Classify(line []byte, number int) (header *Header, isRow bool, err error)
	// Cut adds the row that was classified last to the block's rows or rejections. Its text is in b.Data.
	Cut(b *Block, row Row)
	// End is called at the end of the file, and told whether its last line lacks a line end. It
	// returns the header for a file that has shown none.
	End(unterminated bool) (*Header, error)
}

// RecordFormat is a [LineFormat] whose lines may also end after a fixed length.
type RecordFormat interface {
	// RecordEnd returns the length of the record that text starts with, or -1 if a line end or the
	// end of text comes first, or records have no fixed length.
	RecordEnd(text []byte) int
}

var errShortRecord = errors.New("the last record of the line is too short; ask for the file again if it was cut off, or check RecordLength and Unit")

// Lines is the [Reader] of a [LineFormat]. Lines end in LF, CRLF or CR. A block ends where the
// header changes, which keeps rows in the file's order.
type Lines struct {
	format  LineFormat
	records RecordFormat // nil unless format is one
	source  *text
	scanner *bufio.Scanner

	line, rows   int
	header       *Header // of the current line
	isRow        bool
	pending      bool // that line has been read, but belongs to the next block
	unterminated bool // it has no line end
	midLine      bool // it is a record with more behind it on its line
}

// OpenLines opens a file as [OpenText] does.
func OpenLines(ctx context.Context, file *pins.FileStream, format LineFormat) (*Lines, error) {
	source, err := openText(ctx, file, nil)
	if err != nil {
		return nil, err
	}
	l := &Lines{format: format, source: source, scanner: bufio.NewScanner(bufio.NewReaderSize(source, 16))}
	l.records, _ = format.(RecordFormat)
	l.scanner.Buffer(make([]byte, 32<<10), MaxRecordBytes+2)
	l.scanner.Split(l.split)
	return l, nil
}

// Encoding returns the IANA name of the encoding that the file is read in.
func (l *Lines) Encoding() string { return l.source.charset }

// Close implements Reader.
func (l *Lines) Close() error { return l.source.Close() }

// Next implements Reader.
func (l *Lines) Next(b *Block) error {
	for len(b.Data) < blockBytes && len(b.Cells) < BlockCells {
		if !l.pending {
			if more, err := l.advance(); err != nil {
				return err
			} else if !more {
				return l.end(b)
			}
		}
		l.pending = b.Header != nil && b.Header != l.header
		if l.pending {
			break
		}
		l.take(b)
	}
	return nil
}

// take adds the current line to a block.
func (l *Lines) take(b *Block) {
	b.Header = l.header
	if l.isRow {
		l.rows++
		start := len(b.Data)
		b.Data = append(b.Data, l.scanner.Bytes()...)
		l.format.Cut(b, Row{Line: l.line, Number: l.rows, Text: pins.Span(pins.Text, start, len(b.Data))})
	}
}

// advance moves to the next line that has a header.
func (l *Lines) advance() (more bool, err error) {
	// After a failed read the scanner still gives the piece of a line that it has.
	for l.scanner.Scan() && l.scanner.Err() == nil {
		l.line++
		header, isRow, err := l.format.Classify(l.scanner.Bytes(), l.line)
		if err != nil {
			return false, Fault(l.source.file, l.line, "%w", err)
		}
		if header != nil {
			l.header, l.isRow = header, isRow
			return true, nil
		}
	}
	switch err := l.scanner.Err(); {
	case !errors.Is(err, bufio.ErrTooLong):
		return false, err
	case l.records != nil:
		return false, Fault(l.source.file, l.line+1, "%w; if the file has no line ends, set RecordLength", ErrTooLong)
	}
	return false, Fault(l.source.file, l.line+1, "%w; check that the file has line ends", ErrTooLong)
}

func (l *Lines) end(b *Block) error {
	fallback, err := l.format.End(l.unterminated)
	if err != nil {
		return Fault(l.source.file, l.line, "%w", err)
	}
	b.Header, b.Last = cmp.Or(l.header, fallback), true
	return nil
}

func (l *Lines) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := -1
	if l.records != nil {
		end = l.records.RecordEnd(data)
	}
	switch {
	case end == len(data) && !atEOF:
		return 0, nil, nil
	case end == len(data), end >= 0 && data[end] != '\n' && data[end] != '\r':
		l.midLine = true
		return end, data[:end], nil
	}
	advance, line = l.splitLine(data, atEOF)
	if advance > 0 && l.midLine && end < 0 && len(bytes.TrimSpace(line)) > 0 {
		// The record's own last bytes may have been NULs, which passed for padding.
		padded := slices.Concat(line, l.source.source.run)
		if !l.unterminated || l.records.RecordEnd(padded) != len(padded) {
			return 0, nil, Fault(l.source.file, l.line+1, "%w", errShortRecord)
		}
		l.unterminated = false
	}
	l.midLine = l.midLine && advance == 0
	return advance, line, nil
}

func (l *Lines) splitLine(data []byte, atEOF bool) (advance int, line []byte) {
	const stride = 256 // keeps the search for one line end from running far past the other
	for from := 0; from < len(data); from += stride {
		part := data[from:min(from+stride, len(data))]
		if feed := bytes.IndexByte(part, '\n'); feed >= 0 {
			part = part[:feed+1]
		}
		end := from + bytes.IndexByte(part, '\r')
		switch {
		case end < from && part[len(part)-1] == '\n':
			return from + len(part), data[:from+len(part)-1]
		case end < from:
		case end+1 == len(data) && !atEOF:
			return 0, nil
		case end+1 < len(data) && data[end+1] == '\n':
			return end + 2, data[:end]
		default:
			return end + 1, data[:end]
		}
	}
	if atEOF && len(data) > 0 {
		l.unterminated = true
		return len(data), data
	}
	return 0, nil
}
