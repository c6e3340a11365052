package writetable

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/batch"
	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/pins"
)

// loadsTable has a row for each load, written in the load's own transaction.
const loadsTable = "flowrun_loads"

var loadsColumns = []column{
	{Name: "id", Kind: textKind}, {Name: "loaded_at", Kind: instantKind}, {Name: "run_id", Kind: textKind}, {Name: "table_name", Kind: textKind},
	{Name: "mode", Kind: textKind}, {Name: "source", Kind: textKind}, {Name: "row_count", Kind: integerKind}, {Name: "files", Kind: textKind},
}

// insertLoad returns the statement that fills so many of the loadsColumns.
func insertLoad(values int) string {
	var names, parameters []string
	for i, c := range loadsColumns[:values] {
		names, parameters = append(names, c.Name), append(parameters, "$"+strconv.Itoa(i+1))
	}
	return "INSERT INTO " + loadsTable + " (" + strings.Join(names, ", ") + ") VALUES (" + strings.Join(parameters, ", ") + ")"
}

// transaction is an open transaction, with the loads that it has applied.
type transaction struct {
	connection
	dialect database.Dialect
	data    batch.Place
	loads   []*load
	tables  map[string]*table // by the names that loads gave
	began   time.Time
	work    time.Duration

	// These serve MySQL, which cannot change a table inside a transaction.
	rolledBack bool              // see alter
	redirected map[string]string // see redirect; by the lower-case name that loads give
}

// errRolledBack says that a load's table is ready for it now, and that the transaction must be redone.
var errRolledBack = errors.New("the table keeps changing; try again when nobody else alters it")

// apply carries out a load, unless the database has it. After an error, only a rollback is left.
func (tx *transaction) apply(ctx context.Context, l *load) error {
	defer func(start time.Time) { tx.work += time.Since(start) }(time.Now())
	tx.loads = append(tx.loads, l)
	isNew, err := tx.record(ctx, l)
	if err == nil && l.needsSwap(tx.dialect) {
		err = tx.redirect(ctx, l, isNew)
	}
	if err == nil && isNew {
		err = tx.deleteSuperseded(ctx, l)
	}
	var target *mapping
	if err == nil && isNew {
		target, err = tx.prepare(ctx, l)
	}
	if err == nil && tx.rolledBack {
		return errRolledBack
	}
	if err != nil || target == nil {
		return err
	}
	return tx.insertParts(ctx, l, target)
}

func (tx *transaction) insertParts(ctx context.Context, l *load, target *mapping) error {
	file, err := os.Open(paths.OnDisk(tx.data, string(l.File)))
	if err != nil {
		return fmt.Errorf("its staged rows are gone: %w", err)
	}
	defer file.Close()
	_, size := l.size()
	if info, err := file.Stat(); err != nil || info.Size() != size {
		return errors.Join(fmt.Errorf("its staged rows in %s are damaged", file.Name()), err)
	}
	var offset int64
	before := map[string]int64{}
	for _, p := range l.Parts {
		if p.Rows == 0 || p.Loaded {
			offset += p.Bytes
			continue
		}
		r := target.rows(p, io.NewSectionReader(file, offset, p.Bytes))
		r.before = before[p.Source]
		if err := tx.insert(ctx, r); err != nil {
			return tx.markBadFile(fmt.Errorf("%s: %w", p.Source, err))
		}
		offset, before[p.Source] = offset+p.Bytes, r.before+p.Rows
	}
	return nil
}

// record enters a load in the table of loads, and reports whether it was not there. If another
// transaction has just entered it, as a killed process's may have, this waits for that one's end.
func (tx *transaction) record(ctx context.Context, l *load) (isNew bool, err error) {
	t, err := tx.table(ctx, loadsTable)
	if err == nil && t == nil {
		t, err = tx.create(ctx, loadsTable, loadsColumns, []string{"id"})
	}
	if err == nil {
		var sources []string
		for _, p := range l.Parts {
			if !p.Loaded {
				sources = append(sources, strings.ToValidUTF8(strings.ReplaceAll(p.Source, "\x00", ""), "\uFFFD"))
			}
		}
		count, _ := l.size()
		values := []string{l.ID, time.Now().UTC().Format("2006-01-02T15:04:05.000Z"), l.Run, l.Table, l.Mode.String(),
			strings.Join(slices.Compact(sources), ", "), strconv.FormatInt(count, 10)}
		if listsFiles(t) {
			values = append(values, l.Files)
		}
		isNew, err = tx.addLoad(ctx, values)
	}
	if err != nil {
		return false, fmt.Errorf("record it in %s: %w", loadsTable, err)
	}
	return isNew, nil
}

// vet judges the one part of a load by the columns that its table has now.
func (tx *transaction) vet(ctx context.Context, l *load, encoded []byte) error {
	if err := tx.checkHeaders(ctx, l); err != nil {
		return err
	}
	t, err := tx.table(ctx, l.Table)
	if err != nil || t == nil || l.Update == Recreate || len(encoded) == 0 {
		return err
	}
	m, err := t.mapColumns(l)
	if err != nil {
		return err
	}
	for _, i := range m.missing {
		m.types[i] = storage{name: tx.typeName(textKind)}
	}
	for _, i := range m.narrow {
		m.types[i] = storage{class: exactNumber, name: tx.typeName(decimalKind)}
	}
	r := m.rows(l.Parts[0], bytes.NewReader(encoded))
	r.before = -1
	return tx.tentatively(ctx, func() error { return tx.markBadFile(tx.probe(ctx, r)) })
}

// tentatively calls work, and then takes back its changes and its failure.
func (tx *transaction) tentatively(ctx context.Context, work func() error) error {
	if _, err := tx.Query(ctx, "SAVEPOINT probe"); err != nil {
		return err
	}
	result := work()
	for _, sql := range []string{"ROLLBACK TO SAVEPOINT probe", "RELEASE SAVEPOINT probe"} {
		if _, err := tx.Query(ctx, sql); err != nil {
			return err
		}
	}
	return result
}

// markBadFile marks an error as the file's fault, if it is.
func (tx *transaction) markBadFile(err error) error {
	if errors.As(err, new(*valueError)) {
		return pins.BadFile(err)
	} else if err != nil && tx.isDataError(err) {
		return pins.BadFile(fmt.Errorf("%w; correct the file, or change the table", err))
	}
	return err
}
