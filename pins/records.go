package pins

// Type is the type of a column or of a cell. It fixes the form of a cell's text.
type Type uint8

// The types. Numbers are held as text, so that they keep every digit.
const (
	Null     Type = iota // no value and no text; as a column's type, not known
	Text                 // UTF-8
	Integer              // -?(0|[1-9][0-9]*)
	Decimal              // a JSON number
	Boolean              // true or false
	Date                 // 2006-01-02
	DateTime             // RFC 3339, with an offset only if the source gave one
	JSON                 // a nested value, as JSON on one line
)

func (t Type) String() string {
	return [...]string{"null", "text", "integer", "decimal", "boolean", "date", "datetime", "json"}[t]
}

// Column is one column of a schema.
type Column struct {
	Name string
	Type Type // what its cells hold, unless they are null or the format types each value by itself
}

// Schema names a kind of row and its columns, in order. It never changes once a block has carried
// it, so a consumer may keep the pointer and compare it with the next block's.
type Schema struct {
	Name    string
	Columns []Column
	// Sparse is set where no header declares the columns, as in JSON and XML. They are then the keys
	// that the file happens to have, and another file of the same kind may have others.
	Sparse bool

	PassedOver *PassedOver // nil unless the rows come from a table in CSV, a workbook or fixed-width text
}

// PassedOver is the rows around a table that its decoder did not take as data. Each is a list of
// cells, without outer spaces and without the blank cells at its end. A node that makes a new schema
// for the same rows copies the pointer.
type PassedOver struct {
	Titles [][]string // complete from the table's first block on
	Footer [][]string // set once the decoder has reached the table's end
}

// Index returns the position of the column with exactly this name, or -1.
func (s *Schema) Index(name string) int {
	for i, column := range s.Columns {
		if column.Name == name {
			return i
		}
	}
	return -1
}

// Names returns the names of the columns.
func (s *Schema) Names() []string {
	names := make([]string, len(s.Columns))
	for i, column := range s.Columns {
		names[i] = column.Name
	}
	return names
}

// MaxBlockBytes is the most text that one block can hold.
const MaxBlockBytes = 1<<spanBits - 1

// Cell is one value: its type, and where its text lies in its block. The zero Cell is null.
type Cell uint64

const (
	spanBits  = 30
	typeShift = 2 * spanBits
	plainBit  = Cell(1) << 63
)

// Span returns the cell whose text is data[start:end] of its block.
func Span(t Type, start, end int) Cell {
	return Cell(t)<<typeShift | Cell(end)<<spanBits | Cell(start)
}

// Type returns the type of the cell's value.
func (c Cell) Type() Type { return Type(c >> typeShift & 7) }

// Bounds returns where the cell's text lies in its block's data.
func (c Cell) Bounds() (start, end int) {
	return int(c & MaxBlockBytes), int(c >> spanBits & MaxBlockBytes)
}

// In returns the cell's text, given its block's data.
func (c Cell) In(data []byte) []byte {
	start, end := c.Bounds()
	return data[start:end:end]
}

// AsPlain returns the cell with the promise that its text has no double quote, no backslash and no
// byte below a space, which saves writers the search for them.
func (c Cell) AsPlain() Cell { return c | plainBit }

// IsPlain reports whether the promise of [Cell.AsPlain] was made.
func (c Cell) IsPlain() bool { return c&plainBit != 0 }

// Records is a read-only block of rows under one named schema. Its memory is reused once the call
// that delivers it returns. A stream with no rows is one empty block.
type Records struct {
	Schema *Schema

	data  []byte
	cells []Cell // row after row
	rows  int
}

// View returns a block over memory that the caller owns: cells holds whole rows, and points into
// data. It is for parsers that avoid copying; others use a [Builder].
func View(schema *Schema, data []byte, cells []Cell) Records {
	return Records{Schema: schema, data: data, cells: cells, rows: len(cells) / max(len(schema.Columns), 1)}
}

// TypeName implements Value.
func (*Records) TypeName() string { return "Records" }

// Len returns the number of rows.
func (r *Records) Len() int { return r.rows }

// MayLackColumns reports whether a missing column proves nothing: only rows would show it, and the block has none.
func (r *Records) MayLackColumns() bool { return r.rows == 0 && r.Schema.Sparse }

// Row returns the cells of a row, one for each column.
func (r *Records) Row(row int) []Cell {
	width := len(r.Schema.Columns)
	return r.cells[row*width : (row+1)*width]
}

// Data returns the bytes that the block's cells point into.
func (r *Records) Data() []byte { return r.data }

// Value returns the type and the text of one cell.
func (r *Records) Value(row, column int) (Type, []byte) {
	cell := r.Row(row)[column]
	return cell.Type(), cell.In(r.data)
}

// From returns the rows from this one on, without copying them.
func (r *Records) From(row int) *Records {
	rest := *r
	rest.cells, rest.rows = r.cells[row*len(r.Schema.Columns):], r.rows-row
	return &rest
}
