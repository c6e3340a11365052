//go:build interop

package interop

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowrun/flowrun/test/realserver"
	"github.com/flowrun/flowrun/test/tablesuite"
)

func TestPostgreSQLReads(t *testing.T) {
	server, err := realserver.StartPostgres("datestyle=German", "timezone=Asia/Tokyo")
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	c := &cluster{Postgres: server}
	tablesuite.RunReads(t, c.open)
	for name, test := range map[string]func(*tablesuite.Trial){
		"types": c.readsTypes, "an open transaction": c.openTransaction, "many rows above an open transaction": c.manyUnsettled, "a long query": c.longQuery,
	} {
		t.Run(name, func(t *testing.T) { test(tablesuite.NewExport(t, c.open)) })
	}
}

// session returns a function that runs statements on one connection, so that a transaction can stay open.
func (c *cluster) session(t *testing.T) func(sql string) {
	conn, err := pgconn.Connect(t.Context(), c.URL(c.latest()))
	must(t, err)
	t.Cleanup(func() { conn.Close(t.Context()) })
	return func(sql string) { must(t, conn.Exec(t.Context(), sql).Close()) }
}

func (*cluster) readsTypes(x *tablesuite.Trial) {
	x.Source["Query"] = `SELECT 12345678901234567890.10 AS n, 0.1::float8 + 0.2 AS f, 'NaN'::numeric AS nan, false AS ok, date '2026-01-31' AS day,
		timestamp '2026-01-31 08:00:00.5' AS local, timestamptz '2026-01-31 10:00+02' AS id, '{"a": [1]}'::jsonb AS j, '\x00ff'::bytea AS raw, '' AS empty, NULL AS none`
	x.Source["LateSeconds"], x.Writer["Path"] = 0, "/out/rows.jsonl"
	x.MustRun()
	x.Expect("out", map[string]string{"rows.jsonl": `{"n":12345678901234567890.10,"f":0.30000000000000004,"nan":"NaN","ok":false,"day":"2026-01-31",` +
		`"local":"2026-01-31T08:00:00.5","id":"2026-01-31T08:00:00Z","j":{"a":[1]},"raw":"\\x00ff","empty":"","none":null}` + "\n"})
	if run := x.MustRun(); run.Rows != 0 {
		x.T.Error("the row came again")
	}
}

// With no time allowed for late rows, only the open transaction keeps the floor down. It has not written yet,
// and the reader has no right but SELECT.
func (c *cluster) openTransaction(x *tablesuite.Trial) {
	x.Exec("CREATE USER reader PASSWORD 'hunter2'; GRANT SELECT ON t TO reader")
	x.Source["Database"], x.Source["LateSeconds"] = strings.Replace(x.Setting, "flowrun:"+c.Password, "reader:hunter2", 1), 0
	slow := c.session(x.T)
	slow("BEGIN")
	x.Exec("INSERT INTO t VALUES (3, 'c')")
	x.Exports("3,c")
	slow("INSERT INTO t VALUES (2, 'late')")
	x.Exec("INSERT INTO t VALUES (4, 'd')")
	x.Exports("4,d")
	slow("COMMIT")
	x.Exports("2,late")
	x.Exec("INSERT INTO t VALUES (1, 'below the floor')")
	x.Exports()
}

func (c *cluster) manyUnsettled(x *tablesuite.Trial) {
	slow := c.session(x.T)
	slow("BEGIN; INSERT INTO t VALUES (0, 'late')")
	x.Exec("INSERT INTO t SELECT generate_series(1, 1000002)")
	if run := x.MustRun(); run.Rows != 1_000_000 || !strings.Contains(x.Log(), "left for a run after its end") {
		x.T.Fatalf("the run gave %d rows", run.Rows)
	}
	x.Collected()
	slow("COMMIT")
	x.Exports("0,late", "1000001,", "1000002,")
	x.Exports()
}

func (*cluster) longQuery(x *tablesuite.Trial) {
	delete(x.Source, "Watermark")
	x.Source["Query"], x.Source["TimeoutSeconds"] = "SELECT 1 AS id FROM pg_sleep(5)", 2
	x.Exports("1")
}
