package main

import (
	"bufio"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"
)

func orderColumns() []string {
	return []string{"id", "customer", "email", "town", "item", "quantity", "price", "day", "status", "note"}
}

// order is the row with this id, in every table of the benchmark.
func order(id int) []string {
	random := rand.New(rand.NewPCG(uint64(id), 1))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	between := func(low, high int) string { return strconv.Itoa(low + random.IntN(high-low+1)) }
	customer := between(1, 99_999)
	return []string{
		strconv.Itoa(id), "Customer " + customer, "c" + customer + "@example.com", pick("Köln", "Bath", "Besançon", "Turin", "Tromsø"),
		"SKU-" + between(1000, 9999), between(1, 49), between(1, 899) + "." + between(10, 99),
		"2026-0" + between(1, 9) + "-" + between(10, 28), pick("new", "paid", "sent"),
		pick("none", "call first, then knock", `the "blue" one`),
	}
}

func writeCSV(w *bufio.Writer, first, count int) error {
	table := csv.NewWriter(w)
	_ = table.Write(orderColumns()) // the error stays, for Error
	for id := first; id < first+count; id++ {
		_ = table.Write(order(id))
	}
	table.Flush()
	return table.Error()
}

const ordersPerFile = 200

func orderFiles(count int) func(*lab) fileSet {
	return func(l *lab) fileSet {
		set := newFileSet("%s CSVs of %d rows", grouped(l.scaled(count)), ordersPerFile)
		for i := range l.scaled(count) {
			set.files[fmt.Sprintf("%06d.csv", i)] = func(w *bufio.Writer) error { return writeCSV(w, i*ordersPerFile, ordersPerFile) }
		}
		return set
	}
}

// expectation is the rows that a result must hold, each once and in any order.
type expectation struct {
	count   int
	columns []string
	// row gives the row with an id below count, or nil if there must be none. Its first value starts with the id.
	row func(id int) []string
}

func allOrders(count int) expectation { return expectation{count, orderColumns(), order} }

// isIn checks the files of a folder, which are JSON Lines.
func (e expectation) isIn(dir string) error {
	seen := make([]bool, e.count)
	err := eachFile(dir, func(path string, _ fs.FileInfo) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		for rows := jsontext.NewDecoder(file); ; {
			got, err := e.readRow(rows)
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return fmt.Errorf("%s: %w", path, err)
			}
			id := leadingNumber(got[0])
			if id >= e.count || seen[id] || !slices.EqualFunc(got, e.row(id), sameValue) {
				return fmt.Errorf("%s: the row %q is wrong or repeated", path, got)
			}
			seen[id] = true
		}
	})
	for id := 0; id < e.count && err == nil; id++ {
		if !seen[id] && e.row(id) != nil {
			return fmt.Errorf("row %d is missing", id)
		}
	}
	return err
}

// readRow returns the values of the next object, in the order of the columns.
func (e expectation) readRow(rows *jsontext.Decoder) ([]string, error) {
	if _, err := rows.ReadToken(); err != nil {
		return nil, err
	}
	values := make([]string, len(e.columns))
	for {
		key, err := rows.ReadToken()
		if err != nil || key.Kind() == '}' {
			return values, err
		}
		i := slices.Index(e.columns, key.String())
		if i < 0 {
			return nil, fmt.Errorf("the column %s should not be there", key)
		}
		value, err := rows.ReadToken()
		if err != nil {
			return nil, err
		}
		values[i] = value.String()
	}
}

func leadingNumber(text string) (n int) {
	for i := 0; i < min(len(text), 12) && '0' <= text[i] && text[i] <= '9'; i++ {
		n = 10*n + int(text[i]-'0')
	}
	return n
}

// sameValue lets a peer compute in floating point, and drop the zeros at a number's end.
func sameValue(a, b string) bool {
	if a == b {
		return true
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) < 1e-6
}
