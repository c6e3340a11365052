package csv

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
)

// findHeader settles the delimiter and the header from the first n bytes of the block, and returns
// how many of them lie above the data. It leaves r.head nil if it needs to see more.
func (r *reader) findHeader(b *formats.Block, n int) (used int, err error) {
	r.sampledBy, used = "", r.skipLines(b.Data[:n])
	if used > 0 && !r.Ended {
		return used, nil // come back with a full block
	}
	text := b.Data[used:n]
	if len(text) == 0 {
		if r.Ended {
			r.head, r.scanner.delimiter = &formats.Header{}, []byte(",")
		}
		return used, nil
	}
	if bytes.IndexByte(text[:min(bytes.IndexAny(text, "\r\n")+2, len(text))], 0) >= 0 {
		return 0, formats.Fault(r.file, r.line, "the text holds zero bytes; if the file is CSV, set Encoding on ReadFile, probably to UTF-16LE")
	}
	if syntax := syntaxOf(text); syntax != formats.Plain && r.format.Delimiter == "" {
		return 0, formats.Fault(r.file, r.line, "this is %s, or set Delimiter if it is CSV after all", map[formats.Syntax]string{
			formats.JSON: "JSON; read it with JsonDecoder", formats.XML: "XML; read it with XmlDecoder", formats.HTML: "a web page; check where it came from",
		}[syntax])
	}

	r.data, r.cells = b.Data[used:], b.Cells[:0] // each sample appends to both
	best, err := r.bestLayout(text, sampleRows)
	b.Cells = r.cells[:0]
	switch {
	case err != nil:
		return 0, err
	case best.broken != nil && len(best.rows) == 0:
		r.scanner.line = best.brokenLine
		return 0, best.broken
	case len(best.rows) == 0 && !r.Ended: // only separators so far
		r.line = best.endLine
		return best.end, nil
	}
	r.scanner.delimiter = []byte(best.delimiter)
	if len(best.rows) == 0 {
		r.head = &formats.Header{}
		return used, nil
	}
	return used + r.adopt(best, text), nil
}

// syntaxOf spares most files the closer look.
func syntaxOf(text []byte) formats.Syntax {
	if text[0] > ' ' && text[0] != '<' && text[0] != '{' && text[0] != '[' {
		return formats.Plain
	}
	return formats.SyntaxOf(text)
}

// skipLines passes over a sep= line, the lines that SkipRows counts, and empty ones.
func (r *reader) skipLines(text []byte) (used int) {
	for used < len(text) {
		end := used + bytes.IndexAny(text[used:], "\r\n")
		if hint := separatorHint(text[used:end]); hint != "" && r.line == 1 {
			if r.format.Delimiter == "" {
				r.format.Delimiter = hint
			}
		} else if r.line > int(r.format.SkipRows) && end > used {
			break
		} else if len(r.skipped)+end-used < maxSkippedBytes {
			r.skipped = append(append(r.skipped, text[used:end]...), '\n')
		}
		used = afterLineEnd(text, end)
		r.line++
	}
	return used
}

// maxSkippedBytes bounds what is kept of the lines that SkipRows counts.
const maxSkippedBytes = 1 << 20

// skippedTitles cuts those lines into cells, now that the delimiter is known.
func (r *reader) skippedTitles() (titles [][]string) {
	for line := range bytes.Lines(r.skipped) {
		if cells := r.titleCells(line); len(cells) > 0 {
			titles = append(titles, cells)
		}
	}
	return titles
}

// titleCells cuts whole lines that need not keep the rules for quotes.
func (r *reader) titleCells(text []byte) []string {
	s := scanner{delimiter: r.delimiter, quotes: r.quotes, quoting: r.quoting}
	s.load(slices.Clip(text), len(text))
	if _, err := s.row(); err != nil {
		s.quotes, s.cells, s.pos = false, nil, 0
		_, _ = s.row() // a title of too many fields keeps the first
	}
	return formats.CellTexts(s.data, s.cells)
}

// separatorHint returns the delimiter that a line such as sep=; names.
func separatorHint(line []byte) string {
	line = bytes.Trim(line, `"`)
	if len(line) < 5 || !bytes.EqualFold(line[:4], []byte("sep=")) {
		return ""
	}
	_, size := utf8.DecodeRune(line[4:])
	if hint := string(line[4 : 4+size]); hint != `"` && len(bytes.Trim(line[4:], hint+` "`)) == 0 {
		return hint
	}
	return ""
}

