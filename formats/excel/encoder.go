package excel

import (
	"archive/zip"
	"bufio"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf16"

	"github.com/klauspost/compress/flate"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

// Excel's limits. It counts characters in UTF-16.
const (
	maxSheetRows  = 1 << 20
	maxCellLength = 32767
	maxSheetName  = 31
)

// encoder writes a workbook with a sheet for each schema. Its bytes depend on the rows alone.
type encoder struct {
	w      io.Writer
	buffer *spill.Buffer
	sheets []*outputSheet
	byName map[string]*outputSheet
}

// NewEncoder returns an encoder of an .xlsx workbook. It keeps the rows in buffer until Finish.
func NewEncoder(w io.Writer, buffer *spill.Buffer) formats.Encoder {
	return &encoder{w: w, buffer: buffer, byName: map[string]*outputSheet{}}
}

func (e *encoder) DryRun() func(*pins.Records) error {
	drafts := map[string]*outputSheet{}
	for name, s := range e.byName {
		drafts[name] = &outputSheet{Table: encode.Table{Columns: slices.Clip(s.Columns), Rows: s.Rows}}
	}
	return func(block *pins.Records) error {
		s := cmp.Or(drafts[block.Schema.Name], new(outputSheet))
		if err := s.check(block); err != nil {
			return err
		}
		s.SetSchema(block.Schema)
		s.Rows += block.Len()
		drafts[block.Schema.Name] = s
		return nil
	}
}

// check refuses a block that would take the sheet past Excel's limits.
func (s *outputSheet) check(block *pins.Records) error {
	refuse := func(format string, args ...any) error {
		return pins.BadFile(fmt.Errorf("the sheet for %q %s; write CSV or Parquet instead", block.Schema.Name, fmt.Sprintf(format, args...)))
	}
	if 1+s.Rows+block.Len() > maxSheetRows {
		return refuse("would have more than Excel's 1,048,576 rows, the header included")
	}
	if width := s.WidthWith(block.Schema); width > maxColumns {
		return refuse("would have %d columns, and Excel allows 16,384", width)
	}
	for i, column := range block.Schema.Columns {
		if len(column.Name) > maxCellLength && excelLength(column.Name) > maxCellLength {
			return refuse("would have a name of more than Excel's 32,767 characters for column %d", i+1)
		}
	}
	for row := range block.Len() {
		for i, cell := range block.Row(row) {
			if text := cell.In(block.Data()); len(text) > maxCellLength && excelLength(string(text)) > maxCellLength {
				return refuse("would have %d characters in row %d of the column %q, and Excel allows 32,767",
					excelLength(string(text)), s.Rows+row+2, block.Schema.Columns[i].Name)
			}
		}
	}
	return nil
}

func excelLength(text string) (length int) {
	for _, r := range text {
		length += utf16.RuneLen(r)
	}
	return length
}

func (e *encoder) Write(block *pins.Records) error {
	s := e.byName[block.Schema.Name]
	if s == nil {
		s = &outputSheet{Table: encode.Table{Buffer: e.buffer}}
		e.sheets, e.byName[block.Schema.Name] = append(e.sheets, s), s
	}
	if err := s.check(block); err != nil {
		return err
	}
	s.SetSchema(block.Schema)
	s.widths = append(s.widths, make([]int, len(s.Columns)-len(s.widths))...)
	return s.Add(block, func(column int, _ pins.Type, text []byte) { s.widths[column] = max(s.widths[column], len(text)) })
}

const (
	xmlDeclaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"
	mainSpace      = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
	relationSpace  = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
)

// compressors saves a small workbook from setting one up, which takes longer than the rest.
var compressors = sync.Pool{New: func() any {
	compressor, _ := flate.NewWriter(nil, 2) // it fails only on an unknown level
	return compressor
}}

func (e *encoder) Finish() error {
	out := bufio.NewWriterSize(e.w, encode.FlushBytes)
	archive := zip.NewWriter(out)
	compressor := compressors.Get().(*flate.Writer)
	defer compressors.Put(compressor)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) {
		compressor.Reset(w)
		return compressor, nil
	})
	create := func(name string) (io.Writer, error) {
		return archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)})
	}
	for _, part := range e.parts() {
		w, err := create(part[0])
		if err == nil {
			_, err = io.WriteString(w, xmlDeclaration+part[1])
		}
		if err != nil {
			return err
		}
	}
	for i, s := range e.sheets {
		w, err := create(fmt.Sprintf("xl/worksheets/sheet%d.xml", i+1))
		if err == nil {
			err = s.writeTo(w)
		}
		if err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return out.Flush()
}

// parts returns the name and the content of each part that is not a sheet.
func (e *encoder) parts() [][2]string {
	const (
		override  = `<Override PartName="/xl/%s.xml" ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.%s+xml"/>`
		relations = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">%s</Relationships>`
		relation  = `<Relationship Id="rId%d" Type="` + relationSpace + `/%s" Target="%s.xml"/>`
	)
	types := fmt.Appendf(nil, override+override, "workbook", "sheet.main", "styles", "styles")
	var list, related []byte
	taken := map[string]bool{"history": true} // Excel keeps this name for itself
	for i, s := range e.sheets {
		part := fmt.Sprint("worksheets/sheet", i+1)
		types = fmt.Appendf(types, override, part, "worksheet")
		related = fmt.Appendf(related, relation, i+1, "worksheet", part)
		list = fmt.Appendf(list, `<sheet name="%s" sheetId="%d" r:id="rId%[2]d"/>`, appendXMLText(nil, []byte(sheetName(s.Name, taken))), i+1)
	}
	related = fmt.Appendf(related, relation, len(e.sheets)+1, "styles", "styles")
	return [][2]string{
		{"[Content_Types].xml", `<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			`<Default Extension="xml" ContentType="application/xml"/>` + string(types) + `</Types>`},
		{"_rels/.rels", fmt.Sprintf(relations, fmt.Sprintf(relation, 1, "officeDocument", "xl/workbook"))},
		{"xl/workbook.xml", `<workbook xmlns="` + mainSpace + `" xmlns:r="` + relationSpace + `"><sheets>` + string(list) + `</sheets></workbook>`},
		{"xl/_rels/workbook.xml.rels", fmt.Sprintf(relations, related)},
		{"xl/styles.xml", styleSheet},
	}
}

// sheetName makes a name that Excel accepts and that is not taken, and takes it.
func sheetName(schema string, taken map[string]bool) string {
	base := []rune(cmp.Or(strings.Trim(strings.Map(func(r rune) rune {
		if r < ' ' || strings.ContainsRune(`[]:*?/\`, r) {
			return '_'
		}
		return r
	}, schema), "' "), "Sheet"))
	base = base[:min(len(base), maxSheetName)]
	for n, suffix := 2, ""; ; n, suffix = n+1, fmt.Sprintf(" (%d)", n) {
		for excelLength(string(base))+len(suffix) > maxSheetName {
			base = base[:len(base)-1]
		}
		if name := strings.TrimRight(string(base), "'") + suffix; !taken[strings.ToLower(name)] {
			taken[strings.ToLower(name)] = true
			return name
		}
	}
}
