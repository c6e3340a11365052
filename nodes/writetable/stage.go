package writetable

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/pins"
)

// maxPostgresName is the length at which PostgreSQL cuts a name off without a word.
const maxPostgresName = 63

// stage is a load whose rows are still arriving.
type stage struct {
	*load
	postgres bool
	names    []string // of the load's columns
	profiles []profile

	schema    *pins.Schema // of the latest block
	positions []int        // where its columns are among the load's
	keys      []int        // where the keys are among its columns
	sourceRow int64        // the rows so far from the latest source
}

func (n *node) newStage(c *engine.Call) (*stage, error) {
	s := &stage{postgres: n.Database.isPostgres(), load: &load{
		ID: uuid.Must(uuid.NewV7()).String(), Run: c.RunID(), Ref: n.Database.ref(), Database: c.Redact(n.Database.label()),
		Table: n.Table.Expand(c.Names()), Mode: n.Mode, Update: n.SchemaUpdate, Keys: n.KeyColumns,
	}}
	problem := s.nameProblem(s.Table)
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

func (s *stage) nameProblem(name string) string {
	switch {
	case name == "":
		return "is empty"
	case strings.Contains(name, "\x00") || !utf8.ValidString(name):
		return "is not plain UTF-8 text"
	case s.postgres && len(name) > maxPostgresName:
		return fmt.Sprintf("has %d bytes, and PostgreSQL allows %d", len(name), maxPostgresName)
	}
	return ""
}

// adopt checks a schema, and adds its new columns to the load.
func (s *stage) adopt(schema *pins.Schema) error {
	s.schema, s.positions, s.keys = schema, nil, nil
	var names []string
	for _, c := range schema.Columns {
		problem := s.nameProblem(c.Name)
		if twin := match(names, c.Name); twin >= 0 {
			problem = fmt.Sprintf("differs from %q only in letter case", names[twin])
		}
		if problem != "" {
			return fmt.Errorf("the column name %q %s; rename it with a Map node", c.Name, problem)
		}
		names = append(names, c.Name)
		position := match(s.names, c.Name)
		if position < 0 {
			position = len(s.names)
			s.names, s.profiles = append(s.names, c.Name), append(s.profiles, profile{declared: c.Type})
		}
		s.positions = append(s.positions, position)
	}
	for _, key := range s.Keys {
		i := match(names, key)
		if i < 0 {
			return fmt.Errorf("the rows have no column %q, which KeyColumns names; they have %s", key, quoteAll(names))
		}
		s.keys = append(s.keys, i)
	}
	if len(names) == 0 {
		return fmt.Errorf("the rows for the table %s have no columns; drop such rows with a Filter node", quote(s.Table))
	}
	return nil
}

// encode counts a block into the load, and appends its rows to out in the form of staged files.
func (s *stage) encode(out []byte, block *pins.Records, source string) ([]byte, error) {
	if block.Len() > 0 && block.Schema != s.schema {
		if err := s.adopt(block.Schema); err != nil {
			return nil, pins.BadFile(err)
		}
	}
	p := s.part(source)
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
			case s.postgres && bytes.IndexByte(text, 0) >= 0:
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
func (s *stage) part(source string) *part {
	last := len(s.Parts) - 1
	if last < 0 || s.Parts[last].Source != source {
		s.sourceRow = 0
	} else if slices.Equal(s.Parts[last].Columns, s.positions) {
		return &s.Parts[last]
	}
	s.Parts = append(s.Parts, part{Source: source, Columns: s.positions})
	return &s.Parts[last+1]
}

func (s *stage) badRow(row, column int, problem string) error {
	where := fmt.Sprintf("in row %d, ", s.sourceRow+int64(row)+1)
	if s.Parts[len(s.Parts)-1].Source == "" { // a block that is vetted by itself has no place
		where = "in one row, "
	}
	return pins.BadFile(fmt.Errorf("%sthe column %s %s", where, quote(s.schema.Columns[column].Name), problem))
}

// finish returns the load, with the kinds that its columns turned out to have.
func (s *stage) finish() *load {
	for i, name := range s.names {
		s.Columns = append(s.Columns, column{name, s.profiles[i].kind()})
	}
	return s.load
}
