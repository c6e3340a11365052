package tablesuite

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/nodes"
)

// NewExport returns a flow that writes the new rows of the table "t", by their id, to a CSV file for each run.
// Its Source is the ReadTable node's settings.
func NewExport(t *testing.T, open Opener) *Trial {
	x := &Trial{Rig: New(t, nodes.Builtin()), T: t}
	x.Database = open(t, x.Options.DataDir)
	x.Source = Settings{"Database": x.Setting, "Query": "SELECT * FROM t;", "Watermark": "ID"}
	x.Writer = Settings{"Path": "/out/%RUNID%.csv"}
	x.Chain("timer", Node("ReadTable", x.Source), Node("WriteRecords", x.Writer))
	x.Exec("CREATE TABLE t (id integer, note varchar(20))")
	return x
}

// Collected removes the flow's outputs, and returns their rows without the headers.
func (x *Trial) Collected() (rows []string) {
	files := x.Files("out")
	for _, name := range slices.Sorted(maps.Keys(files)) {
		lines := strings.Split(strings.TrimSpace(strings.ReplaceAll(files[name], "\r", "")), "\n")
		if len(lines) == 1 && x.Source["Watermark"] != nil {
			x.T.Fatal("a run without new rows has written a file")
		}
		rows = append(rows, lines[1:]...)
		x.must(os.Remove(filepath.Join(x.Options.DataDir, "out", name)))
	}
	return rows
}

// Exports runs the flow, and fails the test unless it writes exactly these rows.
func (x *Trial) Exports(want ...string) {
	x.T.Helper()
	x.MustRun()
	if got := x.Collected(); !slices.Equal(got, want) {
		x.T.Fatalf("the run gives %.20q, want %q", got[:min(len(got), 20)], want)
	}
}

// RunReads runs the suite that ReadTable passes on every database.
func RunReads(t *testing.T, open Opener) {
	for name, test := range map[string]func(*Trial){
		"only new rows":                 readsNewRows,
		"no watermark":                  readsAllRows,
		"a late row":                    findsLateRows,
		"rows that share a value":       readsTies,
		"times and keys":                readsByTime,
		"a renamed node":                survivesRenaming,
		"other columns, another table":  survivesEdits,
		"a later node fails":            keepsWatermarkOnFailure,
		"a stop at each write of state": readsThroughStops,
		"refusals":                      refusesQueries,
		"a large table":                 readsLargeTables,
	} {
		t.Run(name, func(t *testing.T) { test(NewExport(t, open)) })
	}
}

func readsNewRows(x *Trial) {
	x.Exports()
	x.Exec("INSERT INTO t VALUES (10, 'é'), (9, NULL)")
	x.Exports("9,", "10,é")
	x.Exports()
	x.Exec("UPDATE t SET note = 'updated'")
	x.Exec("INSERT INTO t VALUES (11, 'new')")
	x.Exports("11,new")
	x.Source["LateSeconds"] = 0
	x.Exports()
	x.Exec("DELETE FROM t")
	x.Exports()
	x.Exec("INSERT INTO t VALUES (100, 'last')")
	x.Exports("100,last")
}

func readsAllRows(x *Trial) {
	delete(x.Source, "Watermark")
	x.Source["Query"] = "SELECT id FROM t ORDER BY id DESC -- newest first"
	x.MustRun()
	if files := x.Files("out"); len(files) != 1 || len(x.Collected()) != 0 {
		x.T.Fatalf("an empty result gives %q, want a header", files)
	}
	x.Exec("INSERT INTO t VALUES (1, 'a'), (2, 'b')")
	x.Exports("2", "1")
	x.Exports("2", "1")
}

func findsLateRows(x *Trial) {
	x.Exec("INSERT INTO t VALUES (2, 'b'), (5, 'e')")
	x.Exports("2,b", "5,e")
	x.Exports()
	x.Exec("INSERT INTO t VALUES (1, 'late'), (4, 'late'), (6, 'f')")
	x.Exports("1,late", "4,late", "6,f")
	x.Source["LateSeconds"] = 0
	x.Exports()
	x.Exec("INSERT INTO t VALUES (3, 'too late'), (7, 'g')")
	x.Exports("7,g")
}

func readsTies(x *Trial) {
	x.Source["LateSeconds"] = 0
	x.Exec("INSERT INTO t VALUES (1, 'a')")
	x.Exports("1,a")
	x.Exec("DELETE FROM t")
	x.Exec("INSERT INTO t VALUES (1, 'first'), (1, 'a')") // the new row comes before the known one
	x.Exports("1,first")
	x.Exec("INSERT INTO t VALUES (1, 'a')")
	x.Exports("1,a")
	x.Exec("DELETE FROM t")
	x.Exec("INSERT INTO t VALUES (1, 'alone')")
	x.Exports("1,alone")
	x.Exports()
}

