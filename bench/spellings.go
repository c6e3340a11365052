package main

import (
	"archive/zip"
	"bufio"
	"fmt"
	"html"
	"io"
	"strconv"
	"strings"
)

// The orders in each format. A bufio.Writer keeps its first error for Flush.

func writeJSON(before, between, after string) func(*bufio.Writer, int) error {
	return func(w *bufio.Writer, rows int) error {
		columns, lead := orderColumns(), before
		for id := range rows {
			line := append(append(w.AvailableBuffer(), lead...), '{')
			for i, value := range order(id) {
				line = append(strconv.AppendQuote(line, columns[i]), ':')
				line = append(strconv.AppendQuote(line, value), ',')
			}
			line[len(line)-1], lead = '}', between
			_, _ = w.Write(line)
		}
		_, err := w.WriteString(after)
		return err
	}
}

func writeXML(w *bufio.Writer, rows int) error {
	columns := orderColumns()
	fmt.Fprintln(w, "<orders>")
	for id := range rows {
		fmt.Fprintf(w, `<order id="%d">`, id)
		for i, value := range order(id)[1:] {
			fmt.Fprintf(w, "<%s>%s</%[1]s>", columns[i+1], html.EscapeString(value))
		}
		fmt.Fprintln(w, "</order>")
	}
	_, err := fmt.Fprintln(w, "</orders>")
	return err
}

func orderWidths() []int { return []int{9, 15, 19, 9, 9, 3, 7, 11, 5, 23} }

func fixedLine(id int) string {
	var line strings.Builder
	widths := orderWidths()
	for i, value := range order(id) {
		fmt.Fprintf(&line, "%-*s", widths[i], value)
	}
	return line.String()
}

func writeFixedWidth(w *bufio.Writer, rows int) (err error) {
	for id := 0; id < rows && err == nil; id++ {
		_, err = fmt.Fprintln(w, fixedLine(id))
	}
	return err
}

func writeIIF(w *bufio.Writer, rows int) error {
	_, err := fmt.Fprintf(w, "!ORDER\t%s\r\n", strings.Join(orderColumns(), "\t"))
	for id := 0; id < rows && err == nil; id++ {
		_, err = fmt.Fprintf(w, "ORDER\t%s\r\n", strings.Join(order(id), "\t"))
	}
	return err
}

// writeWorkbook stores text as shared strings and numbers as numbers, as Excel does.
func writeWorkbook(w *bufio.Writer, rows int) error {
	const (
		spreadsheet = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		packaging   = "http://schemas.openxmlformats.org/package/2006/"
		relations   = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
		mediaType   = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	)
	var cells, texts strings.Builder
	shared := map[string]int{}
	for r, row := 1, orderColumns(); r <= rows+1; r, row = r+1, order(r-1) {
		fmt.Fprintf(&cells, `<row r="%d">`, r)
		for i, value := range row {
			if _, err := strconv.ParseFloat(value, 64); err == nil {
				fmt.Fprintf(&cells, `<c r="%c%d"><v>%s</v></c>`, 'A'+i, r, value)
				continue
			}
			if _, known := shared[value]; !known {
				shared[value] = len(shared)
				fmt.Fprintf(&texts, "<si><t>%s</t></si>", html.EscapeString(value))
			}
			fmt.Fprintf(&cells, `<c r="%c%d" t="s"><v>%d</v></c>`, 'A'+i, r, shared[value])
		}
		cells.WriteString("</row>")
	}
	link := func(kind, target string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="%s/%[1]s" Target="%[3]s"/>`, kind, relations, target)
	}
	links := func(all string) string {
		return `<Relationships xmlns="` + packaging + `relationships">` + all + "</Relationships>"
	}
	typed := func(part, kind string) string {
		return fmt.Sprintf(`<Override PartName="/xl/%s.xml" ContentType="%s%s+xml"/>`, part, mediaType, kind)
	}
	archive := zip.NewWriter(w)
	for _, part := range [][2]string{
		{"[Content_Types].xml", `<Types xmlns="` + packaging + `content-types">` +
			`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>` +
			typed("workbook", "sheet.main") + typed("worksheets/sheet1", "worksheet") + typed("sharedStrings", "sharedStrings") + "</Types>"},
		{"_rels/.rels", links(link("officeDocument", "xl/workbook.xml"))},
		{"xl/_rels/workbook.xml.rels", links(link("worksheet", "worksheets/sheet1.xml") + link("sharedStrings", "sharedStrings.xml"))},
		{"xl/workbook.xml", "<workbook " + spreadsheet + ` xmlns:r="` + relations + `"><sheets><sheet name="orders" sheetId="1" r:id="worksheet"/></sheets></workbook>`},
		{"xl/sharedStrings.xml", "<sst " + spreadsheet + ">" + texts.String() + "</sst>"},
		{"xl/worksheets/sheet1.xml", "<worksheet " + spreadsheet + "><sheetData>" + cells.String() + "</sheetData></worksheet>"},
	} {
		entry, err := archive.Create(part[0])
		if err == nil {
			_, err = io.WriteString(entry, part[1])
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}
