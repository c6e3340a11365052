package engine

import (
	"fmt"

	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/pins"
)

// Aggregate is a setting that is an expression about many rows, such as sum(Row.amount). It needs no
// leading "=". The node keeps a tally for each group of rows, adds the rows, and asks for the result.
type Aggregate struct {
	// Name is its key, if it is one of [Aggregates].
	Name string

	program   *expr.Aggregate
	setting   string
	arguments []RowExpression
}

// Aggregates is a setting that is an object of aggregates, in the order written.
type Aggregates []Aggregate

// Given reports whether the flow gives the setting. If not, no other method may be called.
func (a *Aggregate) Given() bool { return a.program != nil }

// Program returns the compiled expression, for a node that spills tallies or explains a result.
func (a *Aggregate) Program() *expr.Aggregate { return a.program }

// NewTally returns the tally of no rows.
func (a *Aggregate) NewTally() expr.Tally { return make(expr.Tally, len(a.arguments)) }

// Add adds all the rows of a block to a tally. A [Vetter] calls it with a tally that it throws away.
func (a *Aggregate) Add(c *Call, tally expr.Tally, block *pins.Records) error {
	for term := range a.arguments {
		if err := a.arguments[term].Bind(c, block); err != nil {
			return err
		}
		if err := a.AddBound(tally, term, block); err != nil {
			return err
		}
	}
	return nil
}

// Arguments returns the argument of each aggregate function in the expression, for a node that binds
// them itself. A tally has one accumulator for each.
func (a *Aggregate) Arguments() []RowExpression { return a.arguments }

// AddBound adds all the rows of a block to one term, whose argument is bound to that block.
func (a *Aggregate) AddBound(tally expr.Tally, term int, block *pins.Records) error {
	for row := range block.Len() {
		if err := a.AddRow(tally, term, row); err != nil {
			return err
		}
	}
	return nil
}

// AddRow adds one row to one term, whose argument is bound to the row's block.
func (a *Aggregate) AddRow(tally expr.Tally, term, row int) error {
	return a.arguments[term].fault(row, a.program.Add(tally, term, row))
}

// BindResult prepares [Aggregate.Value] and the methods of [Aggregate.Program]. The schema brings
// Titles and Footer, and may be nil.
func (a *Aggregate) BindResult(c *Call, schema *pins.Schema) {
	if schema == nil {
		schema = &pins.Schema{}
	}
	a.program.Bind(c.run.env(&pins.Records{Schema: schema}), schema)
}

// Value returns the result for a tally, after BindResult. The text is valid until the next call.
func (a *Aggregate) Value(tally expr.Tally) (pins.Type, []byte, error) {
	kind, text, err := a.program.Value(tally)
	if err != nil {
		err = pins.BadFile(fmt.Errorf("%s: %w", a.setting, err))
	}
	return kind, text, err
}

func (d *decoder) aggregates(s *Setting, name string, v *flows.Value) (list Aggregates) {
	if v.Kind != flows.Object {
		d.report(v.Pos, name, `give an object in { } with an expression for each name, as in {"total": "sum(Row.amount)"}`)
	}
	for _, m := range v.Members {
		a := d.aggregate(s.Item, name+"."+m.Key, m.Value)
		a.Name = m.Key
		list = append(list, a)
	}
	return list
}

func (d *decoder) aggregate(s *Setting, name string, v *flows.Value) Aggregate {
	program := compileRows(d, s, name, v, "give an expression as text, such as sum(Row.amount), or '' for empty text", expr.CompileAggregate)
	if program == nil {
		return Aggregate{}
	}
	a := Aggregate{program: program, setting: name}
	for _, argument := range program.Arguments() {
		a.arguments = append(a.arguments, RowExpression{program: argument, node: d.node, setting: name})
	}
	return a
}
