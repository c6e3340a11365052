package writetable

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/nodes/kit/paths"
	"github.com/flowrun/flowrun/state"
)

// After an older state has been restored, the source takes files again whose rows the table has. So each load
// lists its files in the table of loads, and the state notes the id of the flow's newest load. A later
// load of the flow in that table is an orphan: the state has lost it, and its files are not loaded again.
const (
	newestTable  state.Table = "newest-loads" // by database and partition
	orphansTable state.Table = "orphan-loads" // by database, file and load

	// orphanLifetime is how long an orphan's files are waited for. Most never come, as the source has removed them.
	orphanLifetime = 35 * 24 * time.Hour
)

// orphan is one file of a load that the state has lost.
type orphan struct {
	Load  string
	Files int // of that load
	Found time.Time
}

// earlierLoads is what a run knows of its flow's earlier loads into one database.
type earlierLoads struct {
	flow    string // starts the column files in each of the flow's loads
	prefix  string // of the keys in the state
	newest  string
	orphans map[string][]orphan // by fingerprint
}

// fingerprint identifies the rows that the current version of the source file gives a table. It is empty without a file,
// and in a replay that is meant to load the same file again.
func (n *node) fingerprint(c *engine.Call, table, source string) string {
	file := c.File()
	if file == nil || n.loadsAgain(c) || file.ModifiedDateTime.IsZero() {
		return ""
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %d %d", strings.ToLower(table), source, file.Url, file.Size, file.ModifiedDateTime.UnixNano()))
	return hex.EncodeToString(sum[:12])
}

// loadsAgain is true of every replay but the first Append of a file that was set aside or skipped. That one
// stands for the source's own load, so neither may repeat it after a restore.
func (n *node) loadsAgain(c *engine.Call) bool {
	wasDelivered := func(file *host.ReplayFile) bool { return len(file.Passes) > 0 }
	return c.IsReplay() && (n.Mode != Append || slices.ContainsFunc(c.Replayed(), wasDelivered))
}

// skipOrphans takes the rows out of a load that the table has from orphans, and notes the load as the newest.
// It reports whether nothing is left to do.
func skipOrphans(c *engine.Call, database *session, l *load) (done bool, err error) {
	var files []string
	for _, p := range l.Parts {
		files = append(files, p.file)
	}
	if files = slices.DeleteFunc(slices.Compact(files), func(file string) bool { return file == "" }); len(files) == 0 {
		return false, nil
	}
	histories := engine.PerRunMap[map[*session]*earlierLoads](c)
	if histories[database] == nil {
		if histories[database], err = readHistory(c, database, l.Ref); err != nil {
			return false, err
		}
	}
	h := histories[database]
	h.newest = max(h.newest, l.ID)
	c.Ledger().Set(h.newestChange(c))

	loaded := h.claim(c, l, files)
	for i := range l.Parts {
		_, l.Parts[i].Loaded = loaded[l.Parts[i].file]
	}
	if len(loaded) > 0 {
		c.Log().Info("the table has these rows from a load that the restored state does not know, so they are not loaded again", "table", l.Table, "files", len(loaded))
	}
	if !slices.ContainsFunc(l.Parts, func(p part) bool { return !p.Loaded }) {
		l.ID = loaded[files[0]] // which the database has, so the step does nothing
		return true, nil
	}
	l.Files = h.flow + " " + strings.Join(slices.DeleteFunc(files, func(file string) bool { return loaded[file] != "" }), " ")
	return false, nil
}

// claim uses up an orphan for each of the files that has one, and returns the ids of the loads that still stand for them.
func (h *earlierLoads) claim(c *engine.Call, l *load, files []string) (loaded map[string]string) {
	loaded = map[string]string{}
	missing := map[string]int{} // how many of each orphan's files are not in this load
	for _, file := range files {
		orphans := h.orphans[file]
		if len(orphans) == 0 {
			continue
		}
		first := orphans[0]
		h.orphans[file], loaded[file] = orphans[1:], first.Load
		c.Ledger().Undo(func() { h.orphans[file] = append(h.orphans[file], first) })
		c.Ledger().Set(state.Change{Table: orphansTable, Key: h.prefix + file + "/" + first.Load})
		if _, counted := missing[first.Load]; !counted {
			missing[first.Load] = first.Files
		}
		missing[first.Load]--
	}
	// A Replace empties the table. It may leave out an earlier delivery, but never a part of its own.
	for file, id := range loaded {
		if l.snapshot && (missing[id] > 0 || c.Ledger().InUnit()) {
			delete(loaded, file)
		}
	}
	return loaded
}

func (h *earlierLoads) newestChange(c *engine.Call) state.Change {
	return state.Change{Table: newestTable, Key: fmt.Sprint(h.prefix, c.Partition().Number), Value: []byte(h.newest)}
}

// readHistory looks for new orphans in the database, and stores them with the earlier ones.
func readHistory(c *engine.Call, database *session, ref string) (*earlierLoads, error) {
	h := &earlierLoads{flow: paths.Digest(c.FlowName()), prefix: paths.Digest(ref) + "/", orphans: map[string][]orphan{}}
	if err := h.readNewest(c); err != nil {
		return nil, err
	}
	later, err := database.loadsAfter(c, h.flow, h.newest)
	if err == nil && len(later) > 0 {
		err = h.readNewest(c) // another partition may have made them meanwhile
	}
	if err != nil {
		return nil, err
	}
	var changes []state.Change
	known := h.newest
	for _, row := range slices.DeleteFunc(later, func(row []string) bool { return row[0] <= known }) {
		id, files := row[0], strings.Fields(row[1])[1:]
		value, _ := json.Marshal(orphan{id, len(files), time.Now()}) // it always encodes
		for _, file := range files {
			changes = append(changes, state.Change{Table: orphansTable, Key: h.prefix + file + "/" + id, Value: value})
		}
		h.newest = max(h.newest, id)
	}
	if len(changes) > 0 {
		if err := c.Ledger().WriteNow(append(changes, h.newestChange(c))...); err != nil {
			return nil, err
		}
	}
	return h, c.Ledger().Scan(orphansTable, h.prefix, func(key string, value []byte) bool {
		var o orphan
		if file, _, _ := strings.Cut(key[len(h.prefix):], "/"); json.Unmarshal(value, &o) == nil && time.Since(o.Found) < orphanLifetime {
			h.orphans[file] = append(h.orphans[file], o)
		} else {
			c.Ledger().Note(state.Change{Table: orphansTable, Key: key})
		}
		return true
	})
}

// readNewest finds the id up to which the state knows the flow's loads. The database may have had another
// address, and a state with no load yet knows all until its first run. Ids of loads and of runs sort by time.
func (h *earlierLoads) readNewest(c *engine.Call) (err error) {
	var here, anywhere string
	err = c.Ledger().Scan(newestTable, "", func(key string, id []byte) bool {
		anywhere = max(anywhere, string(id))
		if strings.HasPrefix(key, h.prefix) {
			here = max(here, string(id))
		}
		return true
	})
	if h.newest = cmp.Or(here, anywhere); h.newest == "" && err == nil {
		h.newest, err = state.OldestRun(c.Ledger())
	}
	h.newest = cmp.Or(h.newest, c.RunID())
	return err
}

// loadsAfter returns the id and the files of each of a flow's later loads. It finds none for a user who may
// not read the table of loads, nor in one that the first release made, which it gives the column for the files.
func (s *session) loadsAfter(ctx context.Context, flow, id string) (later [][]string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.rollBack()
	if err := s.begin(ctx); err != nil {
		return nil, err
	}
	t, err := s.tx.table(ctx, loadsTable)
	// A refusal of these statements is no fault. A lost connection is, and fails the last one too.
	end := "ROLLBACK"
	if t != nil && listsFiles(t) {
		later, _ = s.conn.Query(ctx, "SELECT id, files FROM "+loadsTable+" WHERE id > $1 AND files LIKE $2", id, flow+" %")
	} else if t != nil {
		_, _ = s.conn.Query(ctx, "ALTER TABLE "+loadsTable+" ADD COLUMN files "+s.conn.typeName(textKind))
		end = "COMMIT"
	}
	if err == nil {
		_, err = s.conn.Query(ctx, end)
	}
	if err != nil {
		s.disconnect()
		return nil, connectError(s.address, err)
	}
	s.tx = nil
	return later, nil
}

func listsFiles(loads *table) bool { return slices.Contains(loads.columns, "files") }
