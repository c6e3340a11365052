//go:build interop

package interop

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"

	"github.com/go-sql-driver/mysql"

	"github.com/flowrun/flowrun/test/realserver"
	"github.com/flowrun/flowrun/test/tablesuite"
)

// mariaDB is a server that gives each test a database.
type mariaDB struct {
	*realserver.MariaDB
	count  int
	latest *sql.DB
}

func (m *mariaDB) connect(t *testing.T, name string) *sql.DB {
	config := mysql.NewConfig()
	config.User, config.Passwd, config.Addr, config.DBName, config.Logger = "flowrun", m.Password, m.Address, name, &mysql.NopLogger{}
	config.Params = map[string]string{"sql_mode": "'ANSI_QUOTES'", "time_zone": "'+00:00'"}
	must(t, config.Apply(mysql.TinyInt1IsBool(false)))
	connector, err := mysql.NewConnector(config)
	must(t, err)
	db := sql.OpenDB(connector)
	t.Cleanup(func() { db.Close() })
	return db
}

func (m *mariaDB) open(t *testing.T, _ string) tablesuite.Database {
	m.count++
	name := fmt.Sprint("test", m.count)
	_, err := m.connect(t, "").ExecContext(t.Context(), "CREATE DATABASE "+name+" CHARACTER SET utf8mb4")
	must(t, err)
	db := m.connect(t, name)
	m.latest = db
	return tablesuite.Database{Setting: m.URL(name), IsMySQL: true, Query: func(query string) (string, error) { return queryLines(t.Context(), db, query) }}
}

// queryLines gives decimals without the zeros that pad them to their column's scale.
func queryLines(ctx context.Context, db *sql.DB, query string) (string, error) {
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, _ := rows.ColumnTypes() // a statement that is no query has none
	var lines []string
	for rows.Next() {
		targets, fields := make([]any, len(columns)), make([]string, len(columns))
		for i := range targets {
			targets[i] = &sql.NullString{}
		}
		if err := rows.Scan(targets...); err != nil {
			return "", err
		}
		for i, target := range targets {
			switch value := target.(*sql.NullString); {
			case !value.Valid:
				fields[i] = "NULL"
			case columns[i].DatabaseTypeName() == "DECIMAL" && strings.Contains(value.String, "."):
				fields[i] = strings.TrimSuffix(strings.TrimRight(value.String, "0"), ".")
			default:
				fields[i] = value.String
			}
		}
		lines = append(lines, strings.Join(fields, "|"))
	}
	return strings.Join(lines, "\n"), rows.Err()
}

func TestMariaDB(t *testing.T) {
	// Each of these defaults would break the flows if it counted.
	server, err := realserver.StartMariaDB("--sql-mode=NO_BACKSLASH_ESCAPES", "--default-time-zone=+09:00", "--local-infile=0")
	must(t, err)
	t.Cleanup(func() { must(t, server.Stop()) })
	m := &mariaDB{MariaDB: server}
	tablesuite.Run(t, m.open)
	tablesuite.RunReads(t, m.open)
	for name, test := range map[string]func(*tablesuite.Trial){
		"types": m.types, "values that would change": m.refusals, "keys": m.keys, "a new column commits nothing": m.newColumn, "Recreate": m.recreate,
		"TLS and rights": m.accounts, "flowrun is killed": kills, "a long statement": m.longStatement,
		"the server crashes": func(x *tablesuite.Trial) { serverCrashes(x, m) },
	} {
		t.Run(name, func(t *testing.T) { test(tablesuite.NewTrial(t, m.open)) })
	}
	for name, test := range map[string]func(*tablesuite.Trial){"types that are read": m.readsTypes, "an open transaction": m.openTransaction} {
		t.Run(name, func(t *testing.T) { test(tablesuite.NewExport(t, m.open)) })
	}
}

