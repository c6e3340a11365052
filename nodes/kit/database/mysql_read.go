package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/flowrun/flowrun/pins"
)

// errCannotListTransactions is the answer of a server that hides the transactions of others.
var errCannotListTransactions = errors.New("the user may not see open transactions, so only LateSeconds allows for late rows; grant it PROCESS")

func (m *MySQLConn) read(ctx context.Context, query string, out *result) error {
	return m.watch(ctx, func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		rows, err := m.conn.QueryContext(ctx, query)
		if err != nil {
			return err
		}
		defer rows.Close()
		defer cancel() // first, so that Close does not read the rest of the rows
		described, err := rows.ColumnTypes()
		if err != nil {
			return err
		}
		columns, typeNames := make([]pins.Column, len(described)), make([]string, len(described))
		for i, column := range described {
			typeNames[i] = column.DatabaseTypeName()
			columns[i] = pins.Column{Name: column.Name(), Type: mysqlType(typeNames[i])}
		}
		if err := out.begin(columns); err != nil {
			return err
		}
		return eachMySQLRow(rows, func(fields []sql.RawBytes) error {
			out.AddRow()
			for i, field := range fields {
				if err := setMySQLValue(out, i, columns[i].Type, typeNames[i], field); err != nil {
					return err
				}
			}
			return m.received(out)
		})
	})
}

func mysqlType(name string) pins.Type {
	switch {
	case strings.HasSuffix(name, "INT") || name == "YEAR" || name == "BIT":
		return pins.Integer
	case name == "DECIMAL" || name == "DOUBLE" || name == "FLOAT":
		return pins.Decimal
	case name == "DATE":
		return pins.Date
	case name == "DATETIME" || name == "TIMESTAMP":
		return pins.DateTime
	case name == "JSON":
		return pins.JSON
	}
	return pins.Text
}

func setMySQLValue(out *result, column int, t pins.Type, typeName string, text []byte) error {
	if text == nil {
		return nil
	}
	switch typeName {
	case "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "BINARY", "VARBINARY", "GEOMETRY", "VECTOR":
		return out.setBinary(column, text)
	case "TIMESTAMP": // the session is in UTC
		text = append(slices.Clip(text), 'Z')
	case "DOUBLE", "FLOAT": // they come with an exponent from a million on
		number, _ := strconv.ParseFloat(string(text), 64)
		text = strconv.AppendFloat(nil, number, 'f', -1, 64)
	case "DECIMAL":
		for len(text) > 1 && text[0] == '0' && text[1] != '.' { // from ZEROFILL
			text = text[1:]
		}
	case "BIT":
		var number uint64
		for _, b := range text {
			number = number<<8 | uint64(b)
		}
		text = strconv.AppendUint(nil, number, 10)
	}
	return out.set(column, t, text)
}

// literal leaves numbers bare, since a text would be compared with them as a float. MariaDB reads no zones.
func (*MySQLConn) literal(t pins.Type, text string) string {
	switch t {
	case pins.Integer, pins.Decimal:
		return text
	case pins.DateTime:
		text = strings.TrimSuffix(text, "Z")
	}
	return quoteText(text)
}

// openTransactions has to allow for a cache: the server renews its list only once nobody has read it
// for a tenth of a second. The list is new enough when it shows a transaction that we begin for that purpose.
func (m *MySQLConn) openTransactions(ctx context.Context) (others [][]string, err error) {
	const cacheIdleTime, attempts = 100 * time.Millisecond, 20
	if _, err := m.Query(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT"); err != nil {
		return nil, err
	}
	defer func() {
		_, ended := m.Query(ctx, "COMMIT")
		err = cmp.Or(err, ended)
	}()
	for attempt := range time.Duration(attempts) {
		// A transaction's own id changes with its first write.
		all, err := m.Query(ctx, "SELECT concat(trx_mysql_thread_id, ' ', trx_started), trx_mysql_thread_id = connection_id() FROM information_schema.innodb_trx")
		if MySQLError(err) == mysqlNeedsPrivilege {
			return nil, errCannotListTransactions
		} else if err != nil {
			return nil, err
		}
		if own := slices.IndexFunc(all, func(row []string) bool { return row[1] == "1" }); own >= 0 {
			return slices.Delete(all, own, own+1), nil
		}
		time.Sleep(cacheIdleTime + rand.N((attempt+1)*cacheIdleTime))
	}
	return nil, errors.New("the server's list stays out of date, since some client reads information_schema.innodb_trx more than ten times a second; have it read less often")
}
