package excel

import (
	"bytes"
	"errors"
	"io"
	"strings"

	"golang.org/x/net/html"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

const (
	errNoTable   = refusal("it is a web page (HTML) without a table, such as an error message; check where it came from")
	errLoginPage = refusal("it is a web page (HTML) that asks for a password; check where it came from")
	errFrames    = refusal("it is a web page (HTML) whose sheets are in other files" + saveAsXlsx)
	errLongFoot  = refusal("it has a table with more than 100 rows in its tfoot" + saveAsXlsx)

	maxFootRows = 100
)

// htmlReader makes a sheet of each table of a web page. It goes by tokens, so no page has to fit in memory.
type htmlReader struct {
	*html.Tokenizer
	spool *spool

	depth    int  // the open tables
	nested   int  // those of them that lie in a cell of data, and count as its text
	hasRows  bool // the current sheet has a row
	hasData  bool // and one with several values
	inRow    bool
	row      row
	line     int
	column   int
	occupied occupancy
	isTable  bool // the page has a header cell or several values, unlike a message that a table only lays out

	// HTML 4 puts a tfoot above the body, so its rows wait for the end of the table.
	inFoot    bool
	foot      []row
	footStart int // the line above it

	inCell bool
	text   []byte
	number string // the cell's x:num, in which Excel keeps the value behind a formatted number
}

func readHTML(text io.Reader, into *spool) error {
	h := &htmlReader{Tokenizer: html.NewTokenizer(text), spool: into}
	h.SetMaxBuf(formats.MaxRecordBytes)
	for isCode := false; ; {
		var err error
		switch token := h.Next(); token {
		case html.ErrorToken:
			return h.finish()
		case html.TextToken:
			if h.inCell && !isCode {
				err = h.addText(h.Text())
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			name, _ := h.TagName()
			isCode = string(name) == "script" || string(name) == "style"
			err = h.start(string(name))
		case html.EndTagToken:
			name, _ := h.TagName()
			isCode = false
			err = h.end(string(name))
		}
		if err != nil {
			return err
		}
	}
}

func (h *htmlReader) finish() error {
	switch err := h.Err(); {
	case errors.Is(err, html.ErrBufferExceeded):
		return refusal("it has a text or a tag of more than 16 MiB" + saveAsXlsx)
	case !errors.Is(err, io.EOF):
		return err
	case h.depth > 0:
		return errors.New("its table does not end")
	case len(h.spool.book.sheets) == 0, !h.isTable:
		return errNoTable
	}
	return nil
}

func (h *htmlReader) attributes() map[string]string {
	found := map[string]string{}
	for more := true; more; {
		var key, value []byte
		if key, value, more = h.TagAttr(); key != nil {
			found[string(key)] = string(value)
		}
	}
	return found
}

func (h *htmlReader) start(name string) error {
	switch {
	case name == "frameset":
		return errFrames
	case name == "input" && strings.EqualFold(h.attributes()["type"], "password"):
		return errLoginPage
	case name == "br", name == "p", name == "div":
		h.breakLine(name == "br")
	case name == "table":
		h.depth++
		if h.inCell && (h.hasData || len(h.row.cells) > 0 && h.hasRows) {
			h.nested++
			return nil
		}
		return h.endSheet() // any table around it only lays out the page
	case h.depth == 0:
	case h.nested > 0 && (name == "td" || name == "th"):
		return h.addText([]byte(" "))
	case h.nested > 0:
	case name == "tfoot", name == "tbody", name == "thead":
		return h.startSection(name == "tfoot")
	case name == "tr":
		return h.startRow()
	case name == "td", name == "th":
		h.isTable = h.isTable || name == "th"
		return h.startCell()
	}
	return nil
}

func (h *htmlReader) end(name string) error {
	switch {
	case name == "table" && h.nested > 0:
		h.depth, h.nested = h.depth-1, h.nested-1
	case h.depth == 0 || h.nested > 0:
	case name == "table":
		h.depth--
		return h.endSheet()
	case name == "tr":
		return h.endRow()
	case name == "td", name == "th":
		return h.endCell()
	case name == "thead", name == "tbody", name == "tfoot":
		return h.startSection(false)
	}
	return nil
}

// startSection ends a group of rows, beyond which no cell reaches.
func (h *htmlReader) startSection(isFoot bool) error {
	err := h.endRow()
	if h.inFoot {
		h.line = h.footStart
	}
	h.inFoot, h.footStart, h.occupied = isFoot, h.line, h.occupied[:0]
	return err
}

// addFoot puts the rows of the tfoot below the others.
func (h *htmlReader) addFoot() error {
	for _, r := range h.foot {
		h.line++
		for i := range r.merges {
			r.merges[i].top, r.merges[i].bottom = h.line, r.merges[i].bottom+h.line-r.line
		}
		r.line = h.line
		if err := h.spool.add(&r); err != nil {
			return err
		}
	}
	h.foot = nil
	return nil
}

// addText collapses white space, as a browser does.
func (h *htmlReader) addText(text []byte) error {
	for _, c := range text {
		switch {
		case c > ' ':
			h.text = append(h.text, c)
		case len(h.text) > 0 && h.text[len(h.text)-1] > ' ':
			h.text = append(h.text, ' ')
		}
	}
	if len(h.text) > maxXMLToken {
		return errLongToken
	}
	return nil
}

func (h *htmlReader) breakLine(always bool) {
	h.text = bytes.TrimRight(h.text, " ")
	if h.inCell && len(h.text) <= maxXMLToken && (always || !bytes.HasSuffix(h.text, []byte("\n"))) {
		h.text = append(h.text, '\n')
	}
}

func (h *htmlReader) startRow() error {
	err := h.endRow()
	h.row.reset()
	h.line++
	h.row.line, h.column, h.inRow = h.line, 0, true
	return err
}

func (h *htmlReader) startCell() error {
	err := h.endCell()
	if !h.inRow {
		err = h.startRow()
	}
	attributes := h.attributes()
	span := func(name string) int { return max(index([]byte(strings.TrimSpace(attributes[name]))), 1) }
	h.column = h.occupied.free(h.column, h.line)
	const maxColspan = 1000 // as in browsers
	columns, lines := min(span("colspan"), maxColspan), span("rowspan")
	if h.column+columns > maxColumns {
		return errOutside
	}
	h.row.span(h.column, columns, lines)
	h.occupied.take(h.column, columns, h.line+lines-1)
	h.inCell, h.text, h.number = true, h.text[:0], attributes["x:num"]
	return err
}

func (h *htmlReader) endCell() error {
	if !h.inCell {
		return nil
	}
	h.inCell = false
	text := bytes.TrimSpace(bytes.ReplaceAll(h.text, []byte("\u00a0"), []byte(" ")))
	if quoted, ok := bytes.CutPrefix(text, []byte(`="`)); ok && len(quoted) > 0 && bytes.IndexByte(quoted, '"') == len(quoted)-1 {
		text = quoted[:len(quoted)-1] // ="007" makes Excel keep the zeros
	}
	isDate := bytes.ContainsAny(text, "/:") || bytes.Count(text, []byte(".")) == 2 || bytes.LastIndexByte(text, '-') > 0
	if h.number == "" || isDate || !h.row.addWrittenNumber(h.column, h.number) {
		h.row.add(h.column, pins.Text, text)
	} else if len(text) > 1 && text[0] == '0' && h.row.cells[len(h.row.cells)-1].Type() == pins.Integer {
		h.row.show(h.column, string(text))
	}
	return h.row.check()
}

func (h *htmlReader) endRow() error {
	if err := h.endCell(); err != nil || !h.inRow {
		return err
	}
	values := len(h.row.cells)
	h.isTable = h.isTable || values > 1 || values == 1 && h.hasRows
	h.inRow, h.hasRows, h.hasData = false, h.hasRows || values > 0, h.hasData || values > 1
	switch {
	case !h.inFoot:
		return h.spool.add(&h.row)
	case len(h.foot) == maxFootRows:
		return errLongFoot
	}
	h.foot, h.row = append(h.foot, h.row), row{}
	return nil
}

func (h *htmlReader) endSheet() error {
	if err := h.startSection(false); err != nil {
		return err
	}
	if err := h.addFoot(); err != nil {
		return err
	}
	hadRows := h.hasRows
	h.line, h.hasRows, h.hasData = 0, false, false
	if !hadRows {
		return nil
	}
	return h.spool.endSheet("", false)
}
