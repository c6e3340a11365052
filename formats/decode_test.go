package formats

import (
	"context"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/flowrun/flowrun/pins"
)

func TestTypedValues(t *testing.T) {
	of := func(t pins.Type) Column { return Column{Type: ColumnType(t)} }
	format := func(t pins.Type, format string) Column { return Column{Type: ColumnType(t), Format: format} }
	// Values go through one converter in order, and a want that starts with ! is part of an error.
	for _, c := range []struct {
		column       Column
		values, want string
	}{
		{of(pins.Integer), "007|+5|12-|(3)|1 234|1,234,567|4.0|98765432109876543210", "7|5|-12|-3|1234|1234567|4|98765432109876543210"},
		{of(pins.Integer), "1.234|1.5|x|-|1 2|1e3", "!DecimalSeparator|!whole|!not a number|!not a number|!not a number|!whole"},
		{of(pins.Decimal), "1,234|1.234,50|1,234|1.5|,5", "!could have|1234.50|1.234|!not a number|0.5"},
		{of(pins.Decimal), "0.125|1.234|12,34,567.10|1.5E-7|1,5|1e", "0.125|1.234|1234567.10|1.5E-7|!not a number|!not a number"},
		{Column{Type: ColumnType(pins.Decimal), ThousandsSeparator: "."}, "1.234|1,234|1 234", "1234|1.234|!not a number"},
		{of(pins.Decimal), "-$900.00|$1,250.40|($3.10)|$-.5|$ (2)|7|€1|$", "-900.00|1250.40|-3.10|-0.5|-2|7|!two currencies|!not a number"},
		{of(pins.Decimal), "1.234,50 €|9,00- €|EUR 5", "1234.50|-9.00|!two currencies"},
		{of(pins.Integer), "CHF 1'200|12 PCS|5 CR|5¢|CHF 5 CHF", "1200|!not a number|!not a number|!not a number|!not a number"},
		{of(pins.Decimal), "Fr. 12.50|Fr.3", "12.50|3"},
		{format(pins.Date, "dd-MMM-yy"), "14-MAR-58|31-dec-46|01-Jan-47|29-Feb-00", "1958-03-14|2046-12-31|1947-01-01|2000-02-29"},
		{Column{Type: ColumnType(pins.Date), Format: "yyMMdd", MaxYearsAhead: new(0)}, "260101|270101", "2026-01-01|1927-01-01"},
		{Column{Type: ColumnType(pins.Date), Format: "yyMMdd", MaxYearsAhead: new(99)}, "700101|000229", "2070-01-01|!no date in 2100"},
		{of(pins.Boolean), "YES|0|maybe", "true|false|!not a boolean"},
		{of(pins.Date), "2026-03-04|4.3.2026|4 Mar 2026|2026/3/4 00:00|2026-02-30|2026-03-04 10:00", "2026-03-04|2026-03-04|2026-03-04|2026-03-04|!not a date|!time of day"},
		{of(pins.Date), "1/1/2026|01/02/2026|2/13/2026|01/02/2026|13/2/2026", "2026-01-01|!Format|2026-02-13|2026-01-02|!not a date"},
		{of(pins.DateTime), "2026-03-04 05:06|2026-03-04T05:06:07.5+02:00|3/14/2026 1:02 PM", "2026-03-04T05:06:00|2026-03-04T05:06:07.5+02:00|2026-03-14T13:02:00"},
		{of(pins.DateTime), "2026-03-04 05:06:07 UTC", "2026-03-04T05:06:07Z"},
		{format(pins.DateTime, "yyyy_MM_dd_HHmmssfff"), "2026_03_04_050607089|1", "2026-03-04T05:06:07.089|!not a date"},
		{format(pins.Date, "dd/MM/yy"), "01/02/26|1/2/26|2026-02-01", "2026-02-01|2026-02-01|!dd/MM/yy"},
		{format(pins.DateTime, "yyyyMMdd'T'HHmmss"), "20260304T050607", "2026-03-04T05:06:07"},
	} {
		convert, err := c.column.converter(2026)
		if err != nil {
			t.Fatal(err)
		}
		for i, value := range strings.Split(c.values, "|") {
			got, err := convert(nil, []byte(value))
			want, fails := strings.CutPrefix(strings.Split(c.want, "|")[i], "!")
			if fails != (err != nil) || fails && !strings.Contains(err.Error(), want) || !fails && string(got) != want {
				t.Errorf("%+v: %s gives %s, %v; want %s", c.column, value, got, err, want)
			}
		}
	}
}

