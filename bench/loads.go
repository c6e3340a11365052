package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/flowrun/flowrun/test/realserver"
)

func loads() []workload {
	return []workload{
		{"csv-to-postgresql", target{ratio: 1 / 1.3}, servePostgres, csvToPostgres},
		{name: "csv-to-sqlite", plan: csvToSQLite},
	}
}

func servePostgres(l *lab) (err error) {
	if l.postgres, err = realserver.StartPostgres(); err == nil {
		l.atClose(l.postgres.Stop)
	}
	return err
}

func (l *lab) load(database string) (race, string) {
	return l.process(csvTable(), node{kind: "CsvDecoder"}, node{"WriteTable", settings{"Database": database, "Table": "orders"}})
}

func csvToPostgres(l *lab) race {
	url := l.postgres.URL("flowrun")
	psql := func(arguments ...string) []string {
		return append([]string{l.postgres.Program("psql"), "-qAtX", "-v", "ON_ERROR_STOP=1", url}, arguments...)
	}
	r, path := l.load(url)
	create := fmt.Sprintf("create table orders (%s text)", strings.Join(orderColumns(), " text, "))
	r.peers = []contestant{peer(`psql \copy`, psql("-1", "-c", create, "-c", fmt.Sprintf(`\copy orders from '%s' csv header`, path))...)}
	r.reset = func() error {
		_, err := l.output(psql("-c", "drop table if exists orders", "-c", "checkpoint")...)
		return err
	}
	r.check = l.checkExport(psql("-o", l.export(), "-c", "select row_to_json(orders) from orders")...)
	return r
}

func csvToSQLite(l *lab) race {
	r, path := l.load("/out/orders.db")
	database := filepath.Join(l.out(), "orders.db")
	r.peers = []contestant{peer("sqlite3", "sqlite3", database, ".import --csv "+path+" orders")}
	var pairs []string
	for _, name := range orderColumns() {
		pairs = append(pairs, fmt.Sprintf("'%s', %[1]s", name))
	}
	r.check = l.checkExport("sqlite3", database, ".output "+l.export(), "select json_object("+strings.Join(pairs, ", ")+") from orders")
	return r
}
