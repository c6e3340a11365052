package encode

import (
	"bytes"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/excel"
	"github.com/flowrun/flowrun/formats/flat"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/formats/parquet"
	"github.com/flowrun/flowrun/formats/xml"
	"github.com/flowrun/flowrun/spill"
)

// Format is a way to write records.
type Format int

// The formats.
const (
	CSV Format = iota + 1
	JSON
	JSONLines
	Xlsx
	Parquet
	FixedWidth
	XML
)

// Choices names the formats, from number 1.
func (Format) Choices() []string {
	return []string{"Csv", "Json", "JsonLines", "Xlsx", "Parquet", "FixedWidth", "Xml"}
}

func (f Format) String() string { return f.Choices()[f-1] }

var formatByEnding = map[string]Format{".csv": CSV, ".json": JSON, ".jsonl": JSONLines, ".ndjson": JSONLines, ".xlsx": Xlsx, ".parquet": Parquet, ".xml": XML}

// format returns the format of the file with this name.
func (s *Settings) format(name string) (Format, error) {
	if s.Format != 0 {
		return s.Format, nil
	}
	if format, ok := formatByEnding[strings.ToLower(path.Ext(name))]; ok {
		return format, nil
	}
	return 0, fmt.Errorf("the ending of %q names no format; end it in .csv, .json, .jsonl, .xlsx, .parquet or .xml, or set Format", name)
}

// encoder returns an encoder of the rows alone, in UTF-8. One that needs all rows before it can write the
// first keeps them in rows. Types may be nil.
func (s *Settings) encoder(f Format, w io.Writer, style formats.Style, rows *spill.Buffer, types parquet.TypeStore) formats.Encoder {
	switch f {
	case CSV:
		return csv.NewEncoder(w, s.csvOptions(style))
	case FixedWidth:
		return flat.NewEncoder(w, flat.Options{Style: style, Columns: s.Columns, Unit: s.Unit})
	case XML:
		return xml.NewEncoder(w, xml.Options{Style: style, Root: s.RootElement, Row: s.RowElement, Namespace: s.Namespace})
	case Xlsx:
		return excel.NewEncoder(w, rows)
	case Parquet:
		return parquet.NewEncoder(w, rows, parquet.Options{DecimalScale: s.DecimalScale, Types: types})
	}
	if style.CRLF {
		w = crlfWriter{w}
	}
	if f == JSON {
		return json.NewEncoder(w)
	}
	return json.NewLinesEncoder(w)
}

func (s *Settings) csvOptions(style formats.Style) csv.Options {
	return csv.Options{Style: style, Delimiter: s.Delimiter, Quote: s.Quoting, NoHeader: !s.HasHeader, EscapeFormulas: s.EscapeFormulas}
}

// crlfWriter is for JSON, whose values have no bare line feed.
type crlfWriter struct{ io.Writer }

func (w crlfWriter) Write(p []byte) (int, error) {
	if _, err := w.Writer.Write(bytes.ReplaceAll(p, []byte("\n"), []byte("\r\n"))); err != nil {
		return 0, err
	}
	return len(p), nil
}