func (*mariaDB) types(x *tablesuite.Trial) {
	x.Decoder["InferTypes"] = true
	x.Loads("a,b,c,d,e,f,g\n1,12.50,true,2026-01-31,2026-01-31T10:00:00,2050-01-31T10:00:00+02:00,🙂 it's \\'\n")
	x.Gives("SELECT group_concat(data_type ORDER BY column_name) FROM information_schema.columns WHERE table_name = 't' AND table_schema = database()",
		"bigint,decimal,tinyint,date,datetime,datetime,longtext")
	x.Gives("SELECT * FROM t", `1|12.5|1|2026-01-31|2026-01-31 10:00:00.000000|2050-01-31 08:00:00.000000|🙂 it's \'`)
}

func (*mariaDB) refusals(x *tablesuite.Trial) {
	x.Exec("CREATE TABLE t (id int, price decimal(6,2), code varchar(2), day date, at datetime, old text CHARACTER SET latin1, size enum('S', 'L'))")
	x.Refuses("code\n"+strings.Repeat("ok\n", 100_000)+"long\nok\n", "row 100001", "too long")
	x.Refuses("id\n1.5\n", "would lose digits")
	x.Refuses("id\n1\n3000000000\n", "row 2", "Out of range")
	x.Refuses("price\n1.230\n1.234\n", "row 2", "would lose digits")
	x.Refuses("day\n2026-02-30\n", "row 1")
	x.Refuses("day\n2026-01-02T10:00:00\n", "time of day")
	x.Refuses("at\n2026-01-02T10:00:00+02:00\n", "offset")
	x.Refuses("at\n2026-01-02T10:00:00.5\n", "fraction of a second")
	x.Refuses("old\nЖ\n", "row 1")
	x.Refuses("size\nM\n", "row 1")
	x.Gives("SELECT count(*) FROM t", "0")
	x.Exec("ALTER TABLE t ENGINE = MyISAM")
	x.Put("a.csv", "id\n1\n")
	x.MustFail("MyISAM", "ENGINE = InnoDB")
}

func (*mariaDB) keys(x *tablesuite.Trial) {
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", "id"
	x.Loads("id,mail\na,1\nA,2\nä,3\n\"a \",4\n")
	x.Exec("ALTER TABLE t MODIFY mail varchar(20) UNIQUE")
	x.Refuses("id,mail\na,5\nb,2\n", "row 2", "another key")
	x.Gives("SELECT * FROM t ORDER BY mail", "a|1", "A|2", "ä|3", "a |4")
}

// The first file's rows are in the open transaction when the second needs ALTER TABLE, and the third fails the batch.
func (*mariaDB) newColumn(x *tablesuite.Trial) {
	x.Loads("id\nold\n")
	x.Writer["Mode"], x.Writer["BatchScope"] = "Replace", "readfile"
	x.Put("a.csv", "id\n1\n")
	x.Put("b.csv", "id,more\n2,x\n")
	x.Put("c.csv", "id\n\"never closed\n")
	x.MustFail("c.csv")
	x.Gives("SELECT * FROM t", "old|NULL")
	x.Put("c.csv", "id,more,most\n3,y,z\n")
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2", "3")
}

func (*mariaDB) recreate(x *tablesuite.Trial) {
	const tables = "SELECT table_name FROM information_schema.tables WHERE table_schema = database() ORDER BY 1"
	x.Loads("id\nold\n")
	x.Writer["Mode"], x.Writer["SchemaUpdate"], x.Writer["BatchScope"] = "Replace", "Recreate", "readfile"
	x.Put("a.csv", "id,n\n1,1\n")
	x.Put("b.csv", "id\n\"never closed\n")
	x.MustFail("b.csv")
	x.Gives("SELECT * FROM t", "old")
	x.Gives(tables, "flowrun_loads", "t")

	// Without the right to rename, the run stops between the commit and the swap.
	x.Exec("GRANT SELECT, INSERT, DELETE, CREATE ON *.* TO maker@127.0.0.1 IDENTIFIED BY 'hunter2'")
	x.Writer["Database"] = "mysql://maker:hunter2@" + strings.SplitN(x.Setting, "@", 2)[1]
	x.Put("b.csv", "id,n\n2,2\n")
	x.MustFail("in the place of", "grant")
	x.Gives("SELECT * FROM t", "old")
	x.Exec("GRANT ALTER, DROP ON *.* TO maker@127.0.0.1")
	x.MustRun()
	x.Gives("SELECT * FROM t ORDER BY id", "1|1", "2|2")
	x.Gives(tables, "flowrun_loads", "t")
}

