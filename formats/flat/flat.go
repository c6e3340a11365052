// Package flat reads text whose columns have fixed widths.
package flat

import (
	"cmp"
	"slices"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/pins"
)

// Format is the settings that say how a file is laid out.
type Format struct {
	formats.SettingsOf[Column]

	Layouts      []Layout          `main:"true" doc:"The kinds of line, each with a schema of its own. A line has the layout with the longest Prefix that it starts with; or else Columns; or else it is rejected."`
	ParentFields map[string]string `doc:"Each column to add to the rows of the other layouts, with the layout and column that it repeats: batch.company is from the last line of the layout batch above the row, and next:trailer.total from the first trailer below it."`
	Unit         Unit              `doc:"What Start, Width and RecordLength count. Bytes are those of the file's encoding. By default Characters, but a file that looks padded by bytes is refused unless you say so."`
	RecordLength int               `min:"0" max:"16777216" doc:"How long each record is, for a file that has no line ends between them. Messages then count records as lines."`
	SkipRows     int               `min:"0" doc:"How many lines to pass over at the top, blank ones included."`
	Footer       formats.Footer    `default:"Auto" doc:"How many lines lie below the data, without blank ones and those that a layout passes over. Unless there are Layouts, Auto passes over a total whose numbers add up and logs it, and refuses any other odd ending. 0 takes every line as data."`
	Trim         bool              `default:"true" doc:"Take the spaces off both ends of each value."`
}

// Column is a column with its place in the line.
type Column struct {
	formats.Column

	Start           int  `min:"0" max:"16777216" main:"true" doc:"Where the column starts, from 1. Without it, right after the one before."`
	Width           int  `required:"true" min:"1" max:"16777216" doc:"How wide the column is."`
	ImpliedDecimals int  `min:"0" max:"38" doc:"How many of the last digits are decimals, in a number that is written without a point: 00120 with 2 is 1.20."`
	Overpunch       bool `doc:"The last character holds the last digit and the sign, as in COBOL: { and A to I are 0 to 9, and } and J to R the same for a negative number."`
}

// shared returns what the column has in common with those of other formats.
func (c Column) shared() formats.Column {
	if c.Type == 0 && c.ImpliedDecimals > 0 {
		c.Type = formats.ColumnType(pins.Decimal)
	} else if c.Type == 0 && c.Overpunch {
		c.Type = formats.ColumnType(pins.Integer)
	}
	return c.Column
}

// Layout is one kind of line.
type Layout struct {
	Prefix  string   `required:"true" doc:"What these lines start with."`
	Name    string   `main:"true" doc:"The name of their schema. Empty means the Prefix."`
	Columns []Column `main:"true" doc:"Their columns. With none, the lines are passed over."`
}

// Unit is what positions are counted in.
type Unit int

// The units.
const (
	Characters Unit = iota + 1
	Bytes
)

// Choices names the units, from number 1.
func (Unit) Choices() []string { return []string{"Characters", "Bytes"} }

// Shared returns the settings that all decoders have. Each layout brings its own Columns.
func (f Format) Shared() formats.Settings {
	return formats.Settings{
		SchemaName: f.SchemaName, AddFileName: f.AddFileName, AddRowNumber: f.AddRowNumber,
		NullValues: f.NullValues, InferTypes: f.InferTypes, AsciiColumnNames: f.AsciiColumnNames,
	}
}

// Check applies the rules between the settings.
func (f Format) Check(c formats.Checker) {
	if len(f.Columns)+len(f.Layouts) == 0 && c.Known("Columns", "Layouts") {
		c.Errorf("Columns", "fixed-width text does not show its columns; list them, each with Name, Start and Width")
	}
	f.checkColumns(c, "Columns", f.Columns)
	if _, err := f.parentFields(); err != nil && c.Known("Columns", "Layouts") {
		c.Errorf("ParentFields", "%v", err)
	}
	for i, l := range f.Layouts {
		f.checkColumns(c, "Layouts", l.Columns)
		if slices.ContainsFunc(f.Layouts[:i], func(other Layout) bool { return other.Prefix == l.Prefix }) {
			c.Errorf("Layouts", "two layouts have the Prefix %q; remove one", l.Prefix)
		}
	}
}

func (f Format) checkColumns(c formats.Checker, setting string, columns []Column) {
	var plain []formats.Column
	end := 0
	for _, column := range columns {
		plain = append(plain, column.shared())
		end = cmp.Or(column.Start, end+1) - 1 + column.Width
		switch t := pins.Type(column.shared().Type); {
		case column.ImpliedDecimals > 0 && t != pins.Decimal:
			c.Errorf(setting, "%q: ImpliedDecimals is for the type decimal; set Type to that", column.Name)
		case column.Overpunch && t != pins.Decimal && t != pins.Integer:
			c.Errorf(setting, "%q: Overpunch is for numbers; set Type to integer or decimal", column.Name)
		case column.converter() != nil && column.DecimalSeparator+column.ThousandsSeparator != "":
			c.Errorf(setting, "%q: a number with ImpliedDecimals or Overpunch has no separators; remove them", column.Name)
		case f.RecordLength > 0 && end > f.RecordLength:
			c.Errorf(setting, "%q ends at %d, beyond the RecordLength of %d; correct one of them", column.Name, end, f.RecordLength)
		}
	}
	formats.CheckColumns(c, setting, plain)
}
