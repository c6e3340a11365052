package excel

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
	"github.com/flowrun/flowrun/spill"
)

func TestFormatKinds(t *testing.T) {
	for kind, codes := range map[numberKind][]string{
		plainNumber: {"General", "@", `0.0 "days"`, "[Red]#,##0.00", "0.00 DM", "0.00E+00", `[$USD-409] 0`, `\d0`, `"yes";;"no"`},
		date:        {"dd/mm/yyyy", "[$-409]mmm-yy;@", "YYYY", "mmmm", `yyyy"年"m"月"`},
		dateTime:    {"m/d/yy h:mm AM/PM", "yyyy-mm-dd hh:mm:ss.000"},
		timeOfDay:   {"h:mm", "mm:ss.0"},
		duration:    {"[h]:mm:ss", "[mm]"},
	} {
		for _, code := range codes {
			if got := formatKind(code); got != kind {
				t.Errorf("%s is of kind %d, want %d", code, got, kind)
			}
		}
	}
}

func TestPadding(t *testing.T) {
	for code, want := range map[string]string{
		"00000": "01067", `000\-00\-0000`: "000-00-1067", `"No. "00`: "No. 1067", "[$-407]00000_);(00000)": "01067",
		"0": "", "00000.00": "", "#,##0": "", "00%": "", "General": "", "[<9]00;000": "",
	} {
		var r row
		r.addNumber(0, 1067, plainNumber, false)
		if r.pad(0, paddingMask(code)); r.shown[0] != want {
			t.Errorf("%s shows %q, want %q", code, r.shown[0], want)
		}
	}
}

func TestStringsBeyondMemory(t *testing.T) {
	table := sharedStrings{overflow: spill.NewBuffer(t.Context(), func() (*os.File, error) { return os.CreateTemp(t.TempDir(), "") })}
	defer table.overflow.Discard()
	const count = 100_003
	text := func(i int) string { return fmt.Sprint(i, strings.Repeat("x", i%900)) }
	for i := range count {
		if err := table.add([]byte(text(i))); err != nil {
			t.Fatal(err)
		}
	}
	if err := table.endPage(); err != nil || table.overflow.Size() == 0 {
		t.Fatalf("the overflow has %d bytes, and the error is %v", table.overflow.Size(), err)
	}
	reader := lookup{sharedStrings: &table}
	for n := range count {
		i := n * 7919 % count
		if got, err := reader.get(i); err != nil || string(got) != text(i) {
			t.Fatalf("string %d is %.20q, %v", i, got, err)
		}
	}
}

func record(id uint16, body string) []byte {
	return append(binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(nil, id), uint16(len(body))), body...)
}

func TestAStringChangesWidthInAContinuation(t *testing.T) {
	stream := append(record(recSST, "\x03\x00\x08\x01\x00a\xe9"), record(recContinue, "\x01\x41\x01runs\x01\x00\x00z")...)
	r := records{from: bufio.NewReader(bytes.NewReader(stream))}
	r.next()
	first := string(r.string(2))
	if second := string(r.string(2)); first != "aéŁ" || second != "z" || r.err != nil {
		t.Errorf("got %q, %q, %v", first, second, r.err)
	}
}

// drain reads to the end. Only the file may be blamed, and each cell must have its type's form.
func drain(t *testing.T, r formats.Reader, err error) {
	for b := new(formats.Block); err == nil && !b.Last; {
		b = new(formats.Block)
		if err = r.Next(b); err == nil && len(b.Cells) != len(b.Rows)*len(b.Header.Names) {
			t.Fatalf("%d cells in %d rows", len(b.Cells), len(b.Rows))
		}
		for _, cell := range b.Cells {
			text, isNumber := cell.In(b.Data), cell.Type() == pins.Integer || cell.Type() == pins.Decimal
			if !utf8.Valid(text) || isNumber && !json.Valid(text) {
				t.Fatalf("a cell of type %v holds %q", cell.Type(), text)
			}
		}
	}
	if err != nil && !pins.IsBadFile(err) {
		t.Fatal(err)
	}
}

func FuzzWorkbook(f *testing.F) {
	for _, name := range []string{"orders.xls", "orders.xlsx"} {
		seed, err := os.ReadFile("../../nodes/exceldecoder/testdata/" + name)
		if err != nil || !Is(seed[:100]) {
			f.Fatalf("%s is no workbook: %v", name, err)
		}
		f.Add(seed)
	}
	f.Fuzz(readAll)
}

func TestDamageToAnXlsBlamesTheFile(t *testing.T) {
	whole, err := os.ReadFile("../../nodes/exceldecoder/testdata/orders.xls")
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 2))
	for at := 0; at < len(whole); at += 5 {
		damaged := bytes.Clone(whole)
		damaged[at] = byte(random.Uint32())
		readAll(t, damaged)
	}
}

func readAll(t *testing.T, content []byte) {
	r, err := Auto().Open(t.Context(), &pins.FileStream{Size: int64(len(content)), Open: func(context.Context) (io.ReadCloser, error) {
		return inMemory{bytes.NewReader(content)}, nil
	}})
	if drain(t, r, err); err == nil {
		r.Close()
	}
}

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// fuzzSheet gives a sheet's parser its bytes directly, past the container and its checksums.
func fuzzSheet(f *testing.F, parser func(*workbook, io.Reader) rowReader) {
	f.Fuzz(func(t *testing.T, content []byte, from1904 bool) {
		book := &workbook{content: new(source), styles: []style{{}, {kind: date}, {kind: dateTime}, {kind: timeOfDay}, {kind: duration}, styleOf("000-00")}, from1904: from1904}
		book.sheets = []sheet{{open: func() (rowReader, error) { return parser(book, bytes.NewReader(content)), nil }}}
		if book.strings.add([]byte("shared")) != nil || book.strings.endPage() != nil {
			t.Fatal("no string table")
		}
		r, err := Auto().reader(t.Context(), book)
		drain(t, r, err)
	})
}

func FuzzXlsxSheet(f *testing.F) {
	f.Add([]byte(`<worksheet><sheetData><row r="2"><c r="B2" t="s"><v>0</v></c><c t="inlineStr"><is><r><t>&amp;_x000A_<![CDATA[x]]></t></r></is></c></row>`+
		`<row><c s="2"><f/><v>46085.5</v></c><c><v>-1.25E-3</v></c><c t="d"><v>2026-03-04</v></c><c t="b"><v>1</v></c></row></sheetData></worksheet>`), false)
	fuzzSheet(f, func(book *workbook, content io.Reader) rowReader {
		return &xlsxSheet{tags: &tags{from: content}, book: book, strings: lookup{sharedStrings: &book.strings}}
	})
}

func FuzzXlsSheet(f *testing.F) {
	const a1, a2 = "\x00\x00\x00\x00\x00\x00", "\x01\x00\x00\x00\x01\x00"
	f.Add(bytes.Join([][]byte{
		record(recBOF, ""), record(recLabelSST, a1+"\x00\x00\x00\x00"), record(recMulRK, a2+"\x06\x01\x00\x00\x00\x00\x07\x01\x00\x00\x01\x00"),
		record(recFormula, a2+"\x00\x00\x00\x00\x00\x00\xff\xff"), record(recString, "\x02\x00\x00a"), record(recContinue, "\x01b\x00"), record(recEOF, ""),
	}, nil), true)
	fuzzSheet(f, func(book *workbook, content io.Reader) rowReader {
		return &xlsSheet{records: &records{from: bufio.NewReader(content)}, book: book, strings: lookup{sharedStrings: &book.strings}}
	})
}
