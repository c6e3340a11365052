// Package encode turns records into files of any format, for the nodes that write or pass on such files.
// A node embeds [Settings], and keeps the [Files] of each batch.
package encode

import (
	"maps"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/csv"
	"github.com/flowrun/flowrun/formats/flat"
	"github.com/flowrun/flowrun/formats/xml"
)

// Settings say how records are written.
type Settings struct {
	Format Format `main:"true" doc:"How to write the records. By default, as the name's ending says: .csv, .json, .jsonl or .ndjson, .xlsx, .parquet or .xml."`

	LineEnd          LineEnd            `default:"LF" when:"Format=Csv,Json,JsonLines,FixedWidth,Xml" doc:"What ends a line, in all formats that are text."`
	Encoding         string             `when:"Format=Csv,FixedWidth,Xml" doc:"For CSV, fixed width and XML: an IANA name such as windows-1252; by default UTF-8. A character that does not fit fails its file."`
	ByteOrderMark    bool               `when:"Format=Csv,FixedWidth,Xml" doc:"For CSV, fixed width and XML: start with a byte order mark, by which Excel knows UTF-8."`
	DecimalSeparator string             `default:"." when:"Format=Csv,FixedWidth,Xml" doc:"For CSV, fixed width and XML: a point or a comma, for values of the type decimal. Text is never changed."`
	DateFormat       formats.TimeFormat `when:"Format=Csv,FixedWidth,Xml" doc:"For CSV, fixed width and XML: how to write values of the type date, such as dd.MM.yyyy. A time keeps its time of day behind that."`
	DateTimeFormat   formats.TimeFormat `when:"Format=Csv,FixedWidth,Xml" doc:"Like DateFormat, for values of the type datetime, such as dd.MM.yyyy HH:mm. A time stays in its own zone."`
	HeaderLines      []Line             `when:"Format=Csv,FixedWidth" doc:"For CSV and fixed width: lines at the top of each file, above the columns' names."`
	TrailerLines     []Line             `when:"Format=Csv,FixedWidth" doc:"For CSV and fixed width: lines at the end of each file."`

	Delimiter      string    `default:"," main:"true" when:"Format=Csv" doc:"For CSV: the character between the fields. TAB and \\t mean a tab."`
	Quoting        csv.Quote `default:"WhenNeeded" when:"Format=Csv" doc:"For CSV: which fields get quotes. With Never, a value that has the Delimiter or a line break fails its file."`
	HasHeader      bool      `default:"true" main:"true" when:"Format=Csv" doc:"For CSV: write the columns' names above the rows."`
	EscapeFormulas bool      `default:"true" when:"Format=Csv" doc:"For CSV: put an apostrophe before text that a spreadsheet would run as a formula. A phone number or a signed amount is left alone. Turn it off only for files that nobody opens in a spreadsheet."`

	Columns []flat.OutputColumn `main:"true" when:"Format=FixedWidth" doc:"For fixed width: the columns to write, from left to right."`
	Unit    flat.Unit           `default:"Characters" when:"Format=FixedWidth" doc:"For fixed width: what Start and Width count. Bytes are those of the Encoding."`

	RootElement string `default:"rows" main:"true" when:"Format=Xml" doc:"For XML: the name of the element around all rows."`
	RowElement  string `default:"row" main:"true" when:"Format=Xml" doc:"For XML: the name of each row's element."`
	Namespace   string `when:"Format=Xml" doc:"For XML: the namespace of all elements."`

	DecimalScale int `default:"18" min:"0" max:"38" when:"Format=Parquet" doc:"For Parquet: how many of a decimal column's 38 digits follow the point. A number that does not fit fails its file, but from 18 up a quotient is rounded."`
}

// LineEnd is what ends a line.
type LineEnd int

// The line ends.
const (
	LF LineEnd = iota + 1
	CRLF
)

// Choices names the line ends, from number 1.
func (LineEnd) Choices() []string { return []string{"LF", "CRLF"} }

func (s *Settings) style() (formats.Style, error) {
	charset, err := formats.NewOutputCharset(s.Encoding)
	return formats.Style{CRLF: s.LineEnd == CRLF, DecimalComma: s.DecimalSeparator == ",", Dates: s.DateFormat, Times: s.DateTimeFormat, Charset: charset}, err
}