func readsByTime(x *Trial) {
	x.Exec("CREATE TABLE days (id integer, day date, note text)")
	x.Source["Query"], x.Source["Watermark"], x.Source["LateSeconds"] = "SELECT * FROM days", "day", 0
	x.Exec("INSERT INTO days VALUES (1, '2026-01-30', 'a'), (2, '2026-01-31', 'b')")
	x.Exports("1,2026-01-30,a", "2,2026-01-31,b")
	x.Exec("UPDATE days SET note = 'changed'")
	x.Exports("2,2026-01-31,changed")
	x.Source["KeyColumns"] = "id"
	x.Exports()
	x.Exec("UPDATE days SET note = 'again'")
	x.Exec("INSERT INTO days VALUES (3, '2026-01-31', 'c')")
	x.Exports("3,2026-01-31,c")
	x.Exec("INSERT INTO days VALUES (4, '9999-12-31', 'never')")
	x.MustFail("9999-12-31", "future")
}

func survivesRenaming(x *Trial) {
	x.Exec("CREATE TABLE other (id integer)")
	x.Exec("INSERT INTO t VALUES (7, 'a')")
	x.Exec("INSERT INTO other VALUES (1)")
	other := Settings{"Database": x.Setting, "Query": "SELECT * FROM other", "Watermark": "ID"}
	build := func(first, second FlowNode) {
		rig := New(x.T, nodes.Builtin())
		rig.Options.DataDir, x.Rig = x.Options.DataDir, rig
		for _, source := range []FlowNode{first, second} {
			x.Chain("timer", source, Node("WriteRecords", Settings{"Path": "/out/" + source.ID + "%RUNID%.csv"}).As("write"+source.ID))
		}
	}
	build(Node("ReadTable", x.Source).As("a"), Node("ReadTable", other).As("b"))
	x.Exports("7,a", "1")
	x.Exec("INSERT INTO other VALUES (2)")
	build(Node("ReadTable", other).As("a"), Node("ReadTable", x.Source).As("renamed"))
	x.Exports("2")
}

func survivesEdits(x *Trial) {
	x.Exec("INSERT INTO t VALUES (5, 'a'), (5, 'b')")
	x.MustRun()
	x.Collected()
	x.Exec("ALTER TABLE t ADD more integer DEFAULT 1")
	x.Exports()
	x.Source["Query"], x.Source["LateSeconds"] = "SELECT id, more FROM t", 0
	x.Exec("INSERT INTO t VALUES (6, 'c', 2)")
	x.Exports("6,2")
	x.Source["Query"] = "SELECT more AS id FROM t"
	x.MustFail("has reached 6", "forget-bookmark test readtable")
}

func keepsWatermarkOnFailure(x *Trial) {
	x.Exec("INSERT INTO t VALUES (1, 'a')")
	x.Chain("readtable", Node("WriteTable", Settings{"Database": x.Setting, "Table": "copied"}))
	x.Exec("CREATE TABLE copied (id integer, note integer)")
	x.MustFail("no number")
	x.Exec("DROP TABLE copied")
	x.Exports("1,a")
	x.Exports()
	x.Gives("SELECT * FROM copied", "1|a")
}

func readsThroughStops(x *Trial) {
	for point, stopped := 0, true; stopped; point++ {
		x.Exec(fmt.Sprintf("INSERT INTO t VALUES (%d, 'x')", point))
		stopped = x.stopAt(point)
		x.Exports(fmt.Sprint(point, ",x"))
	}
}

func refusesQueries(x *Trial) {
	x.Exec("INSERT INTO t VALUES (1, '10')")
	x.Source["LateSeconds"] = 0
	x.Exports("1,10")
	x.Exec("INSERT INTO t VALUES (NULL, '9')")
	x.MustFail("no value in ID", "IS NOT NULL")
	x.Source["Watermark"] = "note"
	x.MustFail("numbers as text", "CAST(note AS DECIMAL(38))")
	x.Source["Query"] = "SELECT CAST(note AS DECIMAL(38)) AS note FROM t"
	x.Exports("9", "10")
	x.Source["Watermark"] = "nite"
	x.MustFail("Watermark", "nite", "did you mean note")
	delete(x.Source, "Watermark")
	delete(x.Source, "LateSeconds")
	for _, query := range []string{"DELETE FROM t RETURNING id", "SELECT 1; DELETE FROM t", "DROP TABLE t", "SELECT id, id FROM t", "SELECT * FROM missing"} {
		x.Source["Query"] = query
		x.MustFail("Query")
	}
	x.Gives("SELECT count(*) FROM t", "2")
}

// The floor rises within one run, and rows near the top can still come late.
func readsLargeTables(x *Trial) {
	x.Exec("CREATE TABLE digits (d integer)")
	x.Exec("INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7)")
	x.Exec(`INSERT INTO t (id) SELECT 2 * (a.d + 8 * b.d + 64 * c.d + 512 * d.d + 4096 * e.d + 32768 * f.d)
		FROM digits a, digits b, digits c, digits d, digits e, digits f`)
	if run := x.MustRun(); run.Rows != 1<<18 || len(x.Collected()) != 1<<18 {
		x.T.Fatalf("the run gave %d rows", run.Rows)
	}
	x.Exec("INSERT INTO t VALUES (1, 'too late'), (324289, 'late')")
	x.Exports("324289,late")
}
