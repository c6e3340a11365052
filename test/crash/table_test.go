package crash

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/test/tablesuite"
)

// database is WriteTable's default SQLite file.
const database = dataDir + "/flowrun.db"

// inDatabase reports whether a file is the database or one of its companions.
func inDatabase(name string) bool { return strings.HasPrefix(name, database) }

// readTable gives the reader the rows that a copy of the database shows now, in place of those it had.
func (w *world) readTable(m image) image {
	if !slices.Contains(w.outputs, database) {
		return m
	}
	dir, shown := w.t.TempDir(), database+"/t"
	for _, f := range m.files {
		if inDatabase(f.path()) {
			w.must(os.WriteFile(filepath.Join(dir, path.Base(f.path())), []byte(f.content), 0o666))
		}
	}
	m.taken = slices.DeleteFunc(slices.Clone(m.taken), func(f file) bool { return f.path() == shown })
	if rows, err := tablesuite.SQLite(dir, path.Base(database)).Query("SELECT id FROM t"); err == nil {
		m.taken = append(m.taken, durableFile(shown, rows, uploadTime))
	} else if !strings.Contains(err.Error(), "no such table") {
		w.must(err)
	}
	return m
}
