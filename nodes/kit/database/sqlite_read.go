package database

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/ncruces/go-sqlite3"

	"github.com/flowrun/flowrun/pins"
)

func (s *SQLiteConn) read(ctx context.Context, query string, out *result) error {
	s.Conn.SetInterrupt(ctx)
	statement, rest, err := s.Conn.Prepare(query)
	if err != nil {
		return err
	} else if statement == nil {
		return errNoRows
	}
	defer statement.Close()
	if second, _, err := s.Conn.Prepare(rest); second != nil || err != nil || !statement.ReadOnly() {
		second.Close()
		return errors.New("this is more than a query; give one SELECT")
	}
	columns := make([]pins.Column, statement.ColumnCount())
	for i := range columns {
		columns[i] = pins.Column{Name: statement.ColumnName(i), Type: sqliteType(statement.ColumnDeclType(i))}
	}
	if err := out.begin(columns); err != nil {
		return err
	}
	for statement.Step() {
		out.AddRow()
		for i, column := range columns {
			if err := setSQLiteValue(out, statement, i, column.Type); err != nil {
				return err
			}
		}
		if out.isFull() {
			if err := out.flush(); err != nil {
				return err
			}
		}
	}
	return statement.Err()
}

// sqliteType returns what a declared type promises. Each value still has a type of its own.
func sqliteType(declared string) pins.Type {
	declared = strings.ToUpper(declared)
	for _, rule := range []struct {
		part string
		t    pins.Type
	}{
		{"INT", pins.Integer}, {"CHAR", pins.Text}, {"TEXT", pins.Text}, {"BOOL", pins.Boolean}, {"DATETIME", pins.DateTime}, {"TIMESTAMP", pins.DateTime},
		{"DATE", pins.Date}, {"REAL", pins.Decimal}, {"FLOAT", pins.Decimal}, {"DOUBLE", pins.Decimal}, {"NUM", pins.Decimal}, {"DEC", pins.Decimal},
	} {
		if strings.Contains(declared, rule.part) {
			return rule.t
		}
	}
	return pins.Null
}

func setSQLiteValue(out *result, statement *sqlite3.Stmt, column int, declared pins.Type) error {
	var buffer [32]byte
	switch statement.ColumnType(column) {
	case sqlite3.INTEGER:
		n, t := statement.ColumnInt64(column), pins.Integer
		if declared == pins.Boolean && (n == 0 || n == 1) {
			out.Set(column, declared, strconv.AppendBool(buffer[:0], n == 1))
			return nil
		} else if declared == pins.Decimal {
			t = declared
		}
		out.Set(column, t, strconv.AppendInt(buffer[:0], n, 10))
	case sqlite3.FLOAT:
		return out.set(column, pins.Decimal, strconv.AppendFloat(buffer[:0], statement.ColumnFloat(column), 'f', -1, 64))
	case sqlite3.BLOB:
		return out.setBinary(column, statement.ColumnRawBlob(column))
	case sqlite3.TEXT:
		text, t := statement.ColumnRawText(column), pins.Text
		if declared == pins.Date || declared == pins.DateTime {
			t = sqliteTimeType(text)
		}
		return out.set(column, t, text)
	}
	return nil
}

// sqliteTimeType types a time only if that leaves it as it is stored, since SQLite compares times as text.
func sqliteTimeType(text []byte) pins.Type {
	const dateLength = len("2006-01-02")
	switch {
	case len(text) == dateLength:
		return pins.Date
	case len(text) > dateLength && text[dateLength] == 'T':
		return pins.DateTime
	}
	return pins.Text
}

// literal leaves numbers bare, since SQLite sorts every text after every number.
func (*SQLiteConn) literal(t pins.Type, text string) string {
	if t == pins.Integer || t == pins.Decimal {
		return text
	}
	return quoteText(text)
}

// openTransactions finds none that matter: SQLite has one writer at a time, so rows commit in the order of their ids.
func (*SQLiteConn) openTransactions(context.Context) ([][]string, error) { return nil, nil }
