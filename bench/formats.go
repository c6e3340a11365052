package main

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// table is an input of one file: its name, its rows at scale 1, and its writer.
type table struct {
	name  string
	rows  int
	write func(w *bufio.Writer, rows int) error
}

func csvTable() table {
	return table{"orders.csv", 1_000_000, func(w *bufio.Writer, rows int) error { return writeCSV(w, 0, rows) }}
}

func formats() []workload {
	streams := target{mib: 150}
	return []workload{
		{name: "csv-to-jsonl", target: target{ratio: 2, mib: 64}, plan: csvToJSONLines},
		{name: "jsonl", target: target{ratio: 1, mib: 150}, plan: jsonLines},
		{name: "json-array", target: streams, plan: jsonArray},
		{name: "xml", target: streams, plan: withoutPeer(table{"orders.xml", 1_000_000, writeXML}, node{"XmlDecoder", settings{"RecordPath": "order"}})},
		{name: "fixed-width", target: streams, plan: fixedWidth},
		{name: "iif", target: streams, plan: withoutPeer(table{"orders.iif", 1_000_000, writeIIF}, node{kind: "IifDecoder"})},
		{name: "raw-lines", target: streams, plan: rawLines},
		{name: "xlsx", target: target{ratio: 2, mib: 150}, plan: workbook},
		{name: "filter-map", target: target{ratio: 1}, plan: filterAndMap},
		{name: "csv-to-parquet", plan: csvToParquet},
	}
}

func writeRecords(ending string) node {
	return node{"WriteRecords", settings{"Path": "/out/%BASENAME%" + ending}}
}

// process is the race of sending a table through the nodes, which leave its rows in JSON Lines. It has no
// peers yet, and comes with the table's path.
func (l *lab) process(t table, nodes ...node) (race, string) {
	rows := l.scaled(t.rows)
	set := newFileSet("")
	set.files[t.name] = func(w *bufio.Writer) error { return t.write(w, rows) }
	return race{
		about: grouped(rows) + " rows",
		flow:  chain(readFolder(l.in(), nodes...)...),
		fill:  func() error { return set.writeTo(l.in()) },
		check: func() error { return allOrders(rows).isIn(l.out()) },
	}, filepath.Join(l.in(), t.name)
}

func (l *lab) convert(t table, nodes ...node) (race, string) {
	r, path := l.process(t, append(nodes, writeRecords(".jsonl"))...)
	r.about += " to JSON Lines"
	return r, path
}

func (l *lab) duckDB(query, output string) contestant {
	return peer("DuckDB", "duckdb", "-c", fmt.Sprintf("copy (%s) to '%s'", query, filepath.Join(l.out(), output)))
}

func readCSV(path string) string { return fmt.Sprintf("read_csv('%s', all_varchar=true)", path) }

func readLines(path string) string {
	return fmt.Sprintf("read_csv('%s', columns={line: varchar}, header=false, auto_detect=false, delim='|', quote='', escape='')", path)
}

func (l *lab) miller(arguments ...string) contestant {
	redirect := []string{"sh", "-c", `exec mlr --ojsonl "$@" >"$0"`, filepath.Join(l.out(), "all.jsonl")}
	return peer("Miller", append(redirect, arguments...)...)
}

func withoutPeer(t table, decoder node) func(*lab) race {
	return func(l *lab) race {
		r, _ := l.convert(t, decoder)
		r.alone = "no peer reads the format"
		return r
	}
}

func csvToJSONLines(l *lab) race {
	r, path := l.convert(csvTable(), node{kind: "CsvDecoder"})
	r.peers = []contestant{l.duckDB("from "+readCSV(path), "all.jsonl")}
	return r
}

// readJSON names the columns, which spares DuckDB the search for them and for their types.
func readJSON(path, format string) string {
	return fmt.Sprintf("from read_json('%s', format='%s', columns={%s: varchar})", path, format, strings.Join(orderColumns(), ": varchar, "))
}

func jsonLines(l *lab) race {
	r, path := l.convert(table{"orders.jsonl", 1_000_000, writeJSON("", "\n", "\n")}, node{kind: "JsonDecoder"})
	r.peers = []contestant{l.duckDB(readJSON(path, "newline_delimited"), "all.jsonl"), l.miller("--ijsonl", "cat", path)}
	return r
}

