//go:build interop

package interop

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/flowrun/flowrun/state"
	"github.com/flowrun/flowrun/test/realbinary"
	"github.com/flowrun/flowrun/test/realserver"
	"github.com/flowrun/flowrun/test/tablesuite"
)

// cluster is a server that gives each test a database.
type cluster struct {
	*realserver.Postgres
	count int
}

func (c *cluster) latest() string { return fmt.Sprint("test", c.count) }

func (c *cluster) open(t *testing.T, _ string) tablesuite.Database {
	c.count++
	name := c.latest()
	_, err := c.Query("postgres", "CREATE DATABASE "+name)
	must(t, err)
	return tablesuite.Database{Setting: c.URL(name), Query: func(sql string) (string, error) { return c.Query(name, sql) }}
}

func TestPostgreSQL(t *testing.T) {
	server, err := realserver.StartPostgres("log_connections=on")
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	c := &cluster{Postgres: server}
	// Each of these would break the flows if it counted.
	for name, value := range map[string]string{"PGDATABASE": "none", "PGUSER": "nobody", "PGOPTIONS": "-c search_path=none",
		"PGTZ": "Asia/Tokyo", "PGTARGETSESSIONATTRS": "read-only", "PGREQUIREAUTH": "gss"} {
		t.Setenv(name, value)
	}
	tablesuite.Run(t, c.open)
	for name, test := range map[string]func(*tablesuite.Trial){
		"schemas": c.schemas, "a long statement": c.longStatement, "a silent connection": c.silence,
		"names": c.names, "row-level security": c.rowSecurity, "types": c.types, "refusals": c.refusals, "rights and passwords": c.accounts,
		"one connection": c.connections, "the server crashes": func(x *tablesuite.Trial) { serverCrashes(x, c) }, "flowrun is killed": kills,
	} {
		t.Run(name, func(t *testing.T) { test(tablesuite.NewTrial(t, c.open)) })
	}
}

func (c *cluster) types(x *tablesuite.Trial) {
	x.Decoder["InferTypes"] = true
	x.Loads("a,b,c,d,e,f,g\n1,12.50,true,2026-01-31,2026-01-31T10:00:00,2026-01-31T10:00:00+02:00,x\n")
	x.Gives("SELECT string_agg(udt_name, ' ' ORDER BY column_name) FROM information_schema.columns WHERE table_name = 't'",
		"int8 numeric bool date timestamp timestamptz text")
	x.Decoder["InferTypes"] = false
	x.Loads("f\n2026-01-31 08:00:00\n")
	x.Gives("SELECT b, f AT TIME ZONE 'UTC' FROM t ORDER BY b", "12.50|2026-01-31 08:00:00", "NULL|2026-01-31 08:00:00")
}

func (c *cluster) refusals(x *tablesuite.Trial) {
	x.Exec("CREATE TABLE t (id int UNIQUE DEFERRABLE INITIALLY DEFERRED, price numeric(6,2), code varchar(2), day date, at timestamp, hour time(0), fee money)")
	x.Refuses("code\n"+strings.Repeat("ok\n", 50_000)+"a\x00b\n", "NUL")
	x.Refuses("code\nok\nlong\n", "row 2", "column code", "too long")
	x.Refuses("id\n1.5\n"+strings.Repeat("1\n", 500_000), "row 1", "column id")
	x.Decoder["InferTypes"] = true
	x.Exec("ALTER TABLE t ADD whole bigint")
	x.Refuses("whole\n3.7\n", "column whole") // only a column that flowrun made widens
	x.Decoder["InferTypes"] = false
	x.Refuses("id\n1\n1\n", "(id)=(1)")
	x.Refuses("price\n1.230\n1.234\n", "row 2", "would lose digits")
	x.Refuses("day\n01/02/2026\n", "2026-12-31")
	x.Refuses("day\n2026-01-02T10:00:00\n", "time of day")
	x.Refuses("at\n2026-01-02T10:00:00+02:00\n", "offset")
	x.Refuses("at\n2026-01-02 10:00 PM\n2026-01-02 10:00 PST\n", "row 2", "offset")
	x.Refuses("hour\n10:00:00.000\n10:00:00.7\n", "row 2", "fraction of a second")
	x.Refuses("hour\n10:00+02\n", "offset")
	x.Refuses("fee\n1.005\n", "would lose digits")
	x.Gives("SELECT count(*) FROM t", "0")
}

func (c *cluster) names(x *tablesuite.Trial) {
	long := strings.Repeat("é", 32)
	x.Writer["Table"], x.Writer["Mode"], x.Writer["KeyColumns"] = long, "Upsert", []string{long + "a", "xmin"}
	x.Loads(long + "a," + long + "b,xmin,flowrun_row\n1,old,2,3\n")
	x.Loads("xmin," + strings.ToUpper(long) + "B," + long + "a\n2,new,1\n")
	table := x.Exec("SELECT DISTINCT table_name FROM flowrun_loads")
	x.Gives(`SELECT * FROM "`+table+`"`, "1|new|2|3")
	short := strings.Repeat("é", 27)
	x.Gives("SELECT column_name FROM information_schema.columns WHERE table_name = '"+table+"' ORDER BY ordinal_position",
		short+"_7a94a064", short+"_f012db08", "xmin_", "flowrun_row")
}

