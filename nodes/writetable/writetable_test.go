package writetable_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"

	. "github.com/flowrun/flowrun/engine/enginetest"
	"github.com/flowrun/flowrun/engine/runner"
	"github.com/flowrun/flowrun/test/tablesuite"
)

func sqlite(t *testing.T, dataDir string) tablesuite.Database {
	if err := os.MkdirAll(dataDir, 0o777); err != nil {
		t.Fatal(err)
	}
	return tablesuite.SQLite(dataDir, "flowrun.db")
}

func TestSQLite(t *testing.T) { tablesuite.Run(t, sqlite) }

func TestSQLiteIsTheDefaultAndHasTypes(t *testing.T) {
	x := tablesuite.NewTrial(t, sqlite)
	delete(x.Writer, "Database")
	x.Decoder["InferTypes"] = true
	x.Loads("n,price,ok,day\n1,0.30000000000000004,true,2026-01-31\n")
	x.Gives("SELECT typeof(n), price = 0.1 + 0.2, ok, typeof(day) FROM t", "integer|1|1|text")
	x.Refuses("price\n0.12345678901234567890\n", "would lose digits")
}

func TestReadersSeeTheOldRowsUntilTheCommit(t *testing.T) {
	x := tablesuite.NewTrial(t, sqlite)
	x.Writer["Mode"] = "Replace"
	x.Loads("id\nold\n")
	x.Put("a.csv", "id\nnew\n")
	var seen string
	x.RunAndThen(func() (err error) {
		seen, err = x.Query("SELECT id FROM t")
		return err
	})
	if x.Gives("SELECT id FROM t", "new"); seen != "old" {
		t.Errorf("a reader saw %q", seen)
	}
}

func TestValidation(t *testing.T) {
	for want, settings := range map[string]Settings{
		"Upsert needs":           {"Mode": "Upsert"},
		"only Upsert":            {"KeyColumns": "id"},
		"given twice":            {"Mode": "Upsert", "KeyColumns": []string{"id", "ID"}},
		"Recreate drops":         {"SchemaUpdate": "Recreate"},
		"before a run starts":    {"Database": "=File.FileName"},
		"in the data folder":     {"Database": "oracle://u:hunter2@h/d"},
		"a schema is a database": {"Database": "mysql://u:hunter2@h/d", "Schema": "b"},
		"%40":                    {"Database": "postgres://u:hunter2/x@h/d"},
		"lacks the user":         {"Database": "postgres://u:hunter2@h"},
		"the dot is part of":     {"Database": "postgres://u:hunter2@h/d", "Table": "a.b"},
		"SQLite has no":          {"Schema": "sales"},
		"remove one of them":     {"Database": "postgres://u:hunter2@h/d?search_path=a", "Schema": "b"},
		"names no file":          {"Database": "/tables/"},
	} {
		x := tablesuite.NewTrial(t, sqlite)
		x.Nodes[len(x.Nodes)-1].Settings = settings
		_, problems := x.Load()
		if len(problems) != 1 || !strings.Contains(problems[0].Message, want) || strings.Contains(problems[0].Message, "hunter2") {
			t.Errorf("%v: want %q, got %v", settings, want, problems)
		}
	}
}

func TestFlowsCreateOneFileTogether(t *testing.T) {
	const flows = 4
	for range 5 {
		dataDir, start := t.TempDir(), make(chan struct{})
		var runs sync.WaitGroup
		var x *tablesuite.Trial
		for i := range flows {
			x = tablesuite.NewTrial(t, func(t *testing.T, _ string) tablesuite.Database { return sqlite(t, dataDir) })
			name := fmt.Sprint("flow", i)
			x.Options.DataDir, x.Source["LocalFileGroup"] = dataDir, "/"+name
			x.Put("a.csv", "id\n1\n")
			flow, problems := runner.Load("flow.json", bytes.Replace(x.JSON(), []byte(`"test"`), []byte(`"`+name+`"`), 1), x.Options)
			if flow == nil || flow.Open() != nil {
				t.Fatal("the flow does not open: ", problems)
			}
			runs.Go(func() {
				defer flow.Close()
				<-start
				if problem := flow.RunOnce(t.Context())[0].Error; problem != "" {
					t.Error(problem)
				}
			})
		}
		close(start)
		runs.Wait()
		x.Gives("SELECT count(*) FROM t", fmt.Sprint(flows))
	}
}

// SQLite refuses the switch to WAL at once, whatever its busy timeout, while another connection writes.
func TestALoadWaitsForWhoeverIsCreatingTheFile(t *testing.T) {
	x := tablesuite.NewTrial(t, sqlite)
	other, err := sqlite3.Open(filepath.Join(x.Options.DataDir, "flowrun.db"))
	if err != nil {
		t.Fatal(err)
	}
	if err := other.Exec("BEGIN IMMEDIATE"); err != nil {
		t.Fatal(err)
	}
	time.AfterFunc(time.Second, func() { other.Close() })
	x.Loads("id\n1\n")
	x.Gives("SELECT id FROM t", "1")
}
