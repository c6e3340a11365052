// Package tablesuite is the suites that WriteTable and ReadTable pass on every database, and reads SQLite files for tests.
package tablesuite

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/ncruces/go-sqlite3"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// Database is an empty database.
type Database struct {
	// Setting is WriteTable's setting for it.
	Setting string
	// IsMySQL is set where the suite has to do without deferred constraints and indexes on expressions.
	IsMySQL bool
	// Query runs one statement, and returns a line for each row, with bars between the fields.
	Query func(sql string) (string, error)
}

// SQLite returns a database in a data folder.
func SQLite(dataDir, name string) Database {
	return Database{Setting: name, Query: func(sql string) (string, error) {
		conn, err := sqlite3.OpenFlags(filepath.Join(dataDir, name), sqlite3.OPEN_READWRITE|sqlite3.OPEN_CREATE)
		if err != nil {
			return "", err
		}
		defer conn.Close()
		statement, _, err := conn.Prepare(sql)
		if err != nil {
			return "", err
		}
		defer statement.Close()
		var lines []string
		for statement.Step() {
			fields := make([]string, statement.ColumnCount())
			for i := range fields {
				fields[i] = "NULL"
				if statement.ColumnType(i) != sqlite3.NULL {
					fields[i] = statement.ColumnText(i)
				}
			}
			lines = append(lines, strings.Join(fields, "|"))
		}
		return strings.Join(lines, "\n"), statement.Err()
	}}
}

// Trial is a flow that collects CSV files, loads them into the table "t" and deletes them.
type Trial struct {
	*Rig
	Database
	T *testing.T
	// The settings of the nodes, which may be changed between runs.
	Source, Decoder, Writer Settings
}

// Opener makes an empty database for a flow with this data folder.
type Opener func(t *testing.T, dataDir string) Database

// NewTrial returns the flow, on a new database.
func NewTrial(t *testing.T, open Opener) *Trial {
	x := &Trial{Rig: New(t, nodes.Builtin()), T: t, Decoder: Settings{}}
	x.Database = open(t, x.Options.DataDir)
	collect := x.Collect(Settings{"RemotePostProc": "Delete"})
	x.Source, x.Writer = collect.Settings, Settings{"Database": x.Setting, "Table": "t"}
	x.Chain("timer", collect, Node("ReadFile", nil), Node("CsvDecoder", x.Decoder), Node("WriteTable", x.Writer))
	return x
}

// ReadWith puts these nodes in the place of the CSV decoder.
func (x *Trial) ReadWith(readers ...FlowNode) {
	source, rig := x.Nodes[1], New(x.T, nodes.Builtin())
	rig.In, rig.Options.DataDir = x.In, x.Options.DataDir
	x.Rig = rig
	x.Chain("timer", slices.Concat([]FlowNode{source, Node("ReadFile", nil)}, readers, []FlowNode{Node("WriteTable", x.Writer)})...)
}

// Exec runs a statement that must succeed, and returns its rows.
func (x *Trial) Exec(sql string) string {
	x.T.Helper()
	got, err := x.Query(sql)
	if err != nil {
		x.T.Fatalf("%s: %v", sql, err)
	}
	return got
}

// Gives fails the test unless a query has these rows.
func (x *Trial) Gives(sql string, rows ...string) {
	x.T.Helper()
	if got, want := x.Exec(sql), strings.Join(rows, "\n"); got != want {
		x.T.Fatalf("%s gives\n%s\nwant\n%s", sql, got, want)
	}
}

// Loads runs the flow on one new file.
func (x *Trial) Loads(content string) {
	x.T.Helper()
	x.Put("a.csv", content)
	x.MustRun()
}

// Refuses checks that a file is blamed and set aside with these words, and that it blocks nothing.
func (x *Trial) Refuses(content string, words ...string) {
	x.T.Helper()
	x.Source["OnFileError"], x.Source["ErrorFolder"] = "Continue", "failed"
	x.Put("bad.csv", content)
	x.MustFail(append(words, "bad.csv")...)
	if left := x.Files(x.In); len(left) != 1 || len(x.Files(filepath.Join(x.In, "failed"))) != 1 {
		x.T.Fatalf("want only the bad file, set aside; the source has %q", left)
	}
	x.must(os.RemoveAll(filepath.Join(x.In, "failed")))
	x.MustRun()
}

// Run runs the suite.
func Run(t *testing.T, open Opener) {
	for name, test := range map[string]func(*Trial){
		"values arrive as they are":     keepsValues,
		"typed values keep every digit": keepsDigits,
		"columns":                       updatesColumns,
		"no rows":                       noRows,
		"Replace":                       replaces,
		"a replay replaces its rows":    replayReplacesRows,
		"a replay asks before doubling": replayAsks,
		"Replace twice":                 replacesOnce,
		"Replace with a bad part":       replacesWithNoBadPart,
		"Replace with a load per file":  replacesInOneTransaction,
		"Replace by a failed export":    refusesFailedExports,
		"Replace by an empty snapshot":  acceptsEmptySnapshots,
		"a failed export is the first":  refusesAFirstFailedExport,
		"other spellings of a column":   matchesSpellings,
		"a renamed column":              refusesRenamedColumns,
		"JSON keys come and go":         acceptsOtherKeys,
		"an integer column widens":      widensIntegers,
		"too many columns":              refusesWideFiles,
		"Upsert":                        upserts,
		"Upsert into a table in use":    upsertsWithoutIndex,
		"constraints":                   meetsConstraints,
		"a table for each file":         namesTables,
		"many files":                    keepsOrder,
		"a later node fails":            rollsBack,
		"a stop at each write of state": survivesStops,
		"a load that waits":             findsItsDatabase,
		"an older state is restored":    loadsOnceAfterRestore,
		"a replay after a restore":      replaysAfterRestore,
		"set aside, and then a restore": loadsSetAsideFileOnceAfterRestore,
		"Replace after a restore":       replacesRightlyAfterRestore,
		"the first release's loads":     upgradesTheLoadsTable,
	} {
		t.Run(name, func(t *testing.T) { test(NewTrial(t, open)) })
	}
}
