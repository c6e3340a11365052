package engine

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// RowExpression is a setting that the node itself evaluates, for each row. It can use Row, and needs
// no leading "=". Its errors name the file and the row. Ask for a block's rows in their order, since
// they are evaluated ahead, on several cores.
type RowExpression struct {
	// Name is its key, if it is one of [RowExpressions].
	Name string

	program   *expr.RowProgram
	node      *node
	setting   string
	schema    *pins.Schema
	positions []int
}

// RowExpressions is a setting that is an object of row expressions, in the order written.
type RowExpressions []RowExpression

// Routes is a setting that is an object of conditions, each of which gives the node an outlet.
type Routes struct {
	Conditions RowExpressions
	Outputs    []Output[*pins.Records] // one for each condition
}

// Bind makes block the one whose rows are evaluated. It fails if a column is missing.
func (e *RowExpression) Bind(c *Call, block *pins.Records) error {
	if block.Schema != e.schema {
		e.schema, e.positions = nil, e.positions[:0]
		for _, column := range e.program.Columns() {
			position, err := c.Column(block, column.Name)
			if err != nil && !column.Optional && !block.MayLackColumns() {
				return fmt.Errorf("%s: %w (if it may be missing, write Row?.name)", e.setting, err)
			}
			e.positions = append(e.positions, position)
		}
		if !block.MayLackColumns() { // else a later block, with rows, is checked again
			e.schema = block.Schema
		}
	}
	e.program.Bind(c.run.env(block), block, e.positions)
	return nil
}

// Columns lists the columns that the expression names.
func (e *RowExpression) Columns() []expr.Column { return e.program.Columns() }

// Type returns the type of the results for the bound block, or Null if it varies or is not known.
func (e *RowExpression) Type() pins.Type { return e.program.Type() }

// Test evaluates a condition on a row of the bound block.
func (e *RowExpression) Test(row int) (bool, error) {
	met, err := e.program.Test(row)
	return met, e.fault(row, err)
}

// Try is [RowExpression.Test] for a node that sets bad rows aside. Its error names neither the file nor the row.
func (e *RowExpression) Try(row int) (bool, error) { return e.program.Test(row) }

// Value evaluates the expression on a row of the bound block. The text is valid until the next call.
func (e *RowExpression) Value(row int) (pins.Type, []byte, error) {
	kind, text, err := e.program.Value(row)
	return kind, text, e.fault(row, err)
}

func (e *RowExpression) fault(row int, err error) error {
	if err == nil {
		return nil
	}
	return e.node.call.BadRow(row, fmt.Errorf("%s: %w", e.setting, err))
}

// Column returns the position of a column, whose name may differ in letter case and outer spaces.
// For one that is missing it returns -1, and the file's error unless the block has no rows and no
// columns, as from an empty file.
func (c *Call) Column(block *pins.Records, name string) (int, error) {
	columns := block.Schema.Columns
	position := expr.FindColumn(columns, name)
	if position >= 0 || len(columns) == 0 && block.Len() == 0 {
		return position, nil
	}
	return -1, pins.BadFile(fmt.Errorf("%s: %s", c.streamName(block), flows.Unknown("column", name, block.Schema.Names())))
}

// BadRow returns the file's error for a row of the block that has arrived at the node.
func (c *Call) BadRow(row int, err error) error {
	arrived := c.node.arrived
	where := fmt.Sprint("row ", arrived.before+row+1)
	if numbers := arrived.block.Schema.Index("_row"); numbers >= 0 {
		_, number := arrived.block.Value(row, numbers)
		where = "row " + string(number)
	} else if slices.ContainsFunc(c.node.feeds, func(o *outlet) bool { return !o.countsRows() }) {
		where += " of those that reach this node"
	}
	return pins.BadFile(fmt.Errorf("%s, %s: %w", c.streamName(arrived.block), where, err))
}

func (c *Call) streamName(block *pins.Records) string {
	if schema := block.Schema.Name; find(c.run.flow.nodes, schema, nodeID) == nil {
		return c.run.origin.name + ", " + schema // a sheet, say
	}
	return c.run.origin.name
}

// arrival counts the rows that one table of one stream has brought to a node.
type arrival struct {
	from         origin
	block        *pins.Records
	before, rows int
}

