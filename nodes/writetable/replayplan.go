package writetable

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/state"
)

// PlanReplay implements engine.ReplayPlanner.
func (n *node) PlanReplay(c *engine.Call, plan *engine.ReplayPlan) error {
	if n.Mode == Append {
		return n.planAppend(c, plan)
	}
	newer := plan.Newer()
	if plan.Known("Table") && n.Table.UsesFile() {
		newer = plan.NewerAt(func(output string) bool { return n.mayLoad(plan, tableIn(output)) })
	}
	switch {
	case newer != "" && n.Mode == Upsert:
		plan.Ask("may put old values in the place of those of a newer file, %s; replay the newer files too, with --since", newer)
	case newer != "":
		plan.Ask("replaces the table, which has the rows of a newer file, %s; replay that one instead", newer)
	case n.Mode == Upsert:
		plan.Say("updates the rows that have the same keys, and adds the others; rows under keys that the file no longer gives stay")
	case plan.First.SetAside && plan.First.Delivery != 0:
		plan.Ask("replaces the table with this file alone, which may be only a part of its delivery")
	default:
		plan.Say("replaces the table with the files of this delivery")
	}
	return nil
}

// tableIn returns the table that a receipt's output names, or "".
func tableIn(output string) string {
	_, table, _ := strings.Cut(output, "#")
	return table
}

// mayLoad reports whether the setting Table can give a name.
func (n *node) mayLoad(plan *engine.ReplayPlan, table string) bool {
	const nearlyTooLong = maxPostgresName - 3 // such a name may have been cut short
	return table != "" && (!plan.Known("Table") || n.Table.Matcher()(table) || len(table) >= nearlyTooLong)
}

func (n *node) planAppend(c *engine.Call, plan *engine.ReplayPlan) error {
	history, err := n.loadHistory(c, plan)
	if err != nil {
		return err
	}
	relativePath, _ := plan.First.Names()
	own := map[string][]*pastLoad{}
	for _, output := range plan.Delivered() { // flowrun_loads may lack them, or name another source
		own[strings.ToLower(tableIn(output))] = nil
	}
	for _, pass := range plan.Passes {
		for _, l := range history.byRunAndPath[[2]string{pass.Run, c.Redact(relativePath)}] {
			own[l.table] = append(own[l.table], l)
		}
	}
	notes, effects := replayNotes{}, len(plan.Effects)
	for _, table := range slices.Sorted(maps.Keys(own)) {
		if !n.mayLoad(plan, table) || history.session == nil {
			continue
		}
		rows, doubt, err := history.tell(c, table, c.Redact(relativePath), own[table], plan.Passes)
		if err != nil {
			return fmt.Errorf("look for the file's rows in the table %s: %w", quote(table), err)
		}
		if notes[table] = rows; doubt != "" {
			plan.Ask("adds the rows to the table %s a second time, since the earlier ones cannot be told: %s", quote(table), doubt)
		} else if rows != nil {
			plan.Say("replaces the file's %s in the table %s, in one transaction", english.Plural(int(total(rows)), "row", ""), quote(table))
		}
	}
	if plan.Notes[c.Node()] = notes; len(plan.Effects) == effects {
		plan.Say("adds the rows; the table has none of this file")
	}
	return nil
}

func total(all []earlierRows) (count int64) {
	for _, rows := range all {
		count += rows.Count
	}
	return count
}

// pastLoad is a row of loadsTable. Each source is a file's path, followed by the name that fileColumn got, if that differs.
type pastLoad struct {
	run, table string
	sources    []string
	rows       int64
}

// loadHistory is what one database has been loaded with.
type loadHistory struct {
	session        *session // nil if the database does not exist yet
	byRunAndPath   map[[2]string][]*pastLoad
	byTableAndName map[[2]string][]*pastLoad
}

// loadHistories are kept, by the database's Ref, while a replay is planned.
type loadHistories map[string]*loadHistory

// Close implements batch.Service.
func (all *loadHistories) Close() {
	for _, history := range *all {
		if history.session != nil {
			history.session.Close()
		}
	}
}

