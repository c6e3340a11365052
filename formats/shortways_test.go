package formats

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/transform"

	"github.com/flowrun/flowrun/pins"
)

// nearly returns one of the texts, now and then with a character changed, added or left out.
func nearly(random *rand.Rand, texts ...string) []byte {
	const others = "0123456789-+./ e"
	text := texts[random.IntN(len(texts))]
	for random.IntN(2) == 0 && text != "" {
		at, other := random.IntN(len(text)), string(others[random.IntN(len(others))])
		text = text[:at] + []string{other, other, other + text[at:at+1], ""}[random.IntN(4)] + text[at+1:]
	}
	return []byte(text)
}

func TestParseDateAgreesWithPackageTime(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 20_000 {
		text := nearly(random, "2024-02-29", "1900-02-28", "2000-02-29", "2026-12-31", "0000-04-30")
		want, err := time.Parse(time.DateOnly, string(text))
		if year, month, day, ok := ParseDate(text); ok != (err == nil) || ok && !time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Equal(want) {
			t.Fatalf("%q gives %d-%d-%d, %t; want %v, %v", text, year, month, day, ok, want, err)
		}
	}
}

func TestDigitDatesAgreeWithTheirLayouts(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, format := range []string{"dd.MM.yyyy", "MM/dd/yyyy", "yyyyMMdd", "ddMMyyyy", "yyyy-dd-MM", "yyyy.MMdd"} {
		layout, _ := goLayout(format)
		short, _ := timeConverter(Column{Type: ColumnType(pins.Date), Format: format}, 2026)
		long := &times{dateOnly: true, format: format, layout: layout}
		for range 2000 {
			text := nearly(random, strings.NewReplacer("yyyy", "2024", "MM", "02", "dd", "29").Replace(format))
			got, err := short(nil, text)
			if want, wantErr := long.append(nil, text); string(got) != string(want) || (err == nil) != (wantErr == nil) {
				t.Fatalf("%q as %s gives %q, %v; want %q, %v", text, format, got, err, want, wantErr)
			}
		}
	}
}

var ordinaryValues = []string{"0", "-12", "123456789012345678", "-0.50", "1.234", "2024-02-29"}

// fits puts the text between digits, which must not count.
func fits(f form, text []byte) bool {
	return f.fits([]byte("1"+string(text)+"12345678"), pins.Span(pins.Text, 1, 1+len(text)))
}

func TestCanonicalTextIsWhatAConverterLeavesAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for _, column := range []Column{{Type: ColumnType(pins.Integer)}, {Type: ColumnType(pins.Decimal)}, {Type: ColumnType(pins.Date)},
		{Type: ColumnType(pins.Decimal), DecimalSeparator: "."}, {Type: ColumnType(pins.Decimal), DecimalSeparator: ","}} {
		for range 3000 {
			c, _ := column.conversion(2026)
			text := nearly(random, ordinaryValues...)
			if got, err := c.text(nil, text); fits(c.form, text) && (err != nil || string(got) != string(text)) {
				t.Fatalf("%+v makes %q, %v of %q", column, got, err, text)
			}
		}
	}
}

func TestAnExpectedValueChangesNoInference(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for range 20_000 {
		var stats columnStats
		stats.add([]byte(ordinaryValues[random.IntN(len(ordinaryValues))]))
		before, text := stats, nearly(random, ordinaryValues...)
		if stats.add(text); fits(before.expected(true), text) && stats != before {
			t.Fatalf("%q changes %+v to %+v", text, before, stats)
		}
	}
}

func TestCodePagesDecodeAsTheLibraryDoes(t *testing.T) {
	every := make([]byte, 1024)
	for i := range every {
		every[i] = byte(i)
	}
	for _, charset := range charmap.All {
		got, _, err := transform.Bytes(newDecoder(charset), every)
		if want, _ := charset.NewDecoder().Bytes(every); err != nil || string(got) != string(want) {
			t.Errorf("%v gives %q, %v; want %q", charset, got, err, want)
		}
	}
}
