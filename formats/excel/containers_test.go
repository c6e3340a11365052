package excel

import (
	"archive/zip"
	"bytes"
	"os"
	"strings"
	"testing"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/decodetest"
	"github.com/flowrun/flowrun/spill"
)

const (
	page = `<table><tr><th rowspan=2>a<th colspan="2">g<tr><td>x<td>y<tr><td rowspan=2>1<td>2<td x:num="1234.5">1,235<tr><td>3<td>&nbsp;</table>`

	xmlStart = `<?xml version="1.0"?><Workbook xmlns="urn:schemas-microsoft-com:office:spreadsheet"><Styles><Style ss:ID="t"><NumberFormat ss:Format="Short Time"/></Style>` +
		`<Style ss:ID="z"><NumberFormat ss:Format="00000"/></Style></Styles>` +
		`<Worksheet ss:Name="S"><Table><Row><Cell><Data ss:Type="String">a</Data></Cell><Cell><Data ss:Type="String">b</Data></Cell></Row><Row>`
	xmlEnd = `</Row></Table></Worksheet></Workbook>`

	odsContent = `<d><body><spreadsheet><table name="S"><table-row><table-cell><p>a</p></table-cell><table-cell><p>b</p></table-cell></table-row>` +
		`<table-row number-rows-repeated="2"><table-cell number-columns-repeated="2" value-type="string"><annotation><p>no</p></annotation><p>x<s c="2"/><span>y</span></p><p>z</p></table-cell>` +
		`<table-cell number-columns-repeated="16382"/></table-row><table-row number-rows-repeated="1048573"><table-cell/></table-row></table></spreadsheet></body></d>`
)

func TestWebPages(t *testing.T) {
	const plain, rows = "<table><tr><td>a</td><td>b</td></tr><tr><td>é</td><td>x</td></tr></table>", `Sheet1{"a":"é","b":"x"}`
	for text, want := range map[string]string{
		plain: rows,
		page:  `Sheet1{"a":"1","g x":"2","g y":1234.5} Sheet1{"a":"1","g x":"3","g y":null}`,
		"\ufeff<style>td{}</style><div>" + strings.ToUpper(plain):                      `Sheet1{"A":"É","B":"X"}`,
		`<html><meta charset="windows-1252">` + strings.Replace(plain, "é", "\xe9", 1): rows,
		"<html><table><tr><td>" + plain + "</td></tr></table>":                         rows,
		plain + plain: rows + ` Sheet2{"a":"é","b":"x"}`,
		strings.Replace(plain, "x", "<table><tr><td>x<td>y</table>", 1):                         `Sheet1{"a":"é","b":"x y"}`,
		strings.Replace(plain, "x", " <b>x</b>\n &amp; <br>y<script>no</script><!-- no -->", 1): `Sheet1{"a":"é","b":"x &\ny"}`,
		strings.TrimSuffix(plain, "</table>"):                                                   "error: f: the workbook is cut off...",
		"<html><h1>503</h1>":                                                                    "error: f: it is a web page (HTML) without a table...",
		strings.Replace(plain, "x", "<input type=password>", 1):                                 "error: f: it is a web page (HTML) that asks for a password...",
	} {
		decodetest.Expect(t, Auto(), formats.Settings{}, text, want)
	}
}

func TestWebPagesAsReportWritersMakeThem(t *testing.T) {
	const head, body = "<table><thead><tr><th>a<th>b<th>n</thead>", `<tbody><tr><td>="007"<td>x<td>1<tr><td>z<td>y<td>2`
	const foot, rows = "<tfoot><tr><td colspan=2>Total<td>3", `Sheet1{"a":"007","b":"x","n":"1"} Sheet1{"a":"z","b":"y","n":"2"}`
	for text, want := range map[string]string{
		head + foot + body + "</table>":                                 rows,
		head + body + foot + "</table>":                                 rows,
		head + strings.Replace(foot, "3", "4", 1) + body + "</table>":   `error: f, sheet "Sheet1", row 4: the total is 4...`,
		head + foot + strings.Repeat("<tr><td>x", 100) + "</table>":     "error: f: it has a table with more than 100 rows...",
		"<html><table><tr><td>Sorry, try again later</td></tr></table>": "error: f: it is a web page (HTML) without a table...",
	} {
		decodetest.Expect(t, Auto(), formats.Settings{}, text, want)
	}
}

