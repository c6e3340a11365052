package check

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/pins"
)

// fileTotals is what has been gathered of one file.
type fileTotals struct {
	call   *engine.Call
	totals []total
	tables []*table
}

// table is the rows that share their titles and their footer: a sheet, or all the layouts of a fixed-width file.
type table struct {
	schema     *pins.Schema // of its first block
	hasLayouts bool
	// For each of Totals, the tally, and whether any layout had the columns of each term.
	tallies []expr.Tally
	found   [][]bool
}

func (n *node) totalsOf(c *engine.Call) *fileTotals {
	stream := c.Stream()
	if n.files[stream] == nil {
		if n.files == nil {
			n.files = map[*pins.FileStream]*fileTotals{}
		}
		n.files[stream] = &fileTotals{call: c, totals: n.Totals}
		c.AtEndOfRows(n.files[stream].judge, func() { delete(n.files, stream) })
	}
	return n.files[stream]
}

// tableOf gives a new table its own tally for a total that reads Titles or Footer, and the file's for any other.
func (f *fileTotals) tableOf(schema *pins.Schema) *table {
	for _, t := range slices.Backward(f.tables) {
		if t.schema.PassedOver == schema.PassedOver {
			t.hasLayouts = t.hasLayouts || t.schema.Name != schema.Name
			return t
		}
	}
	t := &table{schema: schema}
	for i, total := range f.totals {
		tally := total.Condition.NewTally()
		if len(f.tables) > 0 && !total.Condition.Program().UsesPassedOver() {
			tally = f.tables[0].tallies[i]
		}
		t.tallies, t.found = append(t.tallies, tally), append(t.found, make([]bool, len(tally)))
	}
	f.tables = append(f.tables, t)
	return t
}

// add gives a block to each term whose columns it has.
func (f *fileTotals) add(block *pins.Records) error {
	t := f.tableOf(block.Schema)
	for i := range f.totals {
		condition := &f.totals[i].Condition
		for term := range condition.Arguments() {
			argument := &condition.Arguments()[term]
			if len(block.Schema.Columns) > 0 && !block.MayLackColumns() && missingColumn(argument, block.Schema) != "" {
				continue
			}
			t.found[i][term] = true
			if err := argument.Bind(f.call, block); err != nil {
				return err
			}
			if err := condition.AddBound(t.tallies[i], term, block); err != nil {
				return err
			}
		}
	}
	return nil
}

func missingColumn(argument *engine.RowExpression, schema *pins.Schema) string {
	for _, column := range argument.Columns() {
		if !column.Optional && expr.FindColumn(schema.Columns, column.Name) < 0 {
			return column.Name
		}
	}
	return ""
}

// judge fails the file with the messages of all the totals that it does not meet.
func (f *fileTotals) judge() error {
	var failures []string
	for i, total := range f.totals {
		for _, t := range f.tables {
			err := f.test(i, t)
			if err == nil {
				continue
			}
			failure := fmt.Sprintf("%s (%v)", total.Message, err)
			if len(f.tables) > 1 && total.Condition.Program().UsesPassedOver() {
				failure = "in " + t.schema.Name + ", " + failure
			}
			if !slices.Contains(failures, failure) {
				failures = append(failures, failure)
			}
		}
	}
	if failures == nil {
		return nil
	}
	message := strings.Join(failures, "; ")
	if file := f.call.Names().File; file != "" {
		message = file + ": " + message
	}
	return pins.BadFile(errors.New(message))
}

// test says why a table does not meet one of Totals.
func (f *fileTotals) test(i int, t *table) error {
	condition := &f.totals[i].Condition
	if term := slices.Index(t.found[i], false); term >= 0 {
		return f.neverFound(&condition.Arguments()[term], t)
	}
	condition.BindResult(f.call, t.schema)
	met, err := condition.Program().Test(t.tallies[i])
	if err != nil || met {
		return err
	}
	if facts := condition.Program().Explain(t.tallies[i]); facts != "" {
		return errors.New(facts)
	}
	return errors.New("its condition is false")
}

func (f *fileTotals) neverFound(argument *engine.RowExpression, t *table) error {
	name := missingColumn(argument, t.schema)
	_, err := f.call.Column(new(pins.View(t.schema, nil, nil)), name)
	if t.hasLayouts {
		var names []string
		for _, column := range argument.Columns() {
			names = append(names, column.Name)
		}
		err = fmt.Errorf("no line has %s", strings.Join(names, " and "))
	}
	return fmt.Errorf("%w; if a good file may lack it, write Row?.name", err)
}
