package writetable

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// prepare empties a load's table if it is to be replaced, and gives it the shape that the rows need.
func (tx *transaction) prepare(ctx context.Context, l *load) (*mapping, error) {
	t, err := tx.table(ctx, l.Table)
	hasRows := l.File != ""
	switch {
	case err != nil || t == nil || l.Mode != Replace || l.needsSwap(tx.dialect):
	case l.Update == Recreate && hasRows:
		t, err = nil, tx.alter(ctx, "DROP TABLE "+quote(t.name))
	default: // unlike TRUNCATE, this lets readers go on with the old rows
		_, err = tx.Query(ctx, "DELETE FROM "+quote(t.name))
	}
	if err != nil || !hasRows {
		return nil, err
	}
	if t == nil {
		// Against no columns, the load's keep their own spelling.
		own, err := (&table{}).mapColumns(&load{Columns: l.Columns, Keys: l.Keys})
		if err != nil {
			return nil, err
		}
		if t, err = tx.create(ctx, l.Table, l.Columns, own.keys); err != nil {
			return nil, tx.markBadFile(err)
		}
	}
	m, err := t.mapColumns(l)
	if err == nil && len(m.missing)+len(m.narrow) > 0 {
		m, err = tx.extend(ctx, l, m)
	}
	if err != nil || l.Mode != Upsert {
		return m, err
	}
	return m, tx.ensureKey(ctx, m.table, l, m.keys)
}

// extend adds the columns that a table lacks and widens those that are too narrow, and maps the load anew.
func (tx *transaction) extend(ctx context.Context, l *load, m *mapping) (*mapping, error) {
	alterTable := "ALTER TABLE " + quote(m.table.name)
	for _, i := range m.missing {
		err := tx.alter(ctx, alterTable+" ADD COLUMN "+quote(m.columns[i])+" "+tx.typeName(l.Columns[i].Kind))
		if err == nil {
			err = tx.markIntegers(ctx, m.table.name, l.Columns[i:i+1])
		}
		if err != nil {
			return nil, tx.markBadFile(fmt.Errorf("add the column %s: %w", quote(m.columns[i]), err))
		}
	}
	for _, i := range m.narrow {
		if err := tx.alter(ctx, alterTable+" "+tx.widening(m.columns[i])); err != nil {
			return nil, fmt.Errorf("widen the column %s for a fraction: %w; change its type to %s yourself", quote(m.columns[i]), err, tx.typeName(decimalKind))
		}
	}
	t, err := tx.table(ctx, l.Table)
	if err != nil {
		return nil, err
	}
	return t.mapColumns(l)
}

// table describes a table, or returns nil. The answer is cached until the transaction alters a table.
func (tx *transaction) table(ctx context.Context, name string) (*table, error) {
	name = cmp.Or(tx.redirected[strings.ToLower(name)], name)
	if t := tx.tables[name]; t != nil {
		return t, nil
	}
	t, err := tx.describe(ctx, name)
	tx.tables[name] = t
	return t, err
}

// alter runs a statement that changes a table's shape. In MySQL that would commit the loads so far, so they
// are rolled back first.
func (tx *transaction) alter(ctx context.Context, sql string) error {
	clear(tx.tables)
	if tx.dialect == database.MySQL {
		tx.rolledBack = true
		if _, err := tx.Query(ctx, "ROLLBACK"); err != nil {
			return err
		}
	}
	_, err := tx.Query(ctx, sql)
	return err
}

func (tx *transaction) create(ctx context.Context, name string, columns []column, keys []string) (*table, error) {
	if err := tx.lockName(ctx, name); err != nil {
		return nil, fmt.Errorf("create the table: %w", err)
	}
	if t, err := tx.table(ctx, name); t != nil || err != nil { // another flow was first
		return t, err
	}
	err := tx.alter(ctx, "CREATE TABLE IF NOT EXISTS "+quote(name)+" "+tx.definition(columns, keys))
	if err == nil {
		err = tx.markIntegers(ctx, name, columns)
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

// ensureKey finds or creates the unique index that an upsert needs.
func (tx *transaction) ensureKey(ctx context.Context, t *table, l *load, keys []string) error {
	if t.uniqueOn == quoteAll(keys) {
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
			t.uniqueOn = quoteAll(keys)
			return nil
		}
	}
	on := quote(t.name) + " (" + quoteAll(keys) + ")"
	if l.Update == Preserve {
		return fmt.Errorf("Upsert needs a unique index, and SchemaUpdate is Preserve; create one on %s", on)
	}
	const textInKey = 1170
	err = tx.alter(ctx, "CREATE UNIQUE INDEX flowrun_key_"+paths.Digest(on)+" ON "+on)
	if database.MySQLError(err) == textInKey {
		return fmt.Errorf("Upsert needs a unique index on %s: %w; give the key columns a type such as varchar(255)", on, err)
	} else if err != nil {
		return fmt.Errorf("Upsert needs a unique index on %s: %w; remove the table's rows that share a key, or name other KeyColumns", on, err)
	}
	return nil
}
