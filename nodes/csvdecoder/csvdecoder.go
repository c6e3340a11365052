// Package csvdecoder is the CsvDecoder node, with a parser of its own: encoding/csv has no mode
// without quotes, and its lenient mode swallows rows.
package csvdecoder

import (
	"context"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/decode"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Processor("CsvDecoder", "Reads delimited text as records. Lines may end in LF, CRLF or CR, and blank or "+
	"separator-only lines are skipped. A row may have up to 16 MiB and 65,536 fields.", (*node).run)

type node struct {
	Delimiter           string          `default:"Auto" max:"8" doc:"What separates the fields. Auto follows a sep= line, or else finds a comma, a semicolon, a tab or a bar. TAB, \\t and /t mean a tab."`
	HasHeader           bool            `default:"true" doc:"The first row names the columns. Otherwise they are column_1, column_2 and so on."`
	SkipRows            decode.SkipRows `default:"Auto" doc:"How many lines lie above the header, blank ones included. Auto passes over titles and logs them, and refuses a file in which a line could be either."`
	IgnoreMissingFields bool            `doc:"Fill short rows up with nulls instead of rejecting them."`
	IgnoreQuotes        bool            `doc:"Read quotes as plain characters."`

	decode.Decoder
}

// Check applies the rules between the settings.
func (n *node) Check(c *engine.Checker) {
	n.Decoder.Check(c)
	switch delimiter := n.delimiter(); {
	case strings.ContainsAny(delimiter, "\"\r\n"):
		c.Errorf("Delimiter", "a quote or a line end cannot separate fields; give a character such as ; or Auto")
	case len(delimiter) > 1 && strings.ContainsAny(strings.ToLower(delimiter), "abcdefghijklmnopqrstuvwxyz"):
		c.Errorf("Delimiter", "give the character itself, such as ; or |, or TAB or Auto")
	}
}

// delimiter is empty for Auto.
func (n *node) delimiter() string {
	switch strings.ToLower(n.Delimiter) {
	case "auto":
		return ""
	case "tab", `\t`, "/t":
		return "\t"
	}
	return n.Delimiter
}

func (n *node) run(c *engine.Call, file *pins.FileStream) error {
	d := dialect{delimiter: n.delimiter(), header: n.HasHeader, skip: int(n.SkipRows), shortRows: n.IgnoreMissingFields, quotes: !n.IgnoreQuotes}
	return n.Run(c, file, func(ctx context.Context) (decode.Reader, error) { return d.open(ctx, file) })
}
