package excel

import (
	"bytes"
	"fmt"
	"io"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// The attributes that pick a style of styleSheet.
const (
	dateStyle     = ` s="1"`
	dateTimeStyle = ` s="2"`
	integerStyle  = ` s="3"` // shows a long one in full
	quotedStyle   = ` s="4"` // keeps text from becoming a formula when someone edits the cell
	headerStyle   = ` s="5"`
)

const styleSheet = `<styleSheet xmlns="` + mainSpace + `">` +
	`<numFmts count="2"><numFmt numFmtId="164" formatCode="yyyy\-mm\-dd"/><numFmt numFmtId="165" formatCode="yyyy\-mm\-dd\ hh:mm:ss"/></numFmts>` +
	`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>` +
	`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
	`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
	`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="6">` +
	`<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0"/>` +
	`<xf numFmtId="164" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
	`<xf numFmtId="165" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
	`<xf numFmtId="1" fontId="0" fillId="0" borderId="0" xfId="0" applyNumberFormat="1"/>` +
	`<xf numFmtId="0" fontId="0" fillId="0" borderId="0" xfId="0" quotePrefix="1"/>` +
	`<xf numFmtId="0" fontId="1" fillId="0" borderId="0" xfId="0" quotePrefix="1" applyFont="1"/>` +
	`</cellXfs><cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`

// outputSheet is one worksheet of a workbook that is being written.
type outputSheet struct {
	encode.Table
	widths []int // of each column's longest value; a date in a narrow column would show as ####
}

func (s *outputSheet) writeTo(w io.Writer) error {
	buffer := encode.Buffers.Get().(*[]byte)
	defer encode.Buffers.Put(buffer)
	out := fmt.Appendf((*buffer)[:0], xmlDeclaration+`<worksheet xmlns="`+mainSpace+`"><dimension ref="A1:%s%d"/>`,
		columnLetters(max(len(s.Columns)-1, 0)), s.Rows+1)
	starts := make([]string, len(s.Columns))
	var widths, header []byte
	for i, column := range s.Columns {
		starts[i] = `<c r="` + columnLetters(i)
		widths = fmt.Appendf(widths, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, min(max(s.widths[i], len(column.Name), 8), 50)+2)
		header = appendTextCell(append(header, starts[i]+`1"`+headerStyle...), []byte(column.Name))
	}
	if len(widths) > 0 {
		out = fmt.Appendf(out, "<cols>%s</cols>", widths)
	}
	out = fmt.Appendf(out, `<sheetData><row r="1">%s</row>`, header)

	line, label := int64(1), []byte(nil)
	err := s.EachRow(func(data []byte, row []pins.Cell) (err error) {
		line++
		label = append(strconv.AppendInt(label[:0], line, 10), '"')
		out = append(append(append(out, `<row r="`...), label...), '>')
		for i, cell := range row {
			if cell.Type() != pins.Null {
				out = appendCell(append(append(out, starts[i]...), label...), cell.Type(), cell.In(data))
			}
		}
		out = append(out, "</row>"...)
		if len(out) >= encode.FlushBytes {
			_, err = w.Write(out)
			out = out[:0]
		}
		return err
	})
	if err == nil {
		_, err = w.Write(append(out, "</sheetData></worksheet>"...))
	}
	return err
}

func columnLetters(column int) (letters string) {
	for ; column >= 0; column = column/26 - 1 {
		letters = string(rune('A'+column%26)) + letters
	}
	return letters
}

// appendCell appends what follows a cell's reference. A value that Excel would change stays text.
func appendCell(out []byte, t pins.Type, text []byte) []byte {
	const shownDigits, maxPlaces, end = 11, 300, "</v></c>"
	switch t {
	case pins.Boolean:
		if text[0] == 't' {
			return append(out, ` t="b"><v>1`+end...)
		}
		return append(out, ` t="b"><v>0`+end...)
	case pins.Integer, pins.Decimal:
		n := encode.ParseNumber(text)
		before, after := n.Places()
		if n.Digits() > exactDigits || max(before, after) > maxPlaces {
			return appendTextCell(out, text)
		}
		if t == pins.Integer && before > shownDigits {
			out = append(out, integerStyle...)
		}
		return append(append(append(out, "><v>"...), text...), end...)
	case pins.Date, pins.DateTime:
		// Excel's count of days is right from 1 March 1900 on.
		const firstDay = 61
		at, zoned, ok := pins.ParseTime(text)
		days := float64(at.UnixMilli()+epoch1900*dayMillis) / dayMillis
		if !ok || zoned || days < firstDay || at.Nanosecond()%int(time.Millisecond) != 0 {
			break
		}
		style := dateStyle + "><v>"
		if t == pins.DateTime {
			style = dateTimeStyle + "><v>"
		}
		return append(strconv.AppendFloat(append(out, style...), days, 'f', -1, 64), end...)
	case pins.Text:
		if encode.IsFormula(text) {
			out = append(out, quotedStyle...)
		}
	}
	return appendTextCell(out, text)
}

func appendTextCell(out, text []byte) []byte {
	out = append(out, ` t="inlineStr"><is><t`...)
	if len(bytes.TrimSpace(text)) < len(text) || bytes.IndexByte(text, '\n') >= 0 {
		out = append(out, ` xml:space="preserve"`...)
	}
	return append(appendXMLText(append(out, '>'), text), "</t></is></c>"...)
}

// appendXMLText escapes text. What XML cannot hold takes Excel's form _x001B_, and so does the
// underscore of text that looks like that form.
func appendXMLText(out, text []byte) []byte {
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c >= utf8.RuneSelf:
			r, size := utf8.DecodeRune(text[i:])
			i += size - 1
			if r == 0xFFFE || r == 0xFFFF {
				out = fmt.Appendf(out, "_x%04X_", r)
			} else {
				out = utf8.AppendRune(out, r)
			}
		case c == '&' || c == '<' || c == '>' || c == '"' || c == '\r':
			out = append(out, '&', '#', '0'+c/10, '0'+c%10, ';')
		case c < ' ' && c != '\n' && c != '\t', c == '_' && looksEscaped(text[i+1:]):
			out = fmt.Appendf(out, "_x%04X_", c)
		default:
			out = append(out, c)
		}
	}
	return out
}

// looksEscaped needs no closing underscore, which the escape of the next character could supply.
func looksEscaped(rest []byte) bool {
	return len(rest) > 5 && rest[0] == 'x' && len(bytes.Trim(rest[1:5], "0123456789abcdefABCDEF")) == 0
}
