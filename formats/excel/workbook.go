// Package excel reads workbooks a row at a time (.xlsx, .xls, .ods, SpreadsheetML and the tables of a
// web page), and writes .xlsx. Its parsers are its own, because the libraries hold whole sheets or string tables in memory.
package excel

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

const (
	zipMagic      = "PK\x03\x04"
	compoundMagic = "\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

	maxColumns = 16384
)

// Is reports whether the first bytes of a file are those of an Office document. Reading it says
// what it is if it is no workbook.
func Is(head []byte) bool {
	const nameAt = 30 // of a zip's first entry
	if len(head) > nameAt && bytes.HasPrefix(head, []byte(zipMagic)) {
		for _, name := range []string{"[Content_Types].xml", "_rels/", "docProps/", "xl/", "mimetypeapplication/vnd.oasis"} {
			if bytes.HasPrefix(head[nameAt:], []byte(name)) {
				return true
			}
		}
	}
	return bytes.HasPrefix(head, []byte(compoundMagic))
}

// workbook is an open workbook. Several of its readers may be at work at once.
type workbook struct {
	file     string
	content  *source
	sheets   []sheet
	strings  sharedStrings
	styles   []style // by a cell's style index
	from1904 bool

	stale          bool // its writer may not have calculated the formulas
	calculation    sync.Once
	calculationErr error
}

type sheet struct {
	name   string
	hidden bool
	open   func() (rowReader, error)
	merges func() ([]area, error) // nil if the rows bring their own
}

// openMerged opens the sheet with the values of its merged cells in each of their rows.
func (s sheet) openMerged() (_ rowReader, err error) {
	var rows mergedRows
	if s.merges != nil {
		if rows.listed, err = s.merges(); err != nil {
			return nil, err
		}
	}
	rows.rowReader, err = s.open()
	return &rows, err
}

// rowReader parses one sheet.
type rowReader interface {
	// next adds the cells of the next row, if it has any, to an empty row. After the last it returns io.EOF.
	next(r *row) error
}

// openWorkbook reads a workbook's list of sheets, its styles and its strings.
// What does not fit in memory goes to overflow.
func openWorkbook(ctx context.Context, file *pins.FileStream, content io.ReaderAt, size int64, overflow *spill.Buffer) (*workbook, error) {
	w := &workbook{file: file.Name, content: &source{at: content, size: size}, strings: sharedStrings{overflow: overflow}}
	head := make([]byte, min(size, markupBytes))
	_, err := w.content.ReadAt(head, 0)
	switch {
	case size == 0:
		err = refusal("it is empty; ask for it again")
	case err != nil && !errors.Is(err, io.EOF):
	case bytes.HasPrefix(head, []byte(zipMagic)):
		err = w.openZip()
	case bytes.HasPrefix(head, []byte(compoundMagic)):
		err = w.openXls()
	default:
		err = w.openMarkup(ctx, file.Encoding, head)
	}
	if err != nil {
		return nil, w.fault("", err)
	}
	return w, nil
}

const saveAsXlsx = "; save it from a spreadsheet program as .xlsx"

const (
	errEncrypted     = refusal("it is encrypted with a password; ask for a copy without one, sent with PGP if it is confidential")
	errTooOld        = refusal("it is in a format from before Excel 97" + saveAsXlsx)
	errOtherDocument = refusal("it is another kind of Office document, and no workbook; leave it out with ExcludePattern")
)

// refusal is a fault of the content that names its own remedy. Any other one is damage.
type refusal string

func (r refusal) Error() string { return string(r) }

// diskError is a fault of this machine, for which the file is not to blame.
type diskError struct{ error }

func (d diskError) Unwrap() error { return d.error }

// fault gives an error its place, and blames the file if the content is at fault.
func (w *workbook) fault(place string, err error) error {
	place = w.file + place
	switch {
	case w.content.failure() != nil:
		return fmt.Errorf("%s: %w", place, w.content.failure())
	case pins.IsBadFile(err): // it has its place
		return err
	case errors.As(err, new(diskError)):
		return fmt.Errorf("%s: %w", place, err)
	case errors.As(err, new(refusal)):
		return pins.BadFile(fmt.Errorf("%s: %w", place, err))
	}
	return pins.BadFile(fmt.Errorf("%s: the workbook is cut off or damaged (%w); ask for it again", place, err))
}