func (c *cluster) rowSecurity(x *tablesuite.Trial) {
	x.Loads("shop,n\nsouth,0\n")
	x.Exec(`CREATE USER north PASSWORD 'north'; GRANT INSERT ON flowrun_loads, t TO north;
		ALTER TABLE t ENABLE ROW LEVEL SECURITY, ADD id int GENERATED ALWAYS AS IDENTITY; CREATE POLICY own ON t USING (shop = current_user)`)
	x.Writer["Database"] = strings.Replace(x.Setting, "flowrun:"+c.Password, "north:north", 1)
	x.Put("b.csv", "n,shop\n1,north\n")
	x.Loads("shop,n\nnorth,2\nnorth,2\nnorth,\"a\tb\"\n")
	x.Refuses("shop,n\nnorth,3\nsouth,4\n", "row-level security")
	x.Gives("SELECT n FROM t ORDER BY id", "0", "2", "2", "a\tb", "1")

	x.Exec("GRANT DELETE ON t TO north")
	x.Writer["Mode"] = "Replace"
	x.Loads("shop,n\nnorth,5\n")
	x.Gives("SELECT n FROM t ORDER BY id", "0", "5")

	x.Exec("CREATE VIEW v AS SELECT shop, n FROM t")
	x.Writer["Database"], x.Writer["Table"], x.Writer["Mode"] = x.Setting, "v", "Append"
	x.Loads("shop,n\nwest,6\n")
	x.Gives("SELECT n FROM t ORDER BY id", "0", "5", "6")
}

func (c *cluster) accounts(x *tablesuite.Trial) {
	as := func(password string) {
		x.Writer["Database"] = strings.Replace(x.Setting, "flowrun:"+c.Password, "loader:"+password, 1)
	}
	x.Loads("id\n1\n")
	x.Exec("CREATE USER loader PASSWORD 'old@secret'; GRANT INSERT ON flowrun_loads TO loader")
	as("old%40secret")
	x.Put("a.csv", "id\n2\n")
	x.Source["OnFileError"], x.Source["ErrorFolder"] = "Continue", "failed"
	x.MustFail("permission denied", "grant")
	x.Expect(x.In, map[string]string{"a.csv": "id\n2\n"})

	x.Exec("GRANT INSERT ON t TO loader")
	x.LeaveALoad()
	x.Exec("ALTER USER loader PASSWORD 'new@secret'")
	told := x.MustFail("password authentication failed").Error + x.Log()
	for name, content := range x.Files(x.Options.DataDir) {
		if strings.Contains(content+told, "secret") {
			x.T.Fatalf("the password is in %s or in:\n%s", name, told)
		}
	}
	x.Writer["Database"] = c.URL("postgres")
	x.MustFail("put its settings back")
	as("new%40secret")
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2")
}

func (c *cluster) connections(x *tablesuite.Trial) {
	for i := range 1000 {
		x.Put(fmt.Sprint(i, ".csv"), "id\n1\n")
	}
	x.MustRun()
	if n := strings.Count(c.Log(), "database="+c.latest()+" application_name=flowrun"); n != 1 {
		x.T.Errorf("there were %d connections", n)
	}
	x.Gives("SELECT count(*), count(DISTINCT xmin::text) < 200 FROM t", "1000|t")
}

// crashable is a database server that can be killed.
type crashable interface {
	Kill()
	Restart() error
}

func serverCrashes(x *tablesuite.Trial, c crashable) {
	x.Put("a.csv", "id\n1\n")
	if run := x.RunAndThen(c.Restart); run.Status != state.Succeeded {
		x.T.Fatal(run.Error)
	}
	x.Put("a.csv", "id\n2\n")
	run := x.RunAndThen(func() error { c.Kill(); return nil })
	must(x.T, c.Restart())
	if x.Expect(x.In, map[string]string{"a.csv": "id\n2\n"}); run.Status != state.Failed {
		x.T.Error("the run succeeded with no server")
	}
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2")
}

func kills(x *tablesuite.Trial) {
	shell, random := realbinary.Shell{Dir: x.T.TempDir()}, rand.New(rand.NewPCG(1, 2))
	must(x.T, os.WriteFile(filepath.Join(shell.Dir, "flow.json"), x.JSON(), 0o600))
	realbinary.Path(x.T)
	const rounds, files, rows = 25, 10, 200
	usual := time.Duration(0)
	for round := range rounds {
		for i := range files {
			name := fmt.Sprint(round, "-", i)
			x.Put(name+".csv", "id\n"+strings.Repeat(name+"\n", rows))
		}
		start, process := time.Now(), shell.Start(x.T, "run", "flow.json", "--once")
		if round > 0 {
			time.Sleep(time.Duration(random.Int64N(int64(usual))))
			process.Signal(os.Kill)
		}
		if process.Wait(); round == 0 {
			usual = time.Since(start)
		}
	}
	shell.Run(x.T, 0, "run", "flow.json", "--once")
	x.Expect(x.In, map[string]string{})
	x.Gives("SELECT count(*), min(n), max(n) FROM (SELECT count(*) n FROM t GROUP BY id) files", fmt.Sprintf("%d|%d|%d", rounds*files, rows, rows))
}
