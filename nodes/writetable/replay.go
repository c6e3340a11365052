package writetable

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/engine/host"
)

// A replay into an Append table deletes the file's earlier rows in the transaction that adds the new ones.
// Which rows those are is settled beforehand, in replayplan.go.

// fileColumn has the name of each row's file, if the decoder has AddFileName.
const fileColumn = "_file"

// earlierRows are the rows of a table that have one name in fileColumn.
type earlierRows struct {
	File  string
	Count int64
}

// replayNotes are the rows that a replay of one file deletes, by the table's name in lower case.
type replayNotes map[string][]earlierRows

func (s *stage) noteReplayed(c *engine.Call) {
	files := c.Replayed()
	if len(files) > 0 && (len(s.replayed) == 0 || s.replayed[len(s.replayed)-1] != files[len(files)-1]) {
		s.replayed = append(s.replayed, files...)
	}
}

// superseded is a file's rows in one table.
type superseded struct {
	file            *host.ReplayFile
	database, table string
}

// supersedeOnce has the load delete its files' earlier rows, unless another load of the run does that before it.
func (s *stage) supersedeOnce(c *engine.Call) {
	for _, file := range s.replayed {
		done, key := engine.PerRunMap[map[superseded]bool](c), superseded{file, s.Ref, strings.ToLower(s.Table)}
		if notes, _ := file.Notes[c.Node()].(replayNotes); !done[key] && notes[key.table] != nil {
			done[key], s.Supersedes = true, append(s.Supersedes, notes[key.table]...)
		}
	}
}

func (tx *transaction) deleteSuperseded(ctx context.Context, l *load) error {
	for _, rows := range l.Supersedes {
		t, err := tx.table(ctx, l.Table)
		if err != nil {
			return err
		}
		count, err := tx.countRowsOf(ctx, t, rows.File)
		if err == nil && count != rows.Count {
			err = fmt.Errorf("the table has %d such rows, and had %d when the replay began; start the replay again", count, rows.Count)
		}
		if err == nil {
			_, err = tx.Query(ctx, "DELETE"+rowsOfFile(t), rows.File)
		}
		if err != nil {
			return fmt.Errorf("delete the earlier rows of %s: %w", rows.File, err)
		}
	}
	return nil
}

func (tx *transaction) countRowsOf(ctx context.Context, t *table, file string) (int64, error) {
	if t.fileColumn() == "" {
		return 0, nil
	}
	found, err := tx.Query(ctx, "SELECT count(*)"+rowsOfFile(t), file)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(found[0][0], 10, 64)
}

func rowsOfFile(t *table) string {
	return " FROM " + quote(t.name) + " WHERE " + quote(t.fileColumn()) + " = $1"
}

// fileColumn returns the table's own spelling of that column, or "". The table may be nil.
func (t *table) fileColumn() string {
	if t == nil {
		return ""
	}
	if i := slices.IndexFunc(t.columns, func(name string) bool { return strings.EqualFold(name, fileColumn) }); i >= 0 {
		return t.columns[i]
	}
	return ""
}
