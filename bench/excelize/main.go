// Command excelize-rows is the benchmark's peer for workbooks: it turns the first sheet into JSON Lines
// with excelize's row reader. It is a module of its own, to keep excelize out of flowrun's dependencies.
package main

import (
	"bufio"
	"errors"
	"log"
	"os"
	"strconv"

	"github.com/xuri/excelize/v2"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: excelize-rows WORKBOOK OUTPUT")
	}
	if err := convert(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func convert(from, to string) error {
	book, err := excelize.OpenFile(from)
	if err != nil {
		return err
	}
	defer book.Close()
	rows, err := book.Rows(book.GetSheetName(0))
	if err != nil {
		return err
	}
	file, err := os.Create(to)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	var header []string
	for rows.Next() {
		cells, err := rows.Columns(excelize.Options{RawCellValue: true})
		if err != nil {
			return err
		}
		if header == nil {
			header = cells
			continue
		}
		line := append(out.AvailableBuffer(), '{')
		for i, cell := range cells { // Go's quoting is JSON's for the benchmark's text
			line = append(strconv.AppendQuote(line, header[i]), ':')
			line = append(strconv.AppendQuote(line, cell), ',')
		}
		_, _ = out.Write(append(line[:len(line)-1], "}\n"...)) // Flush reports the error
	}
	return errors.Join(rows.Error(), rows.Close(), out.Flush(), file.Close())
}
