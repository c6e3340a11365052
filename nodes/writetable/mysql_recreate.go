package writetable

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// In MySQL, a table that is dropped is gone even if the load then fails. So Recreate fills a new table, which
// takes the place of the old one after the commit, in one RENAME. The load stays in the journal until then,
// and a repeat of it finds the new table by its name.

// needsSwap reports whether a load fills a table that later takes the place of its own.
func (l *load) needsSwap(dialect database.Dialect) bool {
	return dialect == database.MySQL && l.Mode == Replace && l.Update == Recreate && l.File != ""
}

func (l *load) newTable() string { return "flowrun_new_" + paths.Digest(l.ID) }
func (l *load) oldTable() string { return "flowrun_old_" + paths.Digest(l.ID) }

// redirect has the transaction use a load's new table in place of the old, unless the swap is past.
func (tx *transaction) redirect(ctx context.Context, l *load, isNew bool) error {
	t, err := tx.table(ctx, l.newTable())
	if err == nil && t == nil && isNew {
		if err = tx.checkUnreferenced(ctx, l.Table); err == nil {
			t, err = tx.create(ctx, l.newTable(), l.Columns, nil)
		}
	}
	if t != nil {
		tx.redirected[strings.ToLower(l.Table)] = t.name
	}
	return tx.markBadFile(err)
}

// checkUnreferenced refuses a table that the swap could not drop.
func (tx *transaction) checkUnreferenced(ctx context.Context, table string) error {
	found, err := tx.Query(ctx, `SELECT table_name FROM information_schema.referential_constraints WHERE unique_constraint_schema = database()
		AND lower(referenced_table_name) = lower($1) AND table_name <> referenced_table_name`, table)
	if len(found) > 0 {
		return fmt.Errorf("Recreate cannot drop the table, since a foreign key of %s refers to it; use AddColumns, or remove that key", quote(found[0][0]))
	}
	return err
}

// swapTables completes the loads of a transaction that has committed. It is safe to repeat.
func (tx *transaction) swapTables(ctx context.Context) error {
	for _, l := range tx.loads {
		if !l.needsSwap(tx.dialect) {
			continue
		}
		if err := tx.swap(ctx, l); err != nil {
			return fmt.Errorf("put the new table %s in the place of %s: %w", quote(l.newTable()), quote(l.Table), err)
		}
	}
	return nil
}

func (tx *transaction) swap(ctx context.Context, l *load) error {
	filled, err := tx.describe(ctx, l.newTable())
	if err != nil {
		return err
	}
	old, err := tx.describe(ctx, l.Table)
	if err == nil && filled != nil {
		renames := quote(filled.name) + " TO " + quote(l.Table)
		if old != nil {
			renames = quote(old.name) + " TO " + quote(l.oldTable()) + ", " + renames
		}
		_, err = tx.Query(ctx, "RENAME TABLE "+renames)
	}
	if err == nil {
		_, err = tx.Query(ctx, "DROP TABLE IF EXISTS "+quote(l.oldTable()))
	}
	return err
}

// dropNewTable removes the new table of a load that will never commit. If that fails, an empty table is left.
func (s *session) dropNewTable(l *load) {
	if !l.needsSwap(s.address.Dialect) {
		return
	}
	s.rollBack() // DROP would commit the other loads
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 5*time.Second)
		defer cancel()
		_, _ = s.conn.Query(ctx, "DROP TABLE IF EXISTS "+quote(l.newTable()))
	}
}