func TestContradictorySettings(t *testing.T) {
	for want, column := range map[string]Column{
		"mm means minutes": {Type: ColumnType(pins.Date), Format: "dd/mm/yyyy"},
		"two digits":       {Type: ColumnType(pins.Date), Format: "yyyyMMdd", MaxYearsAhead: new(5)},
		"unknown part":     {Type: ColumnType(pins.Date), Format: "2006-01-02"},
		"Format is for":    {Type: ColumnType(pins.Text), Format: "yyyy"},
		"neither a digit":  {Type: ColumnType(pins.Decimal), DecimalSeparator: ",", ThousandsSeparator: ","},
	} {
		if got := columnProblems([]Column{column}); len(got) != 1 || !strings.Contains(got[0].Error(), want) {
			t.Errorf("got %v, want %s", got, want)
		}
	}
}

func TestInferenceLosesNothing(t *testing.T) {
	for values, want := range map[string]pins.Type{
		"1||-20": pins.Integer, "1|2.50": pins.Decimal, "1.234|0.500": pins.Decimal, "TRUE|false": pins.Boolean,
		"2026-03-04": pins.Date, "2026-03-04 05:06:07": pins.DateTime, "12|00417": pins.Text, "+49": pins.Text,
		"1E5": pins.Text, "1,5": pins.Text, "1.234|2.500": pins.Text, "01/02/2026": pins.Text, "1|true": pins.Text,
		"2026-13-01": pins.Text, "12345678901234567890": pins.Text,
	} {
		var e columnStats
		for value := range strings.SplitSeq(values, "|") {
			e.add([]byte(value))
		}
		if got := max(pins.Type(e.column().Type), pins.Text); got != want {
			t.Errorf("%s: got %s, want %s", values, got, want)
		}
	}
}

func TestAsciiNames(t *testing.T) {
	got := columnNames([]string{" Größe (cm) ", "Grosse cm", "名前"}, true)
	if want := []string{"Grosse_cm", "Grosse_cm_2", "column_3"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestText(t *testing.T) {
	for _, c := range []struct{ encoding, raw, want, problem string }{
		{"", "é𝄞\ufffd", "é𝄞\ufffd", ""},
		{"windows-1252", "\xe9\x80", "é€", ""},
		{"windows-1252", "\ufeffé", "é", ""},
		{"", "\xff\xfe\xe9\x00\xfd\xff", "é\ufffd", ""},
		{"", "\xfe\xff\x00\xe9", "é", ""},
		{"", "a\rb\r\xe9", "a\rb\r", "line 3"},
		{"", "a\n\xc3", "a\n", "line 2"},
		{"windows-1252", "a\r\n\x81", "a\r\n", "line 2"},
		{"UTF-16LE", "a\x00b", "a", "line 1"},
	} {
		text, err := OpenText(t.Context(), &pins.FileStream{Encoding: c.encoding, Open: func(context.Context) (io.ReadCloser, error) {
			return io.NopCloser(iotest.OneByteReader(strings.NewReader(c.raw))), nil
		}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := io.ReadAll(text)
		if string(got) != c.want || (err != nil) != (c.problem != "") || err != nil && (!pins.IsBadFile(err) || !strings.Contains(err.Error(), c.problem)) {
			t.Errorf("%q as %s: got %q, %v", c.raw, c.encoding, got, err)
		}
	}
}
