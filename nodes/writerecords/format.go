package writerecords

import (
	"fmt"
	"io"
	"path"
	"strings"
	"sync"

	"github.com/flowrun/flowrun/pins"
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

// encoder writes one file. It gets at least one block, and must not keep any.
type encoder interface {
	// trial returns a function that gives the errors that write would give for further blocks, and
	// leaves the encoder as it is.
	trial() func(*pins.Records) error
	write(block *pins.Records) error
	// finish writes the end of the file.
	finish() error
}

// encoder returns an encoder, which may keep blocks in held. That is sealed before any finish.
func (f Format) encoder(w io.Writer, held *spool) encoder {
	switch f {
	case CSV:
		return &csvEncoder{w: w}
	case Xlsx:
		return &xlsxEncoder{w: w, spool: held, byName: map[string]*sheet{}}
	case Parquet:
		return &parquetEncoder{w: w, table: table{spool: held}}
	}
	return &jsonEncoder{w: w, array: f == JSON}
}

const (
	flushBytes  = 512 << 10 // how much text is gathered for one write
	bufferBytes = flushBytes + flushBytes/8
)

var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, bufferBytes)) }}

// writeRows writes a block as text, through a buffer that all open files share.
func writeRows(w io.Writer, block *pins.Records, appendRow func(out, data []byte, row []pins.Cell) []byte) error {
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	for row := 0; row < block.Len(); {
		out := (*buffer)[:0]
		for ; row < block.Len() && len(out) < flushBytes; row++ {
			out = appendRow(out, block.Data(), block.Row(row))
		}
		if _, err := w.Write(out); err != nil {
			return err
		}
	}
	return nil
}
