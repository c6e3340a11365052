package exampleflows

import (
	"archive/zip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/test/tablesuite"
)

func priceLists(x *trial) {
	x.secrets = []string{"FLOWRUN_SECRET_SHAREPASSWORD=" + x.server.Location.Password}
	for _, rows := range []string{"00417,=1.5\n=12,=3", "00417,=2.25\nA-9,=7\nB-1,=8"} {
		x.put(x.remote, "prices.xlsx", x.workbook("Prices", "Price list\nsku,price\n"+rows, "Notes", "note\nno prices here"))
		x.run(0, "1 file")
	}
	x.run(0, "1 duplicate skipped")
	x.gives("prices.db", "SELECT * FROM prices ORDER BY sku", "00417|2.25", "12|3", "A-9|7", "B-1|8")
}

func workbookTables(x *trial) {
	for _, price := range []string{"1.5", "2.25"} {
		x.put(x.remote, "catalogue.xlsx", x.workbook("Prices", "sku,price\n00417,="+price, "Our shops", "city\nLyon\nOsaka"))
		x.run(0, "3 rows")
		x.holds(x.remote)
		x.gives("catalogue.db", "SELECT sku, price, typeof(price) FROM Prices", "00417|"+price+"|real")
		x.gives("catalogue.db", `SELECT * FROM "Our shops"`, "Lyon", "Osaka")
	}
}

func setAsideBadRows(x *trial) {
	x.put(x.remote, "1.csv", "sku,count\na,1\nb,plenty\nc,3\n")
	x.put(x.remote, "2.csv", "sku,count\na,4\n")
	x.run(0, "2 files")
	x.holds(x.remote)
	x.gives("flowrun.db", "SELECT * FROM stock ORDER BY sku", "a|4", "c|3")
	aside, err := os.ReadFile(filepath.Join(x.work, "data", "rejected", "1.jsonl"))
	x.must(err)
	if text := string(aside); strings.Count(text, "\n") != 1 || !strings.Contains(text, `"line":3,"text":"b,plenty"`) {
		x.Errorf("the rows set aside are %s", text)
	}
}

func (x *trial) gives(database, sql string, rows ...string) {
	x.Helper()
	got, err := tablesuite.SQLite(filepath.Join(x.work, "data"), database).Query(sql)
	x.must(err)
	if want := strings.Join(rows, "\n"); got != want {
		x.Errorf("%s gives %q, want %q", sql, got, want)
	}
}

// zip packs pairs of a name and its content.
func (x *trial) zip(entries ...string) string {
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	for i := 0; i < len(entries); i += 2 {
		entry, err := archive.Create(entries[i])
		x.must(err)
		_, err = io.WriteString(entry, entries[i+1])
		x.must(err)
	}
	x.must(archive.Close())
	return packed.String()
}

// workbook makes an xlsx file from pairs of a sheet's name and its rows, in which = marks a number.
func (x *trial) workbook(sheets ...string) string {
	const (
		main     = `xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"`
		relation = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
		links    = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">%s</Relationships>`
		link     = `<Relationship Id="r%d" Type="` + relation + `/%s" Target="%s"/>`
	)
	var entries []string
	var list, targets string
	for i := 0; i < len(sheets); i += 2 {
		var rows string
		for line := range strings.SplitSeq(sheets[i+1], "\n") {
			rows += "<row>"
			for cell := range strings.SplitSeq(line, ",") {
				if number, ok := strings.CutPrefix(cell, "="); ok {
					rows += "<c><v>" + number + "</v></c>"
				} else {
					rows += `<c t="inlineStr"><is><t>` + cell + "</t></is></c>"
				}
			}
			rows += "</row>"
		}
		name := fmt.Sprintf("worksheets/sheet%d.xml", i)
		entries = append(entries, "xl/"+name, "<worksheet "+main+"><sheetData>"+rows+"</sheetData></worksheet>")
		list += fmt.Sprintf(`<sheet name="%s" sheetId="%d" r:id="r%d"/>`, sheets[i], i+1, i)
		targets += fmt.Sprintf(link, i, "worksheet", name)
	}
	return x.zip(append(entries,
		"_rels/.rels", fmt.Sprintf(links, fmt.Sprintf(link, 0, "officeDocument", "xl/workbook.xml")),
		"xl/_rels/workbook.xml.rels", fmt.Sprintf(links, targets),
		"xl/workbook.xml", "<workbook "+main+` xmlns:r="`+relation+`"><sheets>`+list+"</sheets></workbook>")...)
}
