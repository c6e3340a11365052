package main

import (
	"bufio"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// The everyday jobs on rows have one name together, and a target for the geometric mean of their ratios.
const (
	allRowJobs  = "rows"
	rowJobsMean = 1.5
)

// rowJob sends one file through nodes, beside a query that does the same.
type rowJob struct {
	about  string
	input  table
	nodes  []node
	query  string // for DuckDB; $file and $products stand for those paths
	ending string // of the output
}

const (
	statementQuery = `select * replace (replace(replace(amount, '.', ''), ',', '.')::decimal(18, 2) as amount,
			replace(replace(balance, '.', ''), ',', '.')::decimal(18, 2) as balance)
		from read_csv($file, encoding='latin-1', delim=';', dateformat='%d.%m.%Y', types={amount: varchar, balance: varchar})`
	readSales = "read_csv($file, types={price: 'decimal(18, 2)'})"
)

func rowJobs() []workload {
	statementNodes := []node{{"ReadFile", settings{"Encoding": "windows-1252"}}, {"CsvDecoder", settings{"Columns": []settings{
		{"Name": "booked", "Type": "date", "Format": "dd.MM.yyyy"},
		{"Name": "amount", "Type": "decimal", "DecimalSeparator": ","},
		{"Name": "balance", "Type": "decimal", "DecimalSeparator": ","},
	}}}}
	read, unzip := node{kind: "ReadFile"}, node{kind: "Unzip"}
	csv, inferred, json := node{kind: "CsvDecoder"}, node{"CsvDecoder", settings{"InferTypes": true}}, node{kind: "JsonDecoder"}
	job := func(name string, j rowJob) workload {
		return workload{name: name, target: target{ratio: 1, mib: 300}, plan: j.plan}
	}
	return []workload{
		job("bank-to-jsonl", rowJob{"of a bank, typed, to JSON Lines", statement(), statementNodes, statementQuery, ".jsonl"}),
		job("bank-to-parquet", rowJob{"of a bank, typed, to Parquet", statement(), statementNodes, statementQuery, ".parquet"}),
		job("wide-to-parquet", rowJob{"of 200 columns, inferred, to Parquet", readings(), []node{read, inferred}, "from $file", ".parquet"}),
		job("gzip-to-parquet", rowJob{"in gzip, inferred, to Parquet", sales(), []node{read, unzip, inferred}, "from " + readSales, ".parquet"}),
		job("gzip-to-sqlite", rowJob{"in gzip to SQLite", sales(), []node{read, unzip, csv}, "from " + readSales, ".db"}),
		job("map", rowJob{"in gzip, with a date, a text function and money", sales(),
			[]node{read, unzip, csv, {"Map", settings{"Set": settings{
				"month": "date(Row.day).Format('01/2006')", "code": "lower(Row.item)", "gross": "round(Row.quantity * Row.price * 1.19, 2)"}}}},
			"select *, strftime(day, '%m/%Y') as month, lower(item) as code, round(quantity * price * 1.19, 2) as gross from " + readSales, ".csv"}),
		job("map-nested", rowJob{"of JSON, with a nested field and a list's length", baskets(),
			[]node{read, json, {"Map", settings{"Set": settings{"name": "Row.buyer.name", "n": "len(Row.items)"}, "Drop": []string{"buyer", "items"}}}},
			"select id, buyer.name as name, len(items) as n from $file", ".csv"}),
		job("explode", rowJob{"of JSON, to a row for each item", baskets(),
			[]node{read, json, {"Map", settings{"Drop": "buyer"}}, {"Explode", settings{"Column": "items"}}},
			"select id, unnest(items, recursive := true) from $file", ".csv"}),
		job("lookup", rowJob{"in gzip, joined to " + grouped(productCount), sales(),
			[]node{read, unzip, csv, {"Lookup", settings{"File": "/products.csv", "On": settings{"item": "code"}}}},
			"select sales.*, title from " + readSales + " sales join $products on item = code", ".csv"}),
		job("summarize", rowJob{"in gzip, to " + grouped(productCount) + " totals", sales(),
			[]node{read, unzip, csv, {"Summarize", settings{"By": "item", "Set": settings{"total": "sum(Row.quantity * Row.price)", "n": "count()"}}}},
			"select item, sum(quantity * price) as total, count(*) as n from " + readSales + " group by item", ".csv"}),
		job("sort", rowJob{"in gzip, by a text and a number", sales(),
			[]node{read, unzip, {"CsvDecoder", settings{"Columns": []settings{{"Name": "id", "Type": "integer"}}}}, {"Sort", settings{"By": []string{"item", "-id"}}}},
			"from " + readSales + " order by item, id desc", ".csv"}),
	}
}

func (j rowJob) plan(l *lab) race {
	rows, path := l.scaled(j.input.rows), filepath.Join(l.in(), j.input.name)
	input, reference := newFileSet(""), newFileSet("")
	input.files[j.input.name] = func(w *bufio.Writer) error { return j.input.write(w, rows) }
	if strings.Contains(j.query, "$products") {
		reference.files["products.csv"] = writeProducts
	}
	query := strings.NewReplacer("$file", "'"+path+"'", "$products", "'"+l.path("work/products.csv")+"'").Replace(j.query)

	name := "result" + j.ending
	output := filepath.Join(l.out(), name)
	writer, rival := node{"WriteRecords", settings{"Path": "/out/" + name}}, l.duckDB(query, name)
	if j.ending == ".db" {
		writer = node{"WriteTable", settings{"Database": "/out/" + name, "Table": "result"}}
		rival = peer("sqlite3", "sqlite3", output, fmt.Sprintf(`.import --csv "|gzip -dc %s" result`, path))
	}
	return race{
		about: grouped(rows) + " rows " + j.about,
		flow:  chain(slices.Concat([]node{listFolder(l.in())}, j.nodes, []node{writer})...),
		peers: []contestant{rival},
		fill:  func() error { return input.writeTo(l.in()) },
		reset: func() error { return reference.writeTo(l.path("work")) },
		check: l.sameRows(query, output),
	}
}

// sameRows checks that an output has every value of a query's result, and its order if it has one.
func (l *lab) sameRows(query, output string) func() error {
	digest := "select count(*), sum(hash(t)) from t"
	if strings.Contains(query, "order by") {
		digest = "select count(*), sum(hash(rowid, t)) from t"
	}
	want := sync.OnceValues(func() ([]byte, error) {
		return l.output("duckdb", "-csv", "-c", "create table t as "+query+"; "+digest)
	})
	return func() error {
		source, err := l.readable(output)
		if err != nil {
			return err
		}
		// The table has the query's types, so that 1.5 and 1.50 are the same.
		got, err := l.output("duckdb", "-csv", "-c", fmt.Sprintf("create table t as from (%s) limit 0; insert into t by name from %s; %s", query, source, digest))
		if err != nil {
			return err
		}
		wanted, err := want()
		if err == nil && string(got) != string(wanted) {
			return fmt.Errorf("the count and the hash of the rows are %q, and not %q", got, wanted)
		}
		return err
	}
}

// readable returns what DuckDB's FROM needs to read an output.
func (l *lab) readable(output string) (string, error) {
	switch filepath.Ext(output) {
	case ".csv":
		return readCSV(output), nil
	case ".db":
		_, err := l.output("sqlite3", "-csv", "-header", output, ".output "+l.path("export.csv"), "select * from result")
		return readCSV(l.path("export.csv")), err
	}
	return "'" + output + "'", nil
}