func TestSpreadsheetML(t *testing.T) {
	for cells, want := range map[string]string{
		`<Cell ss:Index="2"><Data ss:Type="Number">1.50</Data><Comment><Data>no</Data></Comment></Cell>`:                                                          `S{"a":null,"b":1.5}`,
		`<Cell><ss:Data ss:Type="String"><B>0</B>07</ss:Data></Cell><Cell><Data ss:Type="Boolean">1</Data></Cell>`:                                                `S{"a":"007","b":true}`,
		`<Cell><Data ss:Type="DateTime">2026-03-04T00:00:00.000</Data></Cell><Cell ss:StyleID="t"><Data ss:Type="DateTime">1899-12-31T08:30:00.000</Data></Cell>`: `S{"a":"2026-03-04","b":"08:30:00"}`,
		`<Cell><Data ss:Type="Number">1</Data></Cell><Cell ss:Formula="=RC[-1]"/>`:                                                                                "2: column 2: in sheet \"S\", a formula has no stored value...",
		`<Cell ss:Index="99999"><Data ss:Type="Number">1</Data></Cell>`:                                                                                           "error: f: a cell lies outside...",
	} {
		decodetest.Expect(t, Auto(), formats.Settings{}, xmlStart+cells+xmlEnd, want)
	}
	decodetest.Expect(t, Auto(), formats.Settings{Columns: []formats.Column{{Name: "a"}}},
		xmlStart+`<Cell ss:StyleID="z"><Data ss:Type="Number">1067</Data></Cell><Cell ss:StyleID="z"><Data ss:Type="Number">7</Data></Cell>`+xmlEnd, `S{"a":"01067","b":7}`)
	decodetest.Expect(t, Auto(), formats.Settings{}, xmlStart+"</Row>", "error: f: the workbook is cut off...")
}

func TestLongMarkupKeepsItsCharacters(t *testing.T) {
	const rows = 400
	var page, workbook strings.Builder
	text := func(i int) string { return strings.Repeat("東", 1+i*37%3000) + "é" }
	for i := range rows {
		page.WriteString("<tr><td>" + text(i) + "<td>x")
		workbook.WriteString(`<Cell><Data ss:Type="String">` + text(i) + `</Data></Cell><Cell><Data ss:Type="String">x</Data></Cell></Row><Row>`)
	}
	for _, content := range []string{"<table><tr><td>a<td>b" + page.String() + "</table>", xmlStart + workbook.String() + xmlEnd} {
		got := decodetest.Read(t, Auto(), formats.Settings{}, decodetest.Stream("f", content))
		if len(got.Rows) != rows {
			t.Fatalf("got %d rows, %v", len(got.Rows), got.Err)
		}
		for i, row := range got.Rows {
			if !strings.Contains(row, `"`+text(i)+`"`) {
				t.Fatalf("row %d is %.80s", i, row)
			}
		}
	}
}

func odsOf(content string) string {
	return zipOf("mimetype", "application/vnd.oasis.opendocument.spreadsheet", "content.xml", content)
}

func TestOdsRepeats(t *testing.T) {
	const row = `S{"a":"x  y\nz","b":"x  y\nz"}`
	decodetest.Expect(t, Auto(), formats.Settings{}, odsOf(odsContent), row+" "+row)
	bomb := strings.NewReplacer(`rows-repeated="2"`, `rows-repeated="999999999"`, `c="2"`, `c="9999"`).Replace(odsContent)
	decodetest.Expect(t, Auto(), formats.Settings{}, odsOf(bomb), "error: f: its rows expand beyond the limit...")
	decodetest.Expect(t, Auto(), formats.Settings{}, odsOf("<d><body><text/></body></d>"), "error: f: it is another kind of Office document...")
}

func FuzzWebPage(f *testing.F) {
	f.Add([]byte(page))
	f.Add([]byte("<table><tr><td>a<td>b<tr><td><table><tr><td>x<br></table><p>y</table>"))
	f.Fuzz(func(t *testing.T, content []byte) { readAll(t, append([]byte("<html>"), content...)) })
}

func FuzzSpreadsheetML(f *testing.F) {
	f.Add(`<Cell ss:Index="2" ss:MergeDown="1" ss:MergeAcross="1" ss:Formula="=1"><Data ss:Type="Number">1</Data></Cell></Row><Row ss:Index="9">` +
		`<Cell ss:StyleID="t"><Data ss:Type="DateTime">1899-12-31T08:30:00.000</Data><Comment/></Cell>`)
	f.Fuzz(func(t *testing.T, cells string) { readAll(t, []byte(xmlStart+cells+xmlEnd)) })
}

func FuzzOds(f *testing.F) {
	f.Add([]byte(odsContent))
	f.Add([]byte(`<body><spreadsheet><table><table-row><table-cell value-type="float" value="1" number-rows-spanned="2"><p>01</p></table-cell>` +
		`<table-cell value-type="time" time-value="PT1H"/><table-cell value-type="date" date-value="2026-03-04"/></table-row></table></spreadsheet></body>`))
	f.Fuzz(func(t *testing.T, content []byte) {
		buffer := spill.NewBuffer(t.Context(), func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") })
		defer buffer.Discard()
		// The size leaves the spool 64 KiB, which keeps repeated rows quick.
		book := &workbook{content: &source{size: (64<<10 - freeBytes) / maxExpansion}, strings: sharedStrings{overflow: buffer}}
		if (&odsReader{tags: &tags{from: bytes.NewReader(content)}, spool: book.newSpool()}).read() == nil {
			r, err := Auto().reader(t.Context(), book)
			drain(t, r, err)
		}
	})
}

func zipOf(namesAndContents ...string) string {
	var out strings.Builder
	archive := zip.NewWriter(&out)
	for i := 0; i < len(namesAndContents); i += 2 {
		w, _ := archive.Create(namesAndContents[i])
		_, _ = w.Write([]byte(namesAndContents[i+1]))
	}
	archive.Close()
	return out.String()
}
