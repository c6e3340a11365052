package writetable

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/nodes/kit/database"
)

// mysqlSession has the server refuse values that it would cut or replace, and read quotes as the other databases do.
// Without autocommit, no statement can take effect by itself.
const mysqlSession = "SET autocommit = 0, sql_mode = 'ANSI_QUOTES,STRICT_ALL_TABLES,NO_ZERO_DATE,NO_ZERO_IN_DATE," +
	"ERROR_FOR_DIVISION_BY_ZERO,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'"

// utcComment marks a datetime column that holds instants, since a timestamp ends in 2038. Tables store it,
// so it must never change.
const utcComment = "In UTC"

// mysql loads into MySQL or MariaDB.
type mysql struct{ *database.MySQLConn }

func (m *mysql) Begin(ctx context.Context) error { return m.Exec(ctx, "START TRANSACTION") }

func (m *mysql) describe(ctx context.Context, name string) (*table, error) {
	tables, err := m.Query(ctx, `SELECT t.table_name, t.engine, e.transactions
		FROM information_schema.tables t LEFT JOIN information_schema.engines e ON e.engine = t.engine
		WHERE t.table_schema = database() AND CAST(lower(t.table_name) AS BINARY) = CAST(lower($1) AS BINARY) ORDER BY 1`, name)
	if err != nil || len(tables) == 0 {
		return nil, err
	}
	found := tables[max(0, slices.IndexFunc(tables, func(row []string) bool { return row[0] == name }))]
	if found[2] == "NO" {
		return nil, fmt.Errorf("the table %[1]s uses the engine %[2]s, which cannot take back a load that fails; convert it with ALTER TABLE %[3]s ENGINE = InnoDB",
			quote(found[0]), found[1], "`"+found[0]+"`")
	}
	columns, err := m.Query(ctx, `SELECT column_name, column_type, data_type, coalesce(numeric_scale, datetime_precision), column_comment,
			coalesce(column_default, 'NULL') <> 'NULL' OR lower(extra) LIKE '%auto_increment%' OR lower(extra) LIKE '%generated%'
		FROM information_schema.columns WHERE table_schema = database() AND table_name = $1 ORDER BY ordinal_position`, found[0])
	t := &table{name: found[0]}
	for _, row := range columns {
		s := storage{name: row[1], class: mysqlClass(row[2], row[1], row[3] != "", row[4]), hasDefault: row[5] == "1", widens: row[2] == "bigint" && row[4] == integerComment}
		s.scale, _ = strconv.Atoi(row[3]) // none is zero
		t.columns, t.types = append(t.columns, row[0]), append(t.types, s)
	}
	return t, err
}

func mysqlClass(base, full string, hasScale bool, comment string) class {
	switch {
	case full == "tinyint(1)" || full == "bit(1)":
		return flag
	case base == "float" && !hasScale:
		return single
	case base == "double" && !hasScale:
		return double
	case slices.Contains([]string{"tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double"}, base):
		return fixedPoint // even a strict server rounds 3.7 to 4
	case base == "date":
		return date
	case base == "timestamp" || base == "datetime" && comment == utcComment:
		return instant
	case base == "datetime":
		return localTime
	case base == "time":
		return clock
	case slices.ContainsFunc([]string{"char", "text", "binary", "blob"}, func(end string) bool { return strings.HasSuffix(base, end) }):
		return verbatim
	}
	return parsed
}

func (*mysql) typeName(k kind) string {
	return map[kind]string{textKind: "longtext", integerKind: "bigint COMMENT '" + integerComment + "'", decimalKind: "decimal(65,30)", longNumberKind: "decimal(65,30)",
		booleanKind: "boolean", dateKind: "date", localTimeKind: "datetime(6)", instantKind: "datetime(6) COMMENT '" + utcComment + "'", jsonKind: "json"}[k]
}

// definition gives text keys a length that fits an index, and has text compared as it is: by default,
// a, A and ä would be one key.
func (m *mysql) definition(columns []column, keys []string) string {
	const indexCharacters = 760
	collation := "utf8mb4_0900_bin"
	if m.IsMariaDB {
		collation = "utf8mb4_nopad_bin"
	}
	return columnList(columns, keys, func(c column) string {
		if slices.Contains(keys, c.Name) && (c.Kind == textKind || c.Kind == jsonKind) {
			return fmt.Sprintf("varchar(%d)", indexCharacters/len(keys))
		}
		return m.typeName(c.Kind)
	}) + " ENGINE = InnoDB ROW_FORMAT = DYNAMIC CHARACTER SET utf8mb4 COLLATE " + collation
}

func (m *mysql) widening(column string) string {
	return "MODIFY " + quote(column) + " " + m.typeName(decimalKind)
}

// lockName has nothing to do, since a new table is visible at once.
func (*mysql) lockName(context.Context, string) error { return nil }

// markIntegers has nothing to do, since the comment is part of the type's name.
func (*mysql) markIntegers(context.Context, string, []column) error { return nil }

func (m *mysql) uniqueKeys(ctx context.Context, table string) ([][]string, error) {
	// An index on the first characters of a column would make different keys one.
	return m.Query(ctx, `SELECT index_name, CASE WHEN sub_part IS NULL THEN column_name END FROM information_schema.statistics
		WHERE table_schema = database() AND table_name = $1 AND non_unique = 0`, table)
}

func (m *mysql) addLoad(ctx context.Context, values []string) (isNew bool, err error) {
	const loadedAt, duplicateKey = 1, 1062
	values[loadedAt] = strings.TrimSuffix(values[loadedAt], "Z")
	_, err = m.Query(ctx, insertLoad(len(values)), values...)
	if database.MySQLError(err) == duplicateKey {
		return false, nil
	}
	return err == nil, err
}

func (*mysql) isDataError(err error) bool {
	return slices.Contains([]int{
		1048, 1364, 1263, // a value is missing
		1062, 1586, 1452, 3819, 4025, 1369, 1644, errOutOfRange, // a key, a constraint, a view's condition or a trigger refuses the row
		1264, 1265, 1292, 1366, 1367, 1406, 3140, // a value does not fit
		1059, 1103, 1166, 1300, 1117, 1118, // the names, or the number of columns
	}, database.MySQLError(err))
}
