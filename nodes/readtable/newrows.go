package readtable

import (
	"errors"
	"fmt"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/flows"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
)

// readNewRows emits the rows that no committed run has, and stages the watermark that covers them.
func (n *node) readNewRows(c *engine.Call, db *database.Reader, emit func(*pins.Records) error) error {
	w, err := load(c.Ledger(), c.StateID(), n.Watermark)
	if err != nil {
		return err
	}
	from := db.Subquery(n.Query)
	f := &filter{watermark: w, emit: emit}
	err = db.Select(c, c.Node(), "SELECT * FROM "+from+" LIMIT 0", func(empty *pins.Records) error { return f.findColumns(empty.Schema, n.KeyColumns) })
	if err != nil {
		return err
	}
	column := db.Quote(f.schema.Columns[f.column].Name)
	top, err := highestValue(c, db, from, column)
	if err != nil {
		return err
	}
	if err := n.checkTop(c, w, top); err != nil {
		return err
	}
	if f.settled, f.final, err = w.settle(c, db, top, seconds(n.LateSeconds)); err != nil {
		return err
	}
	if err := f.loadSeen(c.Ledger()); err != nil {
		return err
	}
	where := ""
	if w.Floor != "" { // rows without a value are asked for, so that they fail the run rather than go missing
		where = fmt.Sprintf(" WHERE %[1]s >= %[2]s OR %[1]s IS NULL", column, db.Literal(w.FloorType, w.Floor))
	}
	err = db.Select(c, c.Node(), "SELECT * FROM "+from+where+" ORDER BY "+column, f.pass)
	if errors.Is(err, errTooManyUnsettled) {
		c.Log().Warn("a transaction in the database has been open for a while, so further rows are left for a run after its end", "reached", w.Highest)
	} else if err != nil {
		return err
	}
	return f.stage(c.Ledger(), c.Now())
}

// highestValue returns the highest watermark in the query's result, or the zero value if it has none.
func highestValue(c *engine.Call, db *database.Reader, from, column string) (top value, err error) {
	statement := fmt.Sprintf("SELECT %[1]s FROM %[2]s WHERE %[1]s IS NOT NULL ORDER BY %[1]s DESC LIMIT 1", column, from)
	err = db.Select(c, "", statement, func(block *pins.Records) error {
		if block.Len() == 0 {
			return nil
		}
		t, text := block.Value(0, 0)
		at, err := parseCell(block.Schema.Columns[0].Name, t, text)
		top = value{string(text), at}
		return err
	})
	return top, err
}

// checkTop refuses a highest value with which rows would be passed over.
func (n *node) checkTop(c *engine.Call, w *Watermark, top value) error {
	if top.text == "" {
		return nil
	}
	if moment, ok := top.at.Time(); ok && time.Until(moment) > 24*time.Hour {
		return fmt.Errorf("Watermark: a row has %s in %s, which lies in the future, and later rows would be below it; "+
			"correct the row, or leave such rows out in Query", top.text, n.Watermark)
	}
	source := paths.Digest(n.Database.Ref() + "\x00" + n.Query)
	if floor := parseStored(w.Floor); floor.text != "" {
		order, comparable := top.at.Compare(floor.at)
		if !comparable || order < 0 && source != w.Source {
			return fmt.Errorf("Watermark: %s has reached %s, but the highest value is now %s; if Query or Database names another table now, "+
				"start afresh with `flowrun state forget-bookmark %s %s`", n.Watermark, w.Highest, top.text, c.FlowName(), c.StateID())
		} else if order < 0 {
			c.Log().Warn("every row is below the watermark; if the table was made anew, start afresh with `flowrun state forget-bookmark`",
				"watermark", w.Highest, "highest", top.text)
		}
	}
	w.Source = source
	return nil
}

// value is a value of the watermark's column. The zero value is below all others.
type value struct {
	text string
	at   expr.Position
}

func parseStored(text string) value {
	at, _ := expr.ParsePosition([]byte(text)) // it was parsed before it was stored
	return value{text, at}
}

// covers reports whether a position is at or below the value.
func (v value) covers(at expr.Position) bool {
	order, ok := at.Compare(v.at)
	return v.text != "" && ok && order <= 0
}

func parseCell(column string, t pins.Type, text []byte) (expr.Position, error) {
	at, ok := expr.ParsePosition(text)
	_, isTime := at.Time()
	switch {
	case t == pins.Null:
		return at, fmt.Errorf("Watermark: a row has no value in %[1]s, so it cannot be told whether it is new; fill it in, or add WHERE %[1]s IS NOT NULL to Query", column)
	case !ok:
		return at, fmt.Errorf("Watermark: %.80q in %s is neither a number nor a date or time in ISO form; name another column, or convert it in Query", text, column)
	case t == pins.Text && !isTime:
		return at, fmt.Errorf("Watermark: %[1]s holds numbers as text, which sorts 10 before 9; select CAST(%[1]s AS DECIMAL(38)) AS %[1]s in Query", column)
	}
	return at, nil
}

func findColumn(schema *pins.Schema, setting, name string) (int, error) {
	if position := expr.FindColumn(schema.Columns, name); position >= 0 {
		return position, nil
	}
	return -1, fmt.Errorf("%s: in the result of Query, %s", setting, flows.Unknown("column", name, schema.Names()))
}
