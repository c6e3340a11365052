package writerecords

import (
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/excel"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/formats/parquet"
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
)

// Choices names the formats, from number 1.
func (Format) Choices() []string { return []string{"Csv", "Json", "JsonLines", "Xlsx", "Parquet"} }

// formatOf returns the format that a file's ending stands for.
func formatOf(name string) (Format, error) {
	switch strings.ToLower(path.Ext(name)) {
	case ".csv":
		return CSV, nil
	case ".json":
		return JSON, nil
	case ".jsonl", ".ndjson":
		return JSONLines, nil
	case ".xlsx":
		return Xlsx, nil
	case ".parquet":
		return Parquet, nil
	}
	return 0, fmt.Errorf("the ending of %q names no format; end Path in .csv, .json, .jsonl, .xlsx or .parquet, or set Format", name)
}

// encoderOptions are the settings that only some formats have.
type encoderOptions struct {
	escapeFormulas bool
	parquet        parquet.Options
}

// encoder returns an encoder. One that needs all rows before it can write the first keeps them in rows.
func (f Format) encoder(w io.Writer, rows *spill.Buffer, options encoderOptions) formats.Encoder {
	switch f {
	case CSV:
		return csv.NewEncoder(w, options.escapeFormulas)
	case Xlsx:
		return excel.NewEncoder(w, rows)
	case Parquet:
		return parquet.NewEncoder(w, rows, options.parquet)
	case JSON:
		return json.NewEncoder(w)
	}
	return json.NewLinesEncoder(w)
}
