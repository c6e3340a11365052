package readtable_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/host"
	"github.com/flowrun/flowrun/internal/flowtest"
	"github.com/flowrun/flowrun/nodes/readtable"
	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/store"
	"github.com/flowrun/flowrun/test/tablesuite"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sqlite(t *testing.T, dataDir string) tablesuite.Database {
	must(t, os.MkdirAll(dataDir, 0o777))
	return tablesuite.SQLite(dataDir, "shop.db")
}

func TestSQLite(t *testing.T) { tablesuite.RunReads(t, sqlite) }

func TestValuesKeepTheirTypes(t *testing.T) {
	x := tablesuite.NewExport(t, sqlite)
	x.Exec("CREATE TABLE typed (id INTEGER, price NUMERIC, ok BOOLEAN, zip TEXT, raw BLOB, missing TEXT)")
	x.Exec("INSERT INTO typed VALUES (9007199254740993, 0.1, 1, '00417', x'00ff', NULL)")
	x.Source["Query"], x.Writer["Path"] = "SELECT * FROM typed", "/out/rows.jsonl"
	x.MustRun()
	x.Expect("out", map[string]string{"rows.jsonl": `{"id":9007199254740993,"price":0.1,"ok":true,"zip":"00417","raw":"\\x00ff","missing":null}` + "\n"})
}

func TestTimesAsSQLiteWritesThem(t *testing.T) {
	x := tablesuite.NewExport(t, sqlite)
	x.Source["Watermark"], x.Source["LateSeconds"] = "note", 0
	x.Exec("INSERT INTO t VALUES (1, '2026-01-31 08:00:00')")
	x.Exports("1,2026-01-31 08:00:00")
	x.Exec("INSERT INTO t VALUES (2, '2026-01-31 09:00:00')")
	x.Exports("2,2026-01-31 09:00:00")
	x.Exec("INSERT INTO t VALUES (3, '2026-01-31T08:30:00')")
	x.MustFail("not all in one form")
}

func TestAMissingFileIsNotCreated(t *testing.T) {
	x := tablesuite.NewExport(t, sqlite)
	x.Source["Database"] = "/typo.db"
	x.MustFail("/typo.db", "no such file")
}

func TestAForgottenWatermarkGivesEveryRowAgain(t *testing.T) {
	x := tablesuite.NewExport(t, sqlite)
	x.Exec("INSERT INTO t VALUES (1, 'a')")
	x.Exports("1,a")
	owned, err := state.Own(x.Options.DataDir, "test")
	must(t, err)
	if all, err := readtable.List(owned); err != nil || len(all) != 1 || all[0].Highest != "1" {
		t.Errorf("the watermarks are %v, %v", all, err)
	}
	_, err = readtable.Forget(owned, "ReadTable")
	must(t, err)
	must(t, owned.Close())
	x.Exports("1,a")
}

func TestTrialsMoveNothing(t *testing.T) {
	x := tablesuite.NewExport(t, sqlite)
	x.Exec("INSERT INTO t VALUES (1, 'a')")
	dataDir := x.Options.DataDir
	x.Options.Sandbox = host.DryRun()
	x.Exports()

	x.Options.DataDir, x.Options.Sandbox = t.TempDir(), host.TestRun(state.Memory(), nil)
	x.Options.Sandbox.Sampling = func(host.SourcePath) host.Sampling {
		return host.Sampling{DataDir: dataDir, Limit: func(all []store.Entry) []store.Entry { return all }}
	}
	if run := x.MustRun(); run.Rows != 1 {
		t.Errorf("the test run read %d rows", run.Rows)
	}

	x.Options.DataDir, x.Options.Sandbox = dataDir, nil
	x.Exports("1,a")
}

func TestAFlowTestBuildsItsDatabase(t *testing.T) {
	for script, query := range map[string]string{
		"CREATE TABLE t (id INTEGER); INSERT INTO t VALUES (1), (2)":                                     "SELECT * FROM t WHERE id > 1",
		"CREATE TABLE result_of_readtable (id INTEGER); INSERT INTO result_of_readtable VALUES (2);\r\n": "SELECT id::int FROM sales.t",
	} {
		x := tablesuite.NewExport(t, sqlite)
		x.Source["Database"], x.Source["Query"], x.Writer["Path"] = "=Secrets.Unset", query, "/rows.jsonl"
		dir := t.TempDir()
		caseDir := filepath.Join(dir, "flow.tests", "one")
		must(t, os.MkdirAll(caseDir, 0o777))
		must(t, os.WriteFile(filepath.Join(dir, "flow.json"), x.JSON(), 0o600))
		must(t, os.WriteFile(filepath.Join(caseDir, "database.sql"), []byte(script), 0o600))
		cases, err := flowtest.Cases(filepath.Join(dir, "flow.json"))
		must(t, err)
		result, err := cases[0].Run(t.Context(), x.Options, true)
		if err != nil || result.Problem != "" {
			t.Fatal(result.Problem, err)
		}
		x.Expect(filepath.Join(caseDir, "expected", "data-folder"), map[string]string{"rows.jsonl": `{"id":2}` + "\n"})
	}
}

func TestSettingsThatNeedAWatermark(t *testing.T) {
	x := tablesuite.NewExport(t, sqlite)
	x.Nodes[1].Settings = Settings{"Query": "SELECT 1", "KeyColumns": "id"}
	if _, problems := x.Load(); len(problems) != 1 || !strings.Contains(problems[0].Message, "without a Watermark") {
		t.Error(problems)
	}
}