func jsonArray(l *lab) race {
	r, path := l.convert(table{"orders.json", 1_000_000, writeJSON("[\n", ",\n", "\n]\n")}, node{kind: "JsonDecoder"})
	r.peers = []contestant{l.duckDB(readJSON(path, "array"), "all.jsonl")}
	return r
}

func fixedWidth(l *lab) race {
	var columns []settings
	var cuts []string
	start := 1
	for i, name := range orderColumns() {
		width := orderWidths()[i]
		columns = append(columns, settings{"Name": name, "Width": width})
		cuts = append(cuts, fmt.Sprintf(`rtrim(substr(line, %d, %d)) as "%s"`, start, width, name))
		start += width
	}
	r, path := l.convert(table{"orders.txt", 1_000_000, writeFixedWidth}, node{"FlatDecoder", settings{"Columns": columns}})
	r.peers = []contestant{l.duckDB("select "+strings.Join(cuts, ", ")+" from "+readLines(path), "all.jsonl")}
	return r
}

func rawLines(l *lab) race {
	t := table{"orders.txt", 1_000_000, writeFixedWidth}
	r, path := l.convert(t, node{"RawDecoder", settings{"PerLine": true}})
	r.peers = []contestant{l.duckDB("from "+readLines(path), "all.jsonl")}
	lines := expectation{l.scaled(t.rows), []string{"line"}, func(id int) []string { return []string{fixedLine(id)} }}
	r.check = func() error { return lines.isIn(l.out()) }
	return r
}

func workbook(l *lab) race {
	r, path := l.convert(table{"orders.xlsx", 200_000, writeWorkbook}, node{kind: "ExcelDecoder"})
	r.peers = []contestant{peer("excelize", "excelize-rows", path, filepath.Join(l.out(), "all.jsonl"))}
	return r
}

func filterAndMap(l *lab) race {
	r, path := l.convert(csvTable(), node{kind: "CsvDecoder"},
		node{"Filter", settings{"Condition": "Row.status != 'new' && Row.quantity > 5"}},
		node{"Map", settings{"Set": settings{"total": "Row.quantity * Row.price"}}})
	r.peers = []contestant{
		l.duckDB("select *, quantity::int * price::decimal(9, 2) as total from "+readCSV(path)+" where status != 'new' and quantity::int > 5", "all.jsonl"),
		l.miller("--icsv", "filter", `$status != "new" && $quantity > 5`, "then", "put", "$total = $quantity * $price", path),
	}
	columns := append(orderColumns(), "total")
	kept := expectation{l.scaled(csvTable().rows), columns, func(id int) []string {
		row := order(id)
		cell := func(name string) string { return row[slices.Index(columns, name)] }
		quantity, cents := leadingNumber(cell("quantity")), leadingNumber(strings.Replace(cell("price"), ".", "", 1))
		if cell("status") == "new" || quantity <= 5 {
			return nil
		}
		return append(row, strconv.FormatFloat(float64(quantity*cents)/100, 'f', 2, 64))
	}}
	r.check = func() error { return kept.isIn(l.out()) }
	return r
}

func csvToParquet(l *lab) race {
	r, path := l.process(csvTable(), node{kind: "CsvDecoder"}, writeRecords(".parquet"))
	r.peers = []contestant{l.duckDB("from "+readCSV(path), "orders.parquet")}
	r.check = l.checkExport("duckdb", "-c", fmt.Sprintf("copy (from '%s/orders.parquet') to '%s'", l.out(), l.export()))
	return r
}

// export is where a command that is given to checkExport has to write.
func (l *lab) export() string { return l.path("export/all.jsonl") }

// checkExport checks a result that a command has to turn into JSON Lines first.
func (l *lab) checkExport(command ...string) func() error {
	return func() error {
		dir := filepath.Dir(l.export())
		if err := l.renew(dir); err != nil {
			return err
		}
		if _, err := l.output(command...); err != nil {
			return err
		}
		return allOrders(l.scaled(csvTable().rows)).isIn(dir)
	}
}