func (n *node) loadHistory(c *engine.Call, plan *engine.ReplayPlan) (*loadHistory, error) {
	all, address := engine.PerRunMap[loadHistories](c), n.address()
	if history := all[address.Ref()]; history != nil {
		return history, nil
	}
	history := &loadHistory{byRunAndPath: map[[2]string][]*pastLoad{}, byTableAndName: map[[2]string][]*pastLoad{}}
	all[address.Ref()] = history
	if _, err := os.Stat(paths.OnDisk(plan.Data, address.File)); address.File != "" && errors.Is(err, fs.ErrNotExist) {
		return history, nil // opening would create it
	}
	history.session = &session{address: address, data: plan.Data}
	if err := history.session.begin(c); err != nil {
		return nil, err
	}
	return history, history.read(c)
}

func (h *loadHistory) read(ctx context.Context) error {
	if t, err := h.session.tx.table(ctx, loadsTable); t == nil || err != nil {
		return err
	}
	found, err := h.session.tx.Query(ctx, "SELECT run_id, table_name, source, row_count FROM "+loadsTable)
	for _, row := range found {
		l := &pastLoad{run: row[0], table: strings.ToLower(row[1]), sources: strings.Split(row[2], ", ")}
		l.rows, _ = strconv.ParseInt(row[3], 10, 64) // a count that is none matches no table
		for _, source := range l.sources {
			addOnce(h.byRunAndPath, [2]string{l.run, source}, l)
			addOnce(h.byRunAndPath, [2]string{l.run, path.Dir(source)}, l)
			addOnce(h.byTableAndName, [2]string{l.table, path.Base(source)}, l)
		}
	}
	return err
}

func addOnce(index map[[2]string][]*pastLoad, key [2]string, l *pastLoad) {
	if loads := index[key]; len(loads) == 0 || loads[len(loads)-1] != l {
		index[key] = append(loads, l)
	}
}

// tell finds the rows that a file's loads have left in a table, or says why it cannot be sure of them. The rows
// must have the file's name, no other file of that name may have been loaded, and their number must fit the loads.
func (h *loadHistory) tell(ctx context.Context, table, file string, own []*pastLoad, passes []state.Receipt) (rows []earlierRows, doubt string, err error) {
	tx := h.session.tx
	t, err := tx.table(ctx, table)
	if t == nil || err != nil {
		return nil, "", err
	}
	if some, err := tx.Query(ctx, "SELECT 1 FROM "+quote(t.name)+" LIMIT 1"); len(some) == 0 || err != nil {
		return nil, "", err
	}
	switch {
	case len(own) == 0:
		return nil, loadsTable + " has no load of this file", nil
	case !slices.ContainsFunc(own, func(l *pastLoad) bool { return l.rows > 0 }):
		return nil, "", nil
	case t.fileColumn() == "":
		return nil, "it has no column " + fileColumn + ", which the decoder's AddFileName gives", nil
	}
	isOwn := func(source string) bool { return source == file || path.Dir(source) == file }
	names, loaded, isExact := map[string]bool{}, map[[2]string]bool{}, true
	for _, l := range own {
		for _, source := range l.sources {
			if !isOwn(source) {
				isExact = false // the load's count is of other files too
			} else if key := [2]string{l.run, source}; loaded[key] {
				return nil, "one run has loaded it twice with a file of this name", nil
			} else {
				names[path.Base(source)], loaded[key] = true, true
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(names)) {
		for _, l := range h.byTableAndName[[2]string{table, name}] {
			isNamesake := func(source string) bool { return path.Base(source) == name && !isOwn(source) }
			if l.rows > 0 && (!slices.Contains(own, l) || slices.ContainsFunc(l.sources, isNamesake)) {
				return nil, "it has also been loaded with another file named " + name, nil
			}
		}
		count, err := tx.countRowsOf(ctx, t, name)
		if err != nil {
			return nil, "", err
		}
		rows = append(rows, earlierRows{name, count})
	}
	if !fitsLoads(total(rows), isExact, own, passes) {
		return nil, fmt.Sprintf("the number of rows with the file's name in %s, %d, is not the number that was loaded", fileColumn, total(rows)), nil
	}
	return rows, "", nil
}

// fitsLoads reports whether count is the rows of all the loads, or of those since a replay, which has replaced the rest.
func fitsLoads(count int64, isExact bool, own []*pastLoad, passes []state.Receipt) bool {
	var sum int64
	for i, pass := range slices.Backward(passes) {
		for _, l := range own {
			if l.run == pass.Run {
				sum += l.rows
			}
		}
		if (i == 0 || pass.IsReplay()) && (count == sum || !isExact && 0 < count && count < sum) {
			return true
		}
	}
	return false
}
