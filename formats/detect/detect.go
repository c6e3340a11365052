// Package detect picks the format of a file.
package detect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/excel"
	"github.com/flowrun/flowrun/formats/iif"
	"github.com/flowrun/flowrun/formats/json"
	"github.com/flowrun/flowrun/formats/parquet"
	"github.com/flowrun/flowrun/formats/raw"
	"github.com/flowrun/flowrun/formats/xml"
	"github.com/flowrun/flowrun/pins"
)

// Choice is a format with its default settings.
type Choice struct {
	Name   string // as people say it
	Node   string // the type of the node that reads it
	Format formats.Format
	Head   []byte // the start of the file, as text if it is text
}

const headBytes = 64 << 10

// jsonStarts includes comments and code fences, so that the JSON reader gets to refuse them.
const jsonStarts = "{[/#`"

// Pick chooses by a file's content and, where that could be several things, by its ending.
func Pick(ctx context.Context, file *pins.FileStream) (Choice, error) {
	head, err := readHead(ctx, file)
	if err != nil {
		return Choice{}, err
	}
	ending := strings.ToLower(path.Ext(file.Name))
	ends := func(endings ...string) bool { return slices.Contains(endings, ending) }
	isWorkbook := ends(".xlsx", ".xlsm", ".xls", ".ods", ".xlsb")
	if excel.Is(head) || isWorkbook && bytes.HasPrefix(head, []byte("PK")) {
		return Choice{"Excel", "ExcelDecoder", excel.Auto(), head}, nil
	}
	if bytes.HasPrefix(head, []byte("PAR1\x15")) || ends(".parquet") && bytes.HasPrefix(head, []byte("PAR")) {
		return Choice{"Parquet", "ParquetDecoder", parquet.Format{}, head}, nil
	}
	if head, err = asText(ctx, *file, head); err != nil {
		return Choice{}, err
	}
	start := bytes.TrimLeft(head, " \t\r\n")
	starts := func(marks string) bool { return len(start) == 0 || strings.IndexByte(marks, start[0]) >= 0 }
	switch syntax := formats.SyntaxOf(head); {
	case syntax == formats.XML && excel.IsSpreadsheetML(head), isWorkbook && excel.IsWebPage(head):
		return Choice{"Excel", "ExcelDecoder", excel.Auto(), head}, nil
	case syntax == formats.HTML: // under any other name, it is most likely an error page
		return Choice{}, pins.BadFile(fmt.Errorf("%s is a web page; check where it came from, or read its tables with ExcelDecoder", file.Name))
	case syntax == formats.XML, ends(".xml") && starts("<\x00"):
		return Choice{"XML", "XmlDecoder", xml.Format{}, head}, nil
	case syntax == formats.JSON && json.IsLines(head), ends(".jsonl", ".ndjson") && starts(jsonStarts):
		return Choice{"JSON Lines", "JsonDecoder", json.Format{}, head}, nil
	case syntax == formats.JSON, ends(".json") && starts(jsonStarts):
		return Choice{"JSON", "JsonDecoder", json.Format{}, head}, nil
	case ends(".iif"), iif.Is(start):
		return Choice{"IIF", "IifDecoder", iif.Format{}, head}, nil
	case ends(".csv", ".tsv", ".tab", ".psv"), !ends(".log", ".md") && isDelimited(start):
		return Choice{"CSV", "CsvDecoder", csv.Auto(), head}, nil
	case isWorkbook, ends(".parquet", ".json", ".jsonl", ".ndjson", ".xml"):
		return Choice{}, pins.BadFile(fmt.Errorf("%s is neither what its ending says nor a table; it starts with %.60q; ask for it again", file.Name, start))
	case bytes.IndexByte(head, 0) >= 0:
		return Choice{}, pins.BadFile(fmt.Errorf("%s holds zero bytes; if it is text, set Encoding on ReadFile, probably to UTF-16LE", file.Name))
	}
	return Choice{"Text", "RawDecoder", raw.Format{PerLine: true}, head}, nil
}

func readHead(ctx context.Context, file *pins.FileStream) ([]byte, error) {
	source, err := file.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	head := make([]byte, headBytes)
	n, err := formats.Fill(source, head)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return head[:n], err
}

// asText decodes the start of a file as far as it goes. The format's reader reports bytes that do
// not fit, because an XML file may declare another encoding.
func asText(ctx context.Context, file pins.FileStream, head []byte) ([]byte, error) {
	file.Open = func(context.Context) (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(head)), nil }
	source, err := formats.OpenText(ctx, &file)
	if err != nil {
		return nil, err
	}
	text := make([]byte, 3*len(head)+4)
	n, _ := formats.Fill(source, text)
	return text[:n], nil
}

// isDelimited reports whether most of the first lines have one of CSV's delimiters.
func isDelimited(text []byte) bool {
	lines := bytes.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = lines[:min(len(lines), 100)]
	return slices.ContainsFunc([]byte(",;\t|"), func(delimiter byte) bool {
		with := 0
		for _, line := range lines {
			if bytes.IndexByte(line, delimiter) >= 0 {
				with++
			}
		}
		return with > 0 && 2*with >= len(lines)
	})
}
