// Package csv reads and writes delimited text, with a parser of its own: encoding/csv has no mode without
// quotes, and its lenient mode swallows rows.
package csv

import (
	"strings"

	"github.com/flowrun/flowrun/formats"
)

// Format is the settings that say how a file is written.
type Format struct {
	Delimiter           string           `default:"Auto" max:"8" main:"true" doc:"What separates the fields. Auto follows a sep= line, or else finds a comma, a semicolon, a tab or a bar. TAB, \\t and /t mean a tab."`
	HasHeader           bool             `default:"true" main:"true" doc:"The first row names the columns. Otherwise they are column_1, column_2 and so on."`
	SkipRows            formats.SkipRows `default:"Auto" doc:"How many lines lie above the header, blank ones included. Auto passes over titles and logs them, and refuses a file in which a line could be either."`
	Footer              formats.Footer   `default:"Auto" doc:"How many rows lie below the data, blank ones not counted. Auto passes over a total whose numbers add up and logs it, and refuses any other odd ending. 0 takes every row as data."`
	IgnoreMissingFields bool             `doc:"Fill short rows up with nulls instead of rejecting them."`
	Quoting             Quoting          `doc:"How a quote inside a quoted field is written: Doubled, after a Backslash, or Loose, as it is. By default Doubled, but a field whose lines look like whole rows is refused unless you say so."`
	IgnoreQuotes        bool             `doc:"Read quotes as plain characters."`
}

// Auto returns the default settings.
func Auto() Format {
	return Format{Delimiter: "Auto", HasHeader: true, SkipRows: formats.SkipAuto, Footer: formats.FooterAuto}
}

// Check applies the rules between the settings.
func (f Format) Check(c formats.Checker) {
	switch delimiter := f.delimiter(); {
	case strings.ContainsAny(delimiter, "\"\r\n"):
		c.Errorf("Delimiter", "a quote or a line end cannot separate fields; give a character such as ; or Auto")
	case len(delimiter) > 1 && strings.ContainsAny(strings.ToLower(delimiter), "abcdefghijklmnopqrstuvwxyz"):
		c.Errorf("Delimiter", "give the character itself, such as ; or |, or TAB or Auto")
	}
	if f.IgnoreQuotes && f.Quoting > Doubled {
		c.Errorf("Quoting", "with IgnoreQuotes no field is quoted; remove one of the two")
	}
}

// delimiter is empty for Auto.
func (f Format) delimiter() string {
	switch strings.ToLower(f.Delimiter) {
	case "auto":
		return ""
	case "tab", `\t`, "/t":
		return "\t"
	}
	return f.Delimiter
}
