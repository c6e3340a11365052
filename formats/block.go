package formats

import (
	"fmt"
	"sync"

	"github.com/flowrun/flowrun/pins"
)

// Header describes the rows of a block as the file names them. Blocks that share a header share the
// pointer; a reader that meets a new sheet or a new key makes a new one.
type Header struct {
	Schema  string   // the table's name, if the format has one; SchemaName overrides it
	Sheet   string   // the sheet that the rows are in, for messages
	Names   []string // one for each column, as written
	Unnamed bool     // the file has no header, and Names are blank
	Notes   []string // what the reader passed over or assumed, for the log

	Several    bool        // the file has other kinds of row too: SchemaName is a prefix, and Columns apply where they fit
	Columns    []Column    // if set, they stand in for the setting
	Types      []pins.Type // if set, what each column holds; otherwise text
	Converters []Converter // if set, those that are not nil read their columns in place of Columns' notation
	Table      *Table      // if set, the rules for titles and footers apply

	keys    []string // set by [Keyed]: what the file calls each column
	lists   []bool   // likewise: the column's values are all JSON arrays
	learned any      // likewise: see [Keyed.Learned]
	reread  bool     // likewise: see [Keyed.Reread]
}

// Block is a stretch of a file, cut into cells.
type Block struct {
	Header      *Header     // never nil, even in a file with no rows
	Data        []byte      // what Cells and Rows point into
	Cells       []pins.Cell // for each row, one for each of the header's names
	Rows        []Row
	Rejected    []Rejection // in the order of the file
	Last        bool
	Partial     bool   // with Last: the file goes on, but is read no further
	TextColumns []int  // the columns that the file marks as text, for which no type is inferred
	Parts       *Parts // the first block may have it

	// Set by a tableReader.
	notes          []string
	footer         [][]string
	refusal        error // fails the file, unless a rejected row above does first
	mayEndInFooter bool

	table   *table // that the cells now fit; nil in a block that is only scanned
	isFirst bool   // of that table

	spare   []pins.Cell
	records pins.Records
}

// Row says where a row came from.
type Row struct {
	Line   int
	Number int       // among the rows of data, from 1
	Text   pins.Cell // the row as written
}

// Rejection is a row that did not fit.
type Rejection struct {
	Row
	Column int // from 1
	Reason string
	Cells  []pins.Cell // as far as the format could cut the row
}

// Reject sets a row aside. Column counts from 1.
func (b *Block) Reject(row Row, column int, format string, args ...any) {
	b.Rejected = append(b.Rejected, Rejection{Row: row, Column: column, Reason: fmt.Sprintf(format, args...)})
}

// Fault returns the error for content that cannot be read.
func Fault(file string, line int, format string, args ...any) error {
	return badFile("%s, line %d: %w", file, line, fmt.Errorf(format, args...))
}

func badFile(format string, args ...any) error { return pins.BadFile(fmt.Errorf(format, args...)) }

// blocks lets a run of many small files allocate no buffers.
var blocks = sync.Pool{New: func() any { return new(Block) }}

func newBlock() *Block {
	b := blocks.Get().(*Block)
	*b = Block{Data: b.Data[:0], Cells: b.Cells[:0], Rows: b.Rows[:0], Rejected: b.Rejected[:0], spare: b.spare[:0]}
	return b
}

// addText copies text into the block and returns its cell.
func (b *Block) addText(text string) pins.Cell {
	b.Data = append(b.Data, text...)
	return pins.Span(pins.Text, len(b.Data)-len(text), len(b.Data))
}
