package writetable

import (
	"context"
	"fmt"
	"slices"

	"github.com/flowrun/flowrun/pins"
)

// header is the columns that one file brought to a load, without those that decoders add.
type header struct {
	source string
	names  []string
	rows   int64
	sparse bool // see pins.Schema.Sparse
}

func isAddedColumn(name string) bool { return name == "_file" || name == "_row" }

// checkHeaders fails a file whose columns show that its rows do not belong in the table as they are.
func (tx *transaction) checkHeaders(ctx context.Context, l *load) error {
	t, err := tx.table(ctx, l.Table)
	if err != nil {
		return err
	}
	known := &table{} // the columns that the table keeps, and then those of the load's earlier files
	if t != nil && l.Update != Recreate {
		known = &table{name: t.name, columns: slices.Clone(t.columns), types: t.types}
	}
	// Files without rows add no columns, so they are judged last, by those of all the others.
	for _, hasRows := range []bool{true, false} {
		for _, h := range l.headers {
			if len(h.names) == 0 || (h.rows > 0) != hasRows || !hasRows && !l.snapshot {
				continue
			}
			if err := tx.checkHeader(ctx, l, h, t, known); err != nil && h.source != "" {
				return fmt.Errorf("%s: %w", h.source, err)
			} else if err != nil {
				return err
			}
		}
	}
	return nil
}

// checkHeader judges one file, and adds its new columns to known.
func (tx *transaction) checkHeader(ctx context.Context, l *load, h *header, t, known *table) error {
	positions, err := matchColumns(known.columns, h.names)
	if err != nil {
		return pins.BadFile(err)
	}
	if l.snapshot && h.isUnrelated(known.columns, positions) {
		return unrelatedError(h, known.columns)
	}
	if l.Update == Recreate && t != nil && h.readsAsText() {
		if old, err := matchColumns(t.columns, h.names); err == nil && h.isUnrelated(t.columns, old) {
			return unrelatedError(h, t.columns)
		}
	}
	var added []string
	for i, name := range h.names {
		if positions[i] < 0 {
			added = append(added, name)
		}
	}
	if len(added) > 0 && !h.sparse && l.Update != Preserve {
		if lacked := tx.lackedColumns(ctx, known, positions); len(lacked) > 0 {
			return pins.BadFile(fmt.Errorf("the file brings the new column %.300s and lacks %.300s, which earlier loads filled, so a column was renamed or the header is missing; "+
				"rename the column with a Map node or in the table, correct the file or HasHeader, or, if the file is right, add the new column to the table",
				quoteAll(added), quoteAll(lacked)))
		}
	}
	if h.rows > 0 {
		known.columns = append(known.columns, added...)
	}
	return nil
}

func unrelatedError(h *header, columns []string) error {
	return pins.BadFile(fmt.Errorf("the file has the columns %.300s where the table has %.300s, %s; if the export has changed, "+
		"rename its columns with a Map node, or drop the table", quoteAll(h.names), quoteAll(columns), sendAgain))
}

// lackedColumns returns the known columns that loads have filled, and that are not among positions.
func (tx *transaction) lackedColumns(ctx context.Context, known *table, positions []int) (lacked []string) {
	const enough = 10 // for a message; each costs a query
	for i, name := range known.columns {
		if len(lacked) == enough || slices.Contains(positions, i) || isAddedColumn(name) {
			continue
		}
		if i >= len(known.types) || !known.types[i].hasDefault && tx.wasFilled(ctx, known.name, name) {
			lacked = append(lacked, name)
		}
	}
	return lacked
}

// wasFilled reports whether a table has had a load, and has a value in the column. For a user who
// may not read enough to tell, the answer is yes.
func (tx *transaction) wasFilled(ctx context.Context, table, column string) bool {
	if loads, err := tx.table(ctx, loadsTable); err == nil && loads == nil {
		return false
	}
	var found [][]string
	err := tx.tentatively(ctx, func() (err error) {
		found, err = tx.Query(ctx, "SELECT 1 FROM "+quote(table)+" WHERE "+quote(column)+" IS NOT NULL AND EXISTS "+
			"(SELECT 1 FROM "+loadsTable+" WHERE lower(table_name) = lower($1)) LIMIT 1", table)
		return err
	})
	return err != nil || len(found) > 0
}