// bestLayout reads the start of the file by each delimiter that it may have.
func (r *reader) bestLayout(text []byte, rows int) (*layout, error) {
	delimiters := []string{"\t", ",", ";", "|"}
	if r.format.Delimiter != "" {
		delimiters = []string{r.format.Delimiter}
	}
	var best, rival *layout
	for _, delimiter := range delimiters {
		if !bytes.Contains(text, []byte(delimiter)) {
			continue
		}
		switch l := r.sample(text, delimiter, rows); {
		case !l.isTable():
		case best == nil || l.score > best.score:
			best, rival = l, nil
		case l.score == best.score && best.delimiter != "\t": // unlike the others, a tab is seldom data
			rival = l
		}
	}
	switch {
	case rival != nil:
		return nil, formats.Fault(r.file, best.rows[best.header].Line, "the fields could be separated by %q or by %q; set Delimiter",
			best.delimiter, rival.delimiter)
	case best == nil && rows < longSampleRows:
		return r.bestLayout(text, longSampleRows)
	case best == nil: // one column
		best = r.sample(text, delimiters[min(1, len(delimiters)-1)], rows)
		best.header, best.doubt = 0, nil
	case best.doubt != nil:
		return nil, formats.Fault(r.file, best.rows[0].Line, "%w (and Delimiter, if %q is not it)", best.doubt, best.delimiter)
	}
	if len(best.rows) > 0 && best.rows[best.header].malformed && r.format.HasHeader {
		return nil, formats.Fault(r.file, best.rows[best.header].Line, "%w", errAfterQuote)
	}
	return best, nil
}

// sample reads the first rows of text by one delimiter.
func (r *reader) sample(text []byte, delimiter string, rows int) *layout {
	s, l := r.scanner, &layout{delimiter: delimiter, rows: make([]sampleRow, 0, sampleRows)}
	s.delimiter, s.line = []byte(delimiter), r.line
	s.load(s.data, len(text))
	r.sampledBy = delimiter
	for gap := false; s.pos < len(text) && len(l.rows) < rows; l.end, l.endLine = s.pos, s.line {
		row, first := sampleRow{SampleRow: formats.SampleRow{Line: s.line, AfterGap: gap}, start: s.pos}, len(s.cells)
		_, err := s.row()
		row.malformed = errors.Is(err, errAfterQuote)
		if err != nil && !row.malformed {
			l.broken, l.brokenLine = err, s.line
			break
		}
		row.Cells, row.next, row.nextLine = s.cells[first:], s.pos, s.line
		row.reach = s.reach(row.Cells)
		gap = row.reach == 0 && !row.malformed
		if !gap {
			l.rows = append(l.rows, row)
		}
	}
	l.data = s.data
	if len(l.rows) > 0 {
		if r.format.HasHeader && r.format.SkipRows == formats.SkipAuto {
			l.findHeader()
		}
		l.rate()
	}
	return l
}

// adopt takes the header from a layout, and returns where in text the data starts.
func (r *reader) adopt(l *layout, text []byte) int {
	table := &formats.Table{Titles: r.skippedTitles(), Footer: r.format.Footer, Headed: r.format.HasHeader}
	r.scanner.textColumns = nil // the sample has been there
	if !r.format.HasHeader {
		width := l.commonestWidth()
		if r.format.IgnoreMissingFields {
			width = slices.MaxFunc(l.rows, func(a, b sampleRow) int { return a.width() - b.width() }).width()
		}
		r.head, r.least, r.most = &formats.Header{Names: make([]string, width), Unnamed: true, Table: table}, width, width
		return 0
	}
	header, below := l.rows[l.header], l.rows[l.header+1:]
	r.head, r.headerLine = &formats.Header{Names: make([]string, header.width()), Table: table}, header.Line
	for i, cell := range header.Cells {
		r.head.Names[i] = string(cell.In(l.data))
	}
	for _, title := range l.rows[:l.header] {
		table.Titles = append(table.Titles, r.titleCells(text[title.start:title.next]))
		r.head.Notes = append(r.head.Notes, fmt.Sprintf("passed over line %d as a title above the header: %.200q",
			title.Line, strings.TrimSpace(string(text[title.start:title.next]))))
	}
	r.spaced = header.reach > 1 && !slices.ContainsFunc(r.head.Names[1:header.reach], func(name string) bool { return !strings.HasPrefix(name, " ") })
	r.least, r.most, r.line = header.reach, header.width(), header.nextLine
	// Blank fields beyond the header are harmless if they are the file's habit. In one row alone
	// they are the sign of an unquoted delimiter, which has shifted the values.
	if len(below) > 0 && below[0].width() > r.most {
		isUnlike := func(row sampleRow) bool { return row.width() != below[0].width() || row.reach > header.width() }
		if alike := slices.DeleteFunc(slices.Clone(below), isUnlike); 2*len(alike) > len(below) {
			r.most = below[0].width()
		}
	}
	return header.next
}
