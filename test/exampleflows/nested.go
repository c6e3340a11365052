package exampleflows

import (
	"fmt"
	"path/filepath"
	"strings"
)

func camtEntries(x *trial) {
	x.put(x.remote, "a.xml", `<Document><Stmt><Id>7</Id><Acct><Id><IBAN>DE89370400440532013000</IBAN></Id></Acct>
		<Ntry><Amt Ccy="EUR">3.10</Amt><CdtDbtInd>DBIT</CdtDbtInd></Ntry></Stmt></Document>`+"\n")
	x.run(0, "1 row")
	x.holds(x.remote)
	x.reads(filepath.Join(x.work, "data", "out"), "a.jsonl",
		`{"iban":"DE89370400440532013000","statement":"7","Amt":-3.10,"Amt@Ccy":"EUR","CdtDbtInd":"DBIT"}`+"\n")
}

func nestedOrders(x *trial) {
	x.put(x.remote, "1.json", `{"orders": [{"no": "01", "customer": {"name": "A"}, "lines": [{"qty": 2, "price": 1.25}, {"qty": 1, "price": 3}]}]}`+"\n")
	x.put(x.remote, "2.json", `{"orders": [{"no": "02", "customer": {"name": "B"}, "lines": [{"qty": 1, "price": 1, "sku": "a", "sku": "b"}]}]}`+"\n")
	x.run(1, "1 file failed")
	x.holds(x.remote, "2.json")
	x.gives("flowrun.db", `SELECT "no", customer, total FROM orders`, "01|A|5.5")
	x.gives("flowrun.db", "SELECT order_no, qty, price FROM order_lines", "01|2|1.25", "01|1|3")
}

func nachaEntries(x *trial) {
	// The records have no line ends between them, as in many NACHA files.
	file := func(amount int) string {
		var records strings.Builder
		for _, record := range []string{
			"101",
			fmt.Sprintf("5200%-65s%-18s0000001", "ACME", "250131"),
			fmt.Sprintf("622076543216%-17s%010d", "00417", amount),
			fmt.Sprintf("8200%06d%010d%012d%012d", 1, 7654321, 0, 125),
			fmt.Sprintf("9%06d%06d%08d%010d%012d%012d", 1, 1, 1, 7654321, 0, 125),
		} {
			fmt.Fprintf(&records, "%-94s", record)
		}
		return records.String() + strings.Repeat("9", 5*94)
	}
	x.put(x.remote, "1.ach", file(125))
	x.put(x.remote, "2.ach", file(126))
	x.run(1, "1 file failed")
	x.holds(x.remote, "2.ach")
	x.gives("flowrun.db", "SELECT company, account, amount FROM entries", "ACME|00417|1.25")
	x.gives("flowrun.db", "SELECT * FROM batches", "1|ACME|0|1.25")
}