// ignoredBy returns a setting that is changed from its default and that a format cannot follow, or "".
func (s *Settings) ignoredBy(f Format) string {
	isStyled := f == CSV || f == FixedWidth || f == XML
	hasLines := f == CSV || f == FixedWidth
	ignored := map[string]bool{
		"LineEnd":          s.LineEnd == CRLF && (f == Xlsx || f == Parquet),
		"Encoding":         s.Encoding != "" && !strings.EqualFold(s.Encoding, "UTF-8") && !isStyled,
		"ByteOrderMark":    s.ByteOrderMark && !isStyled,
		"DecimalSeparator": s.DecimalSeparator == "," && !isStyled,
		"DateFormat":       !s.DateFormat.IsZero() && !isStyled,
		"DateTimeFormat":   !s.DateTimeFormat.IsZero() && !isStyled,
		"HeaderLines":      len(s.HeaderLines) > 0 && !hasLines,
		"TrailerLines":     len(s.TrailerLines) > 0 && !hasLines,
		"Delimiter":        s.Delimiter != "," && f != CSV,
		"Quoting":          s.Quoting > csv.QuoteWhenNeeded && f != CSV,
		"HasHeader":        !s.HasHeader && !hasLines,
		"Columns":          len(s.Columns) > 0 && f != FixedWidth,
	}
	for _, setting := range slices.Sorted(maps.Keys(ignored)) {
		if ignored[setting] {
			return setting
		}
	}
	return ""
}

const doesNotApply = "the format %s has no use for %s; remove that, or change Format"

// CheckFor applies the rules between the settings, for the files that a setting names.
func (s *Settings) CheckFor(c *engine.Checker, setting string, name expr.Template) {
	text := name.String()
	endsInToken := strings.HasSuffix(text, "%") && !strings.HasSuffix(text, "%BASENAME%") || strings.Contains(path.Ext(text), "%")
	if byEnding, err := new(Settings).format(text); err == nil {
		c.Imply("Format", byEnding)
	}
	format, err := s.format(text)
	switch {
	case !c.Known("Format"):
	case err == nil:
		s.checkFormat(c, format)
	case text != "" && !endsInToken && !strings.HasSuffix(text, "/"):
		c.Errorf(setting, "%v", err)
	}
	if s.DecimalSeparator != "." && s.DecimalSeparator != "," {
		c.Errorf("DecimalSeparator", "give a point or a comma")
	}
	for setting, name := range map[string]string{"RootElement": s.RootElement, "RowElement": s.RowElement} {
		if !xml.IsName(name) {
			c.Errorf(setting, "XML does not allow this name; start with a letter, and use only letters, digits, _, - and .")
		}
	}
	style, err := s.style()
	if err != nil {
		c.Errorf("Encoding", "%v", err)
	}
	s.checkCharacters(c, style)
}

func (s *Settings) checkFormat(c *engine.Checker, format Format) {
	if setting := s.ignoredBy(format); setting != "" {
		c.Errorf(setting, doesNotApply, format, setting)
	}
	if format == FixedWidth && len(s.Columns) == 0 {
		c.Errorf("Columns", "fixed-width text needs its columns; list them, each with Name and Width")
	}
	if err := flat.CheckLayout(s.Columns); err != nil {
		c.Errorf("Columns", "%v", err)
	}
	checkLines(c, "HeaderLines", s.HeaderLines, format)
	checkLines(c, "TrailerLines", s.TrailerLines, format)
}

func (s *Settings) checkCharacters(c *engine.Checker, style formats.Style) {
	delimiter := s.csvOptions(style).Separator()
	r, size := utf8.DecodeRuneInString(delimiter)
	if size != len(delimiter) || strings.ContainsRune("\"\r\n", r) || unicode.IsLetter(r) || unicode.IsDigit(r) {
		c.Errorf("Delimiter", "give one character that is no letter, digit, quote or line end, such as ; or |, or TAB")
	} else if _, err := style.Charset.Fit([]byte(delimiter)); err != nil {
		c.Errorf("Delimiter", "%s lacks this character; choose another, or another Encoding", s.Encoding)
	}
	if s.ByteOrderMark && style.Charset.Size([]byte(byteOrderMark)) == 0 {
		c.Errorf("ByteOrderMark", "%s has no byte order mark; remove this setting", s.Encoding)
	}
	if s.Unit == flat.Bytes && style.Charset.Size([]byte(" ")) != 1 {
		c.Errorf("Unit", "a space takes several bytes in %s, so it cannot fill every gap; count Characters", s.Encoding)
	}
}
