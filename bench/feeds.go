package main

import (
	"bufio"
	"cmp"
	"compress/gzip"
	"fmt"
	"io"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/encoding/charmap"
)

// This file makes the inputs of the jobs on rows.

const productCount = 50_000

// dice gives a row its values, which are the same in each run.
type dice struct{ *rand.Rand }

func diceFor(row int) dice { return dice{rand.New(rand.NewPCG(uint64(row), 2))} }

// word keeps to the letters that Windows-1252 shares with Latin-1, which is all that DuckDB reads.
func (d dice) word() string {
	words := []string{"Gebühr", "Dauerauftrag", "Zinsen", "Rückzahlung", "Crédit", "Beleg", "Straße", "AG", "Söhne", "&", "Nr.", "Abschlag"}
	return words[d.IntN(len(words))]
}

func (d dice) day() time.Time { return time.Date(2026, 1, 1+d.IntN(365), 0, 0, 0, 0, time.UTC) }

// euros is an amount as Germans write it, such as -1.250,40.
func (d dice) euros() string {
	sign := ""
	if d.IntN(10) == 0 {
		sign = "-"
	}
	return fmt.Sprintf("%s%s,%02d", sign, strings.ReplaceAll(grouped(1+d.IntN(90_000)), ",", "."), d.IntN(100))
}

func writeLines(w io.Writer, head string, rows int, line func(row int, d dice) string) error {
	_, err := io.WriteString(w, head)
	for row := 0; row < rows && err == nil; row++ {
		_, err = io.WriteString(w, line(row, diceFor(row)))
	}
	return err
}

// statement is a bank's file: Windows-1252, semicolons, quotes, and dates and amounts in German form.
func statement() table {
	return table{"statement.csv", 600_000, func(w *bufio.Writer, rows int) error {
		return writeLines(charmap.Windows1252.NewEncoder().Writer(w), "booked;iban;purpose;amount;balance\r\n", rows, func(row int, d dice) string {
			purpose := strings.Join([]string{d.word(), d.word(), d.word(), d.word(), d.word(), d.word()}, " ")
			return fmt.Sprintf(`%s;DE%020d;"%s; ""%d""";%s;%s`+"\r\n", d.day().Format("02.01.2006"), d.Uint64(), purpose, row, d.euros(), d.euros())
		})
	}}
}

// readings has 200 columns of integers with one to six digits.
func readings() table {
	line := func(cell func(column int) string) string {
		cells := make([]string, 200)
		for column := range cells {
			cells[column] = cell(column)
		}
		return strings.Join(cells, ",") + "\n"
	}
	limits := []int{10, 100, 1000, 10_000, 100_000, 1_000_000}
	return table{"readings.csv", 60_000, func(w *bufio.Writer, rows int) error {
		return writeLines(w, line(func(column int) string { return "sensor" + strconv.Itoa(column) }), rows, func(_ int, d dice) string {
			return line(func(column int) string { return strconv.Itoa(d.IntN(limits[column%len(limits)])) })
		})
	}}
}

// sales is short rows in a gzip file. Each names one of the products.
func sales() table {
	return table{"sales.csv.gz", 2_000_000, func(w *bufio.Writer, rows int) error {
		packed := gzip.NewWriter(w)
		return cmp.Or(writeLines(packed, "id,item,quantity,price,day\n", rows, func(row int, d dice) string {
			return fmt.Sprintf("%d,P%05d,%d,%d.%02d,%s\n", row, d.IntN(productCount), 1+d.IntN(99), d.IntN(1000), d.IntN(100), d.day().Format(time.DateOnly))
		}), packed.Close())
	}}
}

func writeProducts(w *bufio.Writer) error {
	return writeLines(w, "code,title\n", productCount, func(row int, d dice) string { return fmt.Sprintf("P%05d,Model %s %[1]d\n", row, d.word()) })
}

// baskets is JSON Lines with an object and a list in each record.
func baskets() table {
	return table{"baskets.jsonl", 400_000, func(w *bufio.Writer, rows int) error {
		return writeLines(w, "", rows, func(row int, d dice) string {
			items := make([]string, 1+d.IntN(4))
			for i := range items {
				items[i] = fmt.Sprintf(`{"item": "P%d", "quantity": %d}`, d.IntN(1000), 1+d.IntN(9))
			}
			return fmt.Sprintf(`{"id": %d, "buyer": {"name": %q, "town": "Bath"}, "items": [%s]}`+"\n", row, d.word(), strings.Join(items, ", "))
		})
	}}
}
