package excel

import (
	"bufio"
	"bytes"
	"context"
	"io"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// markupBytes is how far into a file its kind of markup must show.
const markupBytes = 64 << 10

// IsSpreadsheetML reports whether a text starts as an Excel 2003 XML spreadsheet does.
func IsSpreadsheetML(head []byte) bool {
	before, _, found := bytes.Cut(head, []byte("urn:schemas-microsoft-com:office:spreadsheet"))
	before = bytes.ToLower(before)
	return found && bytes.Contains(before, []byte("workbook")) && !bytes.Contains(before, []byte("<html"))
}

// IsWebPage reports whether a text starts as a web page, or a piece of one with a table, does.
func IsWebPage(head []byte) bool {
	head = bytes.ToLower(bytes.TrimSpace(head))
	has := func(tag string) bool { return bytes.Contains(head, []byte(tag)) }
	return bytes.HasPrefix(head, []byte("<")) && (has("<html") || has("<!doctype html") || has("<style") || has("<table") && has("<tr"))
}

// openMarkup reads the texts that programs export under the ending .xls.
func (w *workbook) openMarkup(ctx context.Context, encoding string, head []byte) error {
	ascii := bytes.TrimLeft(bytes.ReplaceAll(head, []byte{0}, nil), "\xef\xbb\xbf\xff\xfe \t\r\n")
	isXML := IsSpreadsheetML(ascii)
	if !isXML && !IsWebPage(ascii) {
		return otherContent(head, bytes.ToLower(ascii))
	}
	text, err := formats.OpenMarkup(ctx, &pins.FileStream{Name: w.file, Encoding: encoding, Open: func(context.Context) (io.ReadCloser, error) {
		return io.NopCloser(io.NewSectionReader(w.content, 0, w.content.size)), nil
	}})
	if err != nil {
		return err
	}
	defer text.Close()
	buffered := bufio.NewReader(text) // the parsers may ask for less than a character
	if isXML {
		return (&spreadsheetMLReader{tags: &tags{from: buffered}, spool: w.newSpool()}).read()
	}
	return readHTML(buffered, w.newSpool())
}

// newSpool uses the buffer of the shared strings, which a spooled workbook does not have.
func (w *workbook) newSpool() *spool { return &spool{book: w, buffer: w.strings.overflow} }

// otherContent names what a file is instead of a workbook, given its first bytes and their lower-case text.
func otherContent(head, text []byte) error {
	switch {
	case len(head) > 4 && head[0] == 9 && head[1] <= 8 && head[3] == 0 && head[2] <= 16 && head[2]%2 == 0:
		return errTooOld
	case bytes.HasPrefix(text, []byte("<")):
		return refusal("it is XML, but no Excel 2003 XML spreadsheet; read it with XmlDecoder")
	case bytes.HasPrefix(text, []byte("mime-version")):
		return refusal("it is a web archive (MHTML)" + saveAsXlsx)
	case !bytes.ContainsFunc(text, func(r rune) bool { return r < '\t' }):
		return refusal("it is plain text, such as CSV, and no workbook; read it with CsvDecoder or AutoDecoder")
	}
	return refusal("it is no .xlsx, .xls or .ods workbook; if it is packed or encrypted, put Unzip or Decrypt first")
}
