package excel

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/flowrun/flowrun/pins"
)

// odsReader parses the content of an OpenDocument spreadsheet.
type odsReader struct {
	*tags
	spool *spool
	row   row
	line  int // the last one read
	text  []byte
}

func (w *workbook) openOds(a *archive) error {
	if manifest := "meta-inf/manifest.xml"; a.parts[manifest] != nil {
		err := a.walk(manifest, maxListBytes, "manifest", func(t *tags) error {
			if t.opens("encryption-data") {
				return errEncrypted
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	part, err := a.reserve("content.xml", a.budget)
	if err != nil {
		return err
	}
	t, err := openPart(part)
	if err != nil {
		return err
	}
	return (&odsReader{tags: t, spool: w.newSpool()}).read()
}

func (o *odsReader) read() (err error) {
	var name, styleName string
	var hidden, isSpreadsheet bool
	hiddenStyles := map[string]bool{}
	for err == nil && o.next() && !o.ends("body") {
		switch {
		case o.opens("style"):
			styleName = o.attribute("name")
		case o.opens("table-properties") && o.attribute("display") == "false" && len(hiddenStyles) < maxSheets:
			hiddenStyles[styleName] = true
		case o.opens("spreadsheet"):
			isSpreadsheet = true
		case !isSpreadsheet:
		case o.opens("shapes"), o.opens("dde-links"): // these may have tables of their own
			o.skipElement()
		case o.opens("table-row"):
			err = o.readRow()
		case o.opens("table"):
			name, hidden, o.line = strings.ToValidUTF8(o.attribute("name"), "\ufffd"), hiddenStyles[o.attribute("style-name")], 0
		}
		if err == nil && isSpreadsheet && o.ends("table") {
			err = o.spool.endSheet(name, hidden)
		}
	}
	if err != nil {
		return err
	}
	if err := o.finish(o.ends("body")); err != nil || isSpreadsheet {
		return err
	}
	return errOtherDocument
}

func (o *odsReader) readRow() error {
	r, repeats := &o.row, o.count("number-rows-repeated")
	r.reset()
	r.line = o.line + 1
	o.line += repeats
	for column := 0; !o.ends("table-row"); {
		if !o.next() {
			return o.finish(false)
		}
		switch {
		case o.opens("covered-table-cell"):
			column += o.count("number-columns-repeated")
			o.skipElement()
		case o.opens("table-cell"):
			width := o.count("number-columns-repeated")
			if err := o.readCell(column, width); err != nil {
				return err
			}
			column += width
		}
	}
	for ; r.line <= o.line && !r.isBlank(); r.line++ {
		if err := o.spool.add(r); err != nil {
			return err
		}
	}
	return nil
}

// readCell adds the cell that the current tag opens to so many columns.
func (o *odsReader) readCell(first, repeats int) error {
	r, kind, isFormula := &o.row, o.attribute("value-type"), o.attribute("formula") != ""
	value := cmp.Or(o.attribute("value"), o.attribute("date-value"), o.attribute("time-value"), o.attribute("boolean-value"), o.attribute("string-value"))
	r.span(first, o.count("number-columns-spanned"), o.count("number-rows-spanned"))
	hasParagraph, err := o.readText()
	if err != nil {
		return err
	}
	if !utf8.Valid(o.text) || !utf8.ValidString(value) {
		return errNotUTF8
	}
	if isFormula && kind == "" && !hasParagraph {
		r.unsaved = first + 1
	}
	for column := first; column < first+repeats && len(value)+len(o.text) > 0; column++ {
		if !o.addTyped(column, kind, value) {
			r.add(column, pins.Text, []byte(cmp.Or(string(o.text), value)))
		}
		if err := r.check(); err != nil {
			return err
		}
	}
	return nil
}

// addTyped adds a value that is no text, and reports whether it is one.
func (o *odsReader) addTyped(column int, kind, value string) bool {
	r := &o.row
	switch kind {
	case "float", "percentage", "currency":
		if !r.addWrittenNumber(column, value) {
			return false
		}
		isPadded := len(o.text) > 1 && o.text[0] == '0' && len(bytes.Trim(o.text, "0123456789- ")) == 0
		if isPadded && r.cells[len(r.cells)-1].Type() == pins.Integer {
			r.show(column, string(o.text))
		}
		return true
	case "date":
		return addISOTime(r, column, value, date)
	case "time": // such as PT36H30M00S
		length, err := time.ParseDuration(strings.ToLower(strings.Replace(value, "PT", "", 1)))
		if err == nil {
			r.add(column, pins.Text, appendClock(nil, length.Round(time.Millisecond).Milliseconds()))
		}
		return err == nil
	case "boolean":
		r.addBoolean(column, value == "true")
		return true
	}
	return false
}

// readText joins the paragraphs of the current cell in o.text, without comments and drawings.
func (o *odsReader) readText() (hasParagraph bool, err error) {
	o.text = o.text[:0]
	for inParagraph := false; !o.ends("table-cell"); {
		into := &o.text
		if !inParagraph {
			into = nil
		}
		if !o.advance(into) {
			return false, o.finish(false)
		}
		switch {
		case o.opens("p"), o.opens("h"):
			if hasParagraph {
				o.text = append(o.text, '\n')
			}
			inParagraph, hasParagraph = !o.empty, true
		case o.ends("p"), o.ends("h"):
			inParagraph = false
		case o.opens("s"):
			o.text = append(o.text, strings.Repeat(" ", min(o.count("c"), maxXMLToken))...)
		case o.opens("tab"):
			o.text = append(o.text, '\t')
		case o.opens("line-break"):
			o.text = append(o.text, '\n')
		case !o.closes && (!inParagraph || o.opens("annotation")):
			o.skipElement()
		}
		if len(o.text) > maxXMLToken {
			return false, errLongToken
		}
	}
	return hasParagraph, nil
}

// addWrittenNumber adds a number that is stored as text, and reports whether it is one.
func (r *row) addWrittenNumber(column int, text string) bool {
	if t := finishedType([]byte(text)); t != pins.Null {
		r.add(column, t, []byte(text))
		return true
	}
	number, err := strconv.ParseFloat(text, 64)
	if err == nil {
		r.addNumber(column, number, plainNumber, false)
	}
	return err == nil
}
