package tablesuite

import (
	"fmt"
	"strings"

	. "github.com/flowrun/flowrun/engine/enginetest"
)

func matchesSpellings(x *Trial) {
	x.Exec(`CREATE TABLE t (order_id text, "unitPrice" text, id text, q11 text, amount text, a_b text, "a b" text)`)
	x.Writer["Mode"], x.Writer["KeyColumns"] = "Upsert", "order_id"
	x.Loads("Order ID,unit-price,_id,q1.1,Amount %,a b\n1,2,3,4,5,6\n")
	x.Gives("SELECT * FROM t", "1|2|NULL|NULL|NULL|NULL|6|3|4|5")
	x.Loads("OrderId,Unit Price\n1,7\n")
	x.Gives(`SELECT order_id, "unitPrice" FROM t`, "1|7")
	x.Refuses("order_id,A-B\n1,2\n", `"A-B" could mean "a_b" or "a b"`)
	x.Refuses("order_id,unit price,unit_price\n1,2,3\n", `could both mean "unitPrice"`)
}

func refusesRenamedColumns(x *Trial) {
	x.Exec("CREATE TABLE t (id text, amount text, unused text, made text DEFAULT 'now')")
	x.Exec("INSERT INTO t (id, amount) VALUES ('0', '0')")
	x.Loads("id,first\n1,x\n") // no load has filled anything yet
	x.Loads("id,first,amount,second\n2,x,5,y\n")
	x.Loads("id\n3\n")
	x.Refuses("id,first,second,total\n4,x,y,5\n", `new column "total"`, `lacks "amount",`)
	x.Writer["BatchScope"] = x.Nodes[1].ID
	x.Put("good.csv", "id\n4\n")
	x.Refuses("id,first,second,total\n4,x,y,5\n", `"total"`, `"amount"`)
	delete(x.Writer, "BatchScope")
	x.Refuses("a,b,c,d\n4,x,y,5\n", `"a"`, `"id"`, "header is missing")
	x.Exec("ALTER TABLE t ADD total text")
	x.Loads("id,first,second,total\n5,x,y,5\n")
	x.Gives("SELECT id FROM t ORDER BY id", "0", "1", "2", "3", "4", "5")

	x.Writer["Mode"], x.Writer["Table"] = "Replace", "parts"
	x.Put("a.csv", "id,amount\n1,1\n")
	x.Put("b.csv", "id,total\n2,2\n")
	x.MustFail("b.csv", `"total"`, `"amount"`)
}

func acceptsOtherKeys(x *Trial) {
	x.ReadWith(Node("JsonDecoder", nil), Node("Map", Settings{"Set": Settings{"one": "1"}}))
	x.Loads(`[{"id":1,"phone":"x"}]`)
	x.Source["OnFileError"], x.Writer["BatchScope"] = "Continue", x.Nodes[1].ID // so that the rows are spooled
	x.Loads(`[{"id":2,"email":"y"}]`)
	x.Gives("SELECT id, phone, email FROM t ORDER BY id", "1|x|NULL", "2|NULL|y")
}

func widensIntegers(x *Trial) {
	x.Decoder["InferTypes"] = true
	x.Loads("n\n9007199254740993\n")
	x.Loads("n,added\n3.7,1\n")
	x.Source["OnFileError"], x.Writer["BatchScope"] = "Continue", x.Nodes[1].ID // so that the rows are vetted
	x.Loads("n,added\n4,0.25\n")
	x.Gives("SELECT * FROM t ORDER BY n", "3.7|1", "4|0.25", "9007199254740993|NULL")
}

func refusesWideFiles(x *Trial) {
	var header strings.Builder
	for i := range 59_999 {
		fmt.Fprint(&header, "c", i, ",")
	}
	x.Refuses(header.String()+"last\n"+strings.Repeat("1,", 59_999)+"1\n", "too many columns: 60000")
}
