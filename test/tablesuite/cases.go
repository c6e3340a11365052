package tablesuite

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

func keepsValues(x *Trial) {
	x.Loads("id,\"a \"\"b\"\"; DROP TABLE t\"\n00417,\"tab\there\nand \\N 'é'\"\n2,\\N\n3,\n4,\\.\n")
	x.Gives(`SELECT id, "a ""b""; DROP TABLE t" FROM t ORDER BY id`, "00417|tab\there\nand \\N 'é'", `2|\N`, "3|", `4|\.`)
	x.Gives("SELECT table_name, mode, source, row_count FROM flowrun_loads WHERE loaded_at > '2020-01-01'", "t|Append|a.csv|4")
	x.Expect(x.In, map[string]string{})
}

func keepsDigits(x *Trial) {
	x.Decoder["InferTypes"] = true
	x.Loads("n,price,long,zip,day,ok\n9007199254740993,0.1,12345678901234567890.123456789,00417,2026-02-28,true\n2,10,1,12345,,false\n")
	x.Gives(`SELECT n, price, "long", zip, day FROM t WHERE ok AND price < 9`, "9007199254740993|0.1|12345678901234567890.123456789|00417|2026-02-28")
	x.Refuses("n\n1\n00417\n", "row 2", "leading zeros")
	x.Refuses("n\nmany\n", `"many"`, `"n"`, "no number")
	x.Refuses("n\n123456789012345678901234567890\n", "row 1")
	x.Decoder["InferTypes"] = false
	x.Loads("n,price,day\n7,,\n")
	x.Gives("SELECT count(*), count(price) FROM t", "3|2")
}

func updatesColumns(x *Trial) {
	x.Exec("CREATE TABLE t (id text, note text DEFAULT 'none')")
	x.Writer["Table"] = "T"
	x.Loads("extra,ID\nx,1\n")
	x.Gives("SELECT * FROM t", "1|none|x")
	x.Writer["SchemaUpdate"] = "Preserve"
	x.Refuses("id,more\n2,y\n", `no column "more"`, "Preserve")
	x.Writer["SchemaUpdate"], x.Writer["Mode"] = "Recreate", "Replace"
	x.Loads("other\nz\n")
	x.Gives(`SELECT * FROM "T"`, "z")
}

func noRows(x *Trial) {
	x.Loads("id\n")
	if _, err := x.Query("SELECT * FROM t"); err == nil {
		x.T.Error("no rows made a table")
	}
	x.Loads("id\n1\n")
	x.Loads("id,more\n")
	x.Gives("SELECT * FROM t", "1")
	x.Writer["SchemaUpdate"], x.Writer["Mode"] = "Recreate", "Replace"
	x.MustRun()
	x.Gives("SELECT * FROM t", "1")
	x.Refuses("", "is empty")
	x.Gives("SELECT * FROM t", "1")
	x.Loads("other\n")
	x.Gives("SELECT count(id) FROM t", "0")
	x.Gives("SELECT row_count FROM flowrun_loads ORDER BY id", "0", "1", "0", "0")
}

func replaces(x *Trial) {
	x.Writer["Mode"] = "Replace"
	for _, mode := range []string{"Auto", "Never"} {
		x.Source["BatchMode"] = mode
		x.Loads("id\nold\n")
		x.Put("a.csv", "id\n1\n")
		x.Put("b.csv", "id\n\"never closed\n")
		x.MustFail("b.csv")
		x.Gives("SELECT id FROM t", "old")
		x.Put("b.csv", "more,id\nx,2\n")
		x.MustRun()
		x.Gives("SELECT * FROM t ORDER BY id", "1|NULL", "2|x")
		x.Gives("SELECT source, row_count FROM flowrun_loads ORDER BY id DESC LIMIT 1", "a.csv, b.csv|2")
	}
}

func replacesOnce(x *Trial) {
	x.Loads("id\nold\n")
	x.Writer["Mode"], x.Writer["SchemaUpdate"], x.Writer["BatchScope"] = "Replace", "Recreate", "readfile"
	x.Chain("csvdecoder", Node("WriteTable", Settings{"Database": x.Setting, "Table": "t", "Mode": "Replace"}).As("again"))
	x.Put("b.csv", "id\n2\n")
	x.Loads("id\n1\n")
	x.Gives("SELECT id FROM t ORDER BY id", "1", "1", "2", "2")
}

