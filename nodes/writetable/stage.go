package writetable

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/pins"
)

// maxColumns is the most columns that a table can have.
var maxColumns = map[database.Dialect]int{database.SQLite: 2000, database.PostgreSQL: 1600, database.MySQL: 1017}

// stage is a load whose rows are still arriving.
type stage struct {
	*load
	dialect  database.Dialect
	names    []string // of the load's columns
	profiles []profile
	replayed []*host.ReplayFile // the files of a replay whose rows it has

	schema    *pins.Schema // of the latest block
	positions []int        // where its columns are among the load's
	keys      []int        // where the keys are among its columns
	noted     *pins.Schema // the latest that is in the last of headers
	sourceRow int64        // the rows so far from the latest source
}

func (n *node) newStage(c *engine.Call) (*stage, error) {
	s := &stage{dialect: n.Database.Dialect, load: &load{
		ID: uuid.Must(uuid.NewV7()).String(), Run: c.RunID(), Ref: n.address().Ref(), Database: c.Redact(n.Database.Label()),
		Table: tableName(n.Database.Dialect, n.Table.Expand(c.Names())), Keys: columnNames(n.Database.Dialect, n.KeyColumns),
		Mode: n.Mode, Update: n.SchemaUpdate, snapshot: n.Mode == Replace,
	}}
	problem := nameProblem(s.Table)
	if strings.EqualFold(s.Table, loadsTable) {
		problem = "is that of the record of loads"
	}
	if problem == "" {
		return s, nil
	}
	err := fmt.Errorf("the table's name %q %s; set Table to another", s.Table, problem)
	if n.Table.UsesFile() || n.Table.Has("SCHEMA") {
		err = pins.BadFile(err)
	}
	return nil, err
}

func nameProblem(name string) string {
	switch {
	case name == "":
		return "is empty"
	case strings.Contains(name, "\x00") || !utf8.ValidString(name):
		return "is not plain UTF-8 text"
	}
	return ""
}

func (s *stage) checkNames(names []string) error {
	if len(names) == 0 {
		return fmt.Errorf("the rows for the table %s have no columns; drop such rows with a Filter node", quote(s.Table))
	}
	if limit := maxColumns[s.dialect]; len(names) > limit {
		return fmt.Errorf("the rows have too many columns: %d, where a table can have %d; check the decoder's settings, or drop some with a Map node", len(names), limit)
	}
	spellings := map[string]string{}
	for _, name := range names {
		problem := nameProblem(name)
		if twin, ok := spellings[strings.ToLower(name)]; ok {
			problem = fmt.Sprintf("differs from %q only in letter case", twin)
		}
		if problem != "" {
			return fmt.Errorf("the column name %q %s; rename it with a Map node", name, problem)
		}
		spellings[strings.ToLower(name)] = name
	}
	return nil
}

// useSchema checks a schema, and adds its new columns to the load.
func (s *stage) useSchema(schema *pins.Schema) (err error) {
	names := columnNames(s.dialect, schema.Names())
	if err := s.checkNames(names); err != nil {
		return err
	}
	if s.positions, err = matchColumns(s.names, names); err != nil {
		return err
	}
	for i, position := range s.positions {
		if position < 0 {
			s.positions[i] = len(s.names)
			s.names, s.profiles = append(s.names, names[i]), append(s.profiles, profile{declared: schema.Columns[i].Type})
		}
	}
	if s.keys, err = matchColumns(names, s.Keys); err != nil {
		return err
	}
	if i := slices.Index(s.keys, -1); i >= 0 {
		return fmt.Errorf("the rows have no column %q, which KeyColumns names; they have %s", s.Keys[i], quoteAll(names))
	}
	s.schema = schema
	return s.checkNames(s.names)
}

// noteHeader counts a block into its file's header. A file with several kinds of row has one header for all.
func (s *stage) noteHeader(block *pins.Records, source string) {
	if len(s.headers) == 0 || s.headers[len(s.headers)-1].source != source {
		s.headers, s.noted = append(s.headers, &header{source: source}), nil
	}
	h := s.headers[len(s.headers)-1]
	h.rows += int64(block.Len())
	if s.noted == block.Schema {
		return
	}
	s.noted, h.sparse = block.Schema, h.sparse || block.Schema.Sparse
	earlier := map[string]bool{}
	for _, name := range h.names {
		earlier[looseName(name)] = true
	}
	for _, name := range columnNames(s.dialect, block.Schema.Names()) {
		if !isAddedColumn(name) && !earlier[looseName(name)] {
			h.names = append(h.names, name)
		}
	}
}

// encode counts a block into the load, and appends its rows to out in the form of staged files.
func (s *stage) encode(out []byte, block *pins.Records, source, file string) ([]byte, error) {
	if block.Len() > 0 && block.Schema != s.schema {
		if err := s.useSchema(block.Schema); err != nil {
			return nil, pins.BadFile(err)
		}
	}
	s.noteHeader(block, source)
	p := s.part(source, file)
	data, start := block.Data(), len(out)
	for row := range block.Len() {
		cells := block.Row(row)
		for _, key := range s.keys {
			if len(cells[key].In(data)) == 0 {
				return nil, s.badRow(row, key, "is empty, and is a key; fill it in, or drop such rows with a Filter node")
			}
		}
		for i, cell := range cells {
			text, t := cell.In(data), cell.Type()
			s.profiles[s.positions[i]].note(t, text)
			switch {
			case t == pins.Null:
				out = append(out, null...)
			case cell.IsPlain():
				out = append(out, text...)
			case s.dialect == database.PostgreSQL && bytes.IndexByte(text, 0) >= 0:
				return nil, s.badRow(row, i, "holds a NUL character, which PostgreSQL cannot store; check ReadFile's Encoding, or remove it with a Map node")
			default:
				out = appendEscaped(out, text)
			}
			out = append(out, '\t')
		}
		out[len(out)-1] = '\n'
	}
	s.sourceRow += int64(block.Len())
	p.Rows, p.Bytes = p.Rows+int64(block.Len()), p.Bytes+int64(len(out)-start)
	return out, nil
}

// part returns the part that takes the next rows.
func (s *stage) part(source, file string) *part {
	last := len(s.Parts) - 1
	if last < 0 || s.Parts[last].Source != source || s.Parts[last].file != file {
		s.sourceRow = 0
	} else if slices.Equal(s.Parts[last].Columns, s.positions) {
		return &s.Parts[last]
	}
	s.Parts = append(s.Parts, part{Source: source, Columns: s.positions, file: file})
	return &s.Parts[last+1]
}

func (s *stage) badRow(row, column int, problem string) error {
	where := fmt.Sprintf("in row %d, ", s.sourceRow+int64(row)+1)
	if s.Parts[len(s.Parts)-1].Source == "" { // Vet sees one block, and does not know its row numbers
		where = "in one row, "
	}
	return pins.BadFile(fmt.Errorf("%sthe column %s %s", where, quote(s.schema.Columns[column].Name), problem))
}

// finish returns the load, with the kinds that its columns turned out to have.
func (s *stage) finish() *load {
	for i, name := range s.names {
		s.Columns = append(s.Columns, s.profiles[i].column(name))
	}
	return s.load
}
