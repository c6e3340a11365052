package writetable

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
)

// prepare empties a load's table if it is to be replaced, and gives it the shape that the rows need.
func (tx *transaction) prepare(ctx context.Context, l *load) (*table, error) {
	t, err := tx.table(ctx, l.Table)
	hasRows := l.File != ""
	switch {
	case err != nil || t == nil || l.Mode != Replace:
	case l.Update == Recreate && hasRows:
		t, err = nil, tx.alter(ctx, "DROP TABLE "+quote(t.name))
	default: // unlike TRUNCATE, this lets readers go on with the old rows
		_, err = tx.query(ctx, "DELETE FROM "+quote(t.name))
	}
	if err != nil || !hasRows {
		return nil, err
	}
	if t == nil {
		if t, err = tx.create(ctx, l.Table, l.Columns, l.Keys); err != nil {
			return nil, tx.blame(err)
		}
	}
	missing, err := t.missing(l)
	if err != nil {
		return nil, err
	}
	for _, c := range missing {
		if err := tx.alter(ctx, "ALTER TABLE "+quote(t.name)+" ADD COLUMN "+quote(c.Name)+" "+tx.typeName(c.Kind)); err != nil {
			return nil, tx.blame(fmt.Errorf("add the column %s: %w", quote(c.Name), err))
		}
	}
	if t, err = tx.table(ctx, l.Table); err != nil || l.Mode != Upsert {
		return t, err
	}
	return t, tx.ensureKey(ctx, t, l)
}

// table is describe, asked once in a transaction.
func (tx *transaction) table(ctx context.Context, name string) (t *table, err error) {
	if t = tx.tables[name]; t == nil {
		t, err = tx.describe(ctx, name)
		tx.tables[name] = t
	}
	return t, err
}

// alter runs a statement that changes a table's shape.
func (tx *transaction) alter(ctx context.Context, sql string) error {
	clear(tx.tables)
	_, err := tx.query(ctx, sql)
	return err
}

func (tx *transaction) create(ctx context.Context, name string, columns []column, keys []string) (*table, error) {
	var names, parts []string
	for _, c := range columns {
		names, parts = append(names, c.Name), append(parts, quote(c.Name)+" "+tx.typeName(c.Kind))
	}
	if len(keys) > 0 {
		parts = append(parts, "PRIMARY KEY ("+quoteAll((&table{columns: names}).spell(keys))+")")
	}
	err := tx.reserve(ctx, name)
	if err == nil {
		err = tx.alter(ctx, "CREATE TABLE IF NOT EXISTS "+quote(name)+" ("+strings.Join(parts, ", ")+")")
	}
	if err != nil {
		return nil, fmt.Errorf("create the table: %w", err)
	}
	t, err := tx.table(ctx, name)
	if err == nil && t == nil {
		err = fmt.Errorf("the name %s is taken by something that is no table; set Table to another", quote(name))
	}
	return t, err
}

// missing returns the columns to add for a load, or an error if none may be.
func (t *table) missing(l *load) (missing []column, err error) {
	for _, c := range l.Columns {
		if match(t.columns, c.Name) >= 0 {
			continue
		} else if l.Update == Preserve {
			return nil, pins.BadFile(fmt.Errorf("the table has no column %s, and SchemaUpdate is Preserve; "+
				"add the column, drop it with a Map node, or use AddColumns", quote(c.Name)))
		}
		missing = append(missing, c)
	}
	return missing, nil
}

// ensureKey sees to the unique index that an upsert needs.
func (tx *transaction) ensureKey(ctx context.Context, t *table, l *load) error {
	keys := t.spell(l.Keys)
	if t.keyed == quoteAll(keys) {
		return nil
	}
	found, err := tx.uniqueKeys(ctx, t.name)
	if err != nil {
		return err
	}
	indexes := map[string][]string{}
	for _, row := range found {
		indexes[row[0]] = append(indexes[row[0]], row[1])
	}
	for _, columns := range indexes {
		if slices.Equal(slices.Sorted(slices.Values(columns)), slices.Sorted(slices.Values(keys))) {
			t.keyed = quoteAll(keys)
			return nil
		}
	}
	on := quote(t.name) + " (" + quoteAll(keys) + ")"
	if l.Update == Preserve {
		return fmt.Errorf("Upsert needs a unique index, and SchemaUpdate is Preserve; create one on %s", on)
	}
	if _, err := tx.query(ctx, "CREATE UNIQUE INDEX flowrun_key_"+paths.Digest(on)+" ON "+on); err != nil {
		return fmt.Errorf("Upsert needs a unique index on %s: %w; remove the table's rows that share a key, or name other KeyColumns", on, err)
	}
	return nil
}
