package flowtest

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/klauspost/compress/zip"
	"github.com/ncruces/go-sqlite3"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flowrun/flowrun/internal/preview"
	"github.com/flowrun/flowrun/pins"
)

// maxUnpacked bounds what one output's archives, and those inside them, may unpack to.
const maxUnpacked = 256 << 20

// show returns an output as files that can be read, and that are the same whenever its meaning is.
func show(name, content, onDisk string) (files, error) {
	if strings.HasPrefix(content, "SQLite format 3\x00") {
		return showDatabase(name, onDisk)
	}
	room := int64(maxUnpacked)
	return showPacked(name, content, &room)
}

func showPacked(name, content string, room *int64) (files, error) {
	if strings.HasPrefix(content, "PAR1") && strings.HasSuffix(content, "PAR1") {
		text, err := showParquet(content)
		return files{name + ".txt": text}, err
	}
	archive, err := zip.NewReader(strings.NewReader(content), int64(len(content)))
	if err != nil || !strings.HasPrefix(content, "PK") || len(archive.File) == 0 {
		return files{name: content}, nil
	}
	if slices.ContainsFunc(archive.File, func(f *zip.File) bool { return f.Name == "xl/workbook.xml" }) {
		if sheets := showWorkbook(name, content); len(sheets) > 0 {
			return sheets, nil
		}
	}
	entries := files{}
	for _, entry := range archive.File {
		if entry.FileInfo().IsDir() {
			continue
		}
		unpacked, err := unpack(entry, room)
		if err != nil {
			return nil, err
		}
		inner, err := showPacked(path.Join(name, confined(entry.Name)), unpacked, room)
		if err != nil {
			return nil, err
		}
		maps.Copy(entries, inner)
	}
	return entries, nil
}

func unpack(entry *zip.File, room *int64) (string, error) {
	reader, err := entry.Open()
	if err != nil {
		return "", err
	}
	defer reader.Close()
	content, err := io.ReadAll(io.LimitReader(reader, *room+1))
	*room -= int64(len(content))
	if *room < 0 {
		err = fmt.Errorf("it unpacks to more than %d MiB, the limit of a test; use smaller samples", maxUnpacked>>20)
	}
	return string(content), err
}

// grid is a table as text: a JSON list on each line, so that null, "1" and 1 stay apart.
type grid struct{ strings.Builder }

func (g *grid) add(row []any) {
	encoder := json.NewEncoder(g)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(row) // plain values
}

// showWorkbook returns a grid for each sheet, or nothing for a workbook that cannot be decoded whole.
func showWorkbook(name, content string) files {
	file := &pins.FileStream{Name: "output.xlsx", Size: int64(len(content)),
		Open: func(context.Context) (io.ReadCloser, error) { return sampleReader{strings.NewReader(content)}, nil }}
	decoded, err := preview.Workbook(context.Background(), file)
	if err != nil || !decoded.Complete || len(decoded.Rejected) > 0 {
		return nil
	}
	sheets := files{}
	for _, table := range decoded.Tables {
		var g grid
		var header []any
		for _, column := range table.Schema.Columns {
			header = append(header, column.Name)
		}
		g.add(header)
		for _, values := range table.Rows {
			var row []any
			for _, value := range values {
				row = append(row, json.RawMessage(value.JSON()))
			}
			g.add(row)
		}
		sheets[path.Join(name, confined(table.Schema.Name+".txt"))] += g.String()
	}
	return sheets
}

func showParquet(content string) (string, error) {
	file, err := parquet.OpenFile(strings.NewReader(content), int64(len(content)))
	if err != nil {
		return "", err
	}
	var g grid
	g.WriteString(file.Schema().String() + "\n")
	var leaves []*format.LogicalType
	for _, path := range file.Schema().Columns() {
		leaf, _ := file.Schema().Lookup(path...)
		leaves = append(leaves, leaf.Node.Type().LogicalType())
	}
	reader := parquet.NewReader(file)
	defer reader.Close()
	for rows := make([]parquet.Row, 1); ; {
		n, err := reader.ReadRows(rows)
		if n > 0 {
			row := make([]any, len(rows[0]))
			for i, value := range rows[0] {
				switch {
				case value.IsNull():
				case value.Kind() == parquet.Double:
					row[i] = fmt.Sprint(value.Double()) // String would round it
				case value.Kind() == parquet.FixedLenByteArray:
					row[i] = showFixed(value.ByteArray(), leaves[value.Column()])
				default:
					row[i] = value.String()
				}
			}
			g.add(row)
		}
		if errors.Is(err, io.EOF) {
			return g.String(), nil
		} else if err != nil {
			return "", err
		}
	}
}

// showDatabase returns a grid for each table but the record of loads, whose ids and times vary.
func showDatabase(name, onDisk string) (files, error) {
	conn, err := sqlite3.OpenFlags(onDisk, sqlite3.OPEN_READWRITE)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	names, err := query(conn, "SELECT name FROM sqlite_schema WHERE type = 'table' AND name <> 'flowrun_loads'")
	if err != nil {
		return nil, err
	}
	tables := files{}
	for _, table := range names[1:] {
		rows, err := query(conn, "SELECT * FROM "+sqlite3.QuoteIdentifier(table[0].(string))+" NOT INDEXED")
		if err != nil {
			return nil, err
		}
		var g grid
		for _, row := range rows {
			g.add(row)
		}
		tables[path.Join(name, confined(table[0].(string)+".txt"))] += g.String()
	}
	return tables, nil
}

// query returns the columns' names, and then the rows.
func query(conn *sqlite3.Conn, sql string) ([][]any, error) {
	statement, _, err := conn.Prepare(sql)
	if err != nil {
		return nil, err
	}
	defer statement.Close()
	rows := [][]any{make([]any, statement.ColumnCount())}
	for i := range rows[0] {
		rows[0][i] = statement.ColumnName(i)
	}
	for statement.Step() {
		row := make([]any, len(rows[0]))
		if err := statement.Columns(row...); err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, statement.Err()
}

// showFixed spells a decimal, which is big-endian in two's complement, as a number, and other bytes in hexadecimal.
func showFixed(stored []byte, logical *format.LogicalType) string {
	var decimal *format.DecimalType
	if logical != nil {
		decimal, _ = logical.Value.(*format.DecimalType)
	}
	if decimal == nil || len(stored) == 0 {
		return fmt.Sprintf("%x", stored)
	}
	unscaled := new(big.Int).SetBytes(stored)
	if stored[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(stored))))
	}
	number := new(big.Rat).SetFrac(unscaled, new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(decimal.Scale)), nil))
	digits, _ := number.FloatPrec()
	return number.FloatString(digits)
}