func (m *mariaDB) accounts(x *tablesuite.Trial) {
	x.Writer["Database"] = x.Setting + "?sslmode=verify-full"
	x.Put("a.csv", "id\n1\n")
	x.MustFail("certificate")
	x.Writer["Database"] = x.Setting + "?sslmode=verify-full&sslrootcert=" + m.Certificate
	x.MustRun()

	x.Exec("GRANT INSERT ON flowrun_loads TO loader@127.0.0.1 IDENTIFIED BY 'top@secret' REQUIRE SSL")
	x.Exec("GRANT INSERT ON t TO loader@127.0.0.1")
	as := strings.Replace(x.Setting, "flowrun:"+m.Password, "loader:top%40secret", 1)
	x.Writer["Database"] = as + "?sslmode=disable"
	x.Put("a.csv", "id\n2\n")
	if told := x.MustFail("Access denied").Error + x.Log(); strings.Contains(told, "secret") {
		x.T.Fatal("the password is in ", told)
	}
	x.Writer["Database"] = as
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "1", "2")
}

func (*mariaDB) longStatement(x *tablesuite.Trial) {
	x.Exec("CREATE TABLE t (id text)")
	x.Exec("CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW DO sleep(5)")
	x.Writer["TimeoutSeconds"] = 2
	x.Loads("id\n1\n")
	x.Gives("SELECT id FROM t", "1")
}

func (*mariaDB) readsTypes(x *tablesuite.Trial) {
	x.Exec("CREATE TABLE typed (id timestamp(1), n bigint unsigned, price decimal(6,2) ZEROFILL, f double, ok boolean, bits bit(9), day date, at datetime, raw blob, empty text, none text)")
	x.Exec("INSERT INTO typed VALUES ('2026-01-31 08:00:00.5', 18446744073709551615, 0.5, 1234567.5, true, 257, '0000-00-00', '2026-01-31 08:00:00', x'00ff', '', NULL)")
	x.Source["Query"], x.Source["LateSeconds"], x.Writer["Path"] = `SELECT * FROM typed WHERE empty <> "text"`, 0, "/out/%RUNID%.jsonl"
	run := x.MustRun()
	x.MustRun()
	x.Expect("out", map[string]string{run.ID + ".jsonl": `{"id":"2026-01-31T08:00:00.5Z","n":18446744073709551615,"price":0.50,"f":1234567.5,"ok":1,"bits":257,` +
		`"day":"0000-00-00","at":"2026-01-31T08:00:00","raw":"\\x00ff","empty":"","none":null}` + "\n"})
}

func (m *mariaDB) openTransaction(x *tablesuite.Trial) {
	x.Source["LateSeconds"] = 0
	slow, err := m.latest.BeginTx(x.T.Context(), nil)
	must(x.T, err)
	_, err = slow.ExecContext(x.T.Context(), "SELECT count(*) FROM information_schema.innodb_trx") // which the server caches, without this transaction
	must(x.T, err)
	_, err = slow.ExecContext(x.T.Context(), "INSERT INTO t VALUES (1, 'late')")
	must(x.T, err)
	x.Exec("INSERT INTO t VALUES (2, 'b')")
	x.Exports("2,b")
	x.Exports()
	must(x.T, slow.Commit())
	x.Exports("1,late")

	x.Exec("GRANT SELECT ON t TO reader@127.0.0.1 IDENTIFIED BY 'hunter2'")
	x.Source["Database"] = strings.Replace(x.Setting, "flowrun:"+m.Password, "reader:hunter2", 1)
	x.Exec("INSERT INTO t VALUES (3, 'c')")
	if x.Exports("3,c"); !strings.Contains(x.Log(), "grant it PROCESS") {
		x.T.Error("the log does not say that open transactions are hidden")
	}
}