func replacesWithNoBadPart(x *Trial) {
	x.Exec("CREATE TABLE t (n integer)")
	x.Writer["Mode"], x.Writer["SchemaUpdate"] = "Replace", "Preserve"
	for i, bad := range []string{"n\nmany\n", "n,more\n1,2\n", "n\n123456789012345678901234567890\n"} {
		x.Put("good.csv", fmt.Sprintf("n\n%d\n", i))
		x.Put("bad.csv", bad)
		before := x.Exec("SELECT * FROM t")
		x.MustFail("bad.csv")
		x.Gives("SELECT * FROM t", before)
		x.Expect(x.In, map[string]string{"bad.csv": bad, "good.csv": fmt.Sprintf("n\n%d\n", i)})
		if err := os.Remove(filepath.Join(x.In, "bad.csv")); err != nil {
			x.T.Fatal(err)
		}
		x.MustRun()
		x.Gives("SELECT * FROM t", fmt.Sprint(i))
	}
}

func upserts(x *Trial) {
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", []string{"SHOP", "id"}
	x.Put("b.csv", "id,shop,n\n2,x,later\n3,x,new\n")
	x.Loads("shop,id,n,note\nx,1,first,a\nx,2,first,b\nx,1,last,c\ny,1,other,d\n")
	x.Gives("SELECT * FROM t ORDER BY shop, id", "x|1|last|c", "x|2|later|b", "x|3|new|NULL", "y|1|other|d")
	x.Loads("shop,id\nx,1\n")
	x.Refuses("shop,id\nx,4\nx,\n", "row 2", `"id"`, "is a key")
	x.Refuses("shop,n\nx,4\n", `no column "id"`)
	x.Gives("SELECT count(*), count(n) FROM t", "4|4")
}

func upsertsWithoutIndex(x *Trial) {
	x.Loads("id,n\n1,a\n1,b\n")
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", "id"
	x.Put("a.csv", "id,n\n1,c\n")
	if run := x.MustFail("unique index", "share a key"); run.Files != 0 {
		x.T.Error("the file was committed")
	}
	x.Exec("DELETE FROM t WHERE n = 'b'")
	x.MustRun()
	x.Loads("id,n\n2,d\n")
	x.Gives("SELECT * FROM t ORDER BY id", "1|c", "2|d")
}

// A clash with a file that is staged and not yet published counts like any other.
func meetsConstraints(x *Trial) {
	x.Exec("CREATE TABLE t (id integer PRIMARY KEY, n integer NOT NULL CHECK (n > 0))")
	x.Put("a.csv", "id,n\n1,1\n")
	x.Put("c.csv", "id,n\n2,3\n")
	x.Refuses("id,n\n2,2\n1,2\n", "row 2")
	x.Refuses("id,n\n5,\n", "row 1")
	x.Refuses("id,n\n5,0\n", "row 1")
	x.Gives("SELECT * FROM t ORDER BY id", "1|1", "2|3")
	x.Gives("SELECT source FROM flowrun_loads ORDER BY id", "a.csv", "c.csv")
	deferred := " DEFERRABLE INITIALLY DEFERRED"
	if x.IsMySQL {
		deferred = ""
	}
	x.Exec("CREATE TABLE child (parent integer, FOREIGN KEY (parent) REFERENCES t (id)" + deferred + ")")
	x.Writer["Table"] = "child"
	x.Refuses("parent\n9\n", "foreign key")
}

func namesTables(x *Trial) {
	x.Loads("id\n0\n")
	delete(x.Writer, "Table")
	x.Loads("id\n1\n")
	x.Gives("SELECT * FROM csvdecoder", "1")
	x.Writer["Table"], x.Writer["Mode"] = "%BASENAME%", "Replace"
	x.Put("it's; b.csv", "sku\n3\n")
	x.Loads("id\n2\n")
	x.Gives(`SELECT * FROM a, "it's; b"`, "2|3")
}

func keepsOrder(x *Trial) {
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", "id"
	for i := range 300 {
		x.Put(fmt.Sprintf("%03d.csv", i), fmt.Sprintf("id,n\n%d,own\nall,%d\n", i, i))
	}
	x.MustRun()
	x.Gives("SELECT (SELECT count(*) FROM t), (SELECT count(*) FROM flowrun_loads), n FROM t WHERE id = 'all'", "301|300|299")
	for name := range x.Files(x.Options.DataDir) {
		if strings.HasSuffix(name, ".tmp") {
			x.T.Fatalf("%s is left over", name)
		}
	}
}

func rollsBack(x *Trial) {
	x.Chain("readfile", Node("WriteFile", Settings{"Path": "/out/%FILENAME%", "IfExists": "Fail"}))
	x.Loads("id\n1\n")
	x.Put("0.csv", "id\n0\n")
	x.Put("a.csv", "id\n2\n")
	x.MustFail("a.csv")
	x.Gives("SELECT id FROM t ORDER BY id", "0", "1")
	x.must(os.Remove(filepath.Join(x.Options.DataDir, "out", "a.csv")))
	x.MustRun()
	x.Gives("SELECT id FROM t ORDER BY id", "0", "1", "2")
}