func (a *arrival) add(from origin, block *pins.Records) {
	if from != a.from {
		*a = arrival{from: from}
	}
	a.block, a.before, a.rows = block, a.rows, a.rows+block.Len()
}

// rowSetting decodes a setting that holds row expressions, and reports whether target is one.
func (d *decoder) rowSetting(s *Setting, name string, v *flows.Value, target reflect.Value) bool {
	switch target := target.Addr().Interface().(type) {
	case *RowExpression:
		*target = d.rowExpression(s, name, v)
	case *RowExpressions:
		*target = d.rowExpressions(s, name, v)
	case *Aggregate:
		*target = d.aggregate(s, name, v)
	case *Aggregates:
		*target = d.aggregates(s, name, v)
	case *Routes:
		target.Conditions = d.rowExpressions(s, name, v)
		for _, condition := range target.Conditions {
			target.Outputs = append(target.Outputs, Output[*pins.Records]{find(d.node.outlets, condition.Name, outletName)})
		}
		for _, m := range v.Members {
			if m.Key == "" || strings.Contains(m.Key, ".") || find(d.node.kind.Pins(), m.Key, pinName).Name != "" {
				d.report(m.Pos, name, fmt.Sprintf("%q cannot be the name of an outlet; give a name without a point that the node's other pins do not have", m.Key))
			}
		}
	default:
		return false
	}
	return true
}

func (d *decoder) rowExpressions(s *Setting, name string, v *flows.Value) (list RowExpressions) {
	if v.Kind != flows.Object {
		d.report(v.Pos, name, fmt.Sprintf(`give an object in { } with a %s for each name, as in {"large": "Row.qty > 100"}`, s.Item.Type))
	} else if s.Required && len(v.Members) == 0 {
		d.report(v.Pos, name, fmt.Sprintf("give at least one name, with its %s", s.Item.Type))
	}
	for _, m := range v.Members {
		e := d.rowExpression(s.Item, name+"."+m.Key, m.Value)
		e.Name = m.Key
		list = append(list, e)
	}
	return list
}

func (d *decoder) rowExpression(s *Setting, name string, v *flows.Value) RowExpression {
	example := "Row.qty > 5"
	if s.Type == TypeRow {
		example = "Row.qty * 2, or '' for empty text"
	}
	program := compileRows(d, s, name, v, fmt.Sprintf("give a %s as text, such as %s", s.Type, example), expr.CompileRow)
	return RowExpression{program: program, node: d.node, setting: name}
}

// rowProgram is a compiled row expression or aggregate.
type rowProgram interface {
	needs
	Type() pins.Type
}

// compileRows compiles and checks a row expression or an aggregate. Hint is the message for one that is empty.
func compileRows[P rowProgram](d *decoder, s *Setting, name string, v *flows.Value, hint string, compile func(string, expr.Scope) (P, error)) (program P) {
	source := strings.TrimPrefix(strings.TrimSpace(v.Text), "=")
	if v.Kind == flows.Null {
		source = "nil"
	} else if source == "" {
		d.report(v.Pos, name, hint)
		return program
	}
	program, err := compile(source, d.scope())
	switch {
	case err != nil:
		d.report(v.Pos, name, err.Error())
	case s.Type == TypeCondition && program.Type() != pins.Boolean && program.Type() != pins.Null:
		d.report(v.Pos, name, fmt.Sprintf("this gives a value of the type %s; a condition gives true or false, as Row.qty > 5 does", program.Type()))
	default:
		d.require(program, s, name, v, source)
	}
	return program
}

// pinsFor lists the pins of a node with these settings: those of its type, and the outlets that the
// settings name. The settings need not be valid, and may be nil.
func (t *NodeType) pinsFor(settings *flows.Value) []host.Pin {
	all := slices.Clone(t.Pins())
	for _, s := range t.Settings() {
		if given := settings.Get(s.Name); s.Outlets && given != nil {
			for _, m := range given.Value.Members {
				all = append(all, host.Pin{Name: m.Key, Kind: pins.Output, Types: typeNames[*pins.Records](), Doc: m.Value.Text})
			}
		}
	}
	return all
}

func outletName(o *outlet) string { return o.Name }
func pinName(p host.Pin) string   { return p.Name }
