package writetable

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/flowrun/flowrun/nodes/kit/database"
	"github.com/flowrun/flowrun/nodes/kit/paths"
)

// postgres loads into PostgreSQL.
type postgres struct {
	*database.PostgresConn
	standardSQL
}

func (p *postgres) describe(ctx context.Context, name string) (*table, error) {
	found, err := p.Query(ctx, `SELECT t.relname, a.attname, format_type(a.atttypid, a.atttypmod), y.typcategory,
			CASE y.typtype WHEN 'd' THEN format_type(y.typbasetype, y.typtypmod) ELSE format_type(a.atttypid, a.atttypmod) END,
			a.atthasdef OR a.attidentity <> '', col_description(t.oid, a.attnum), t.relkind = 'v' OR row_security_active(t.oid)
		FROM (SELECT oid, relname, relkind FROM pg_class
			WHERE lower(relname::text) = lower($1::text COLLATE "C") AND relkind IN ('r', 'p', 'v', 'f')
				AND relnamespace <> 'pg_catalog'::regnamespace AND pg_table_is_visible(oid)
			ORDER BY relname::text = $1 DESC, relname LIMIT 1) t
		JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
		JOIN pg_type y ON y.oid = a.atttypid ORDER BY a.attnum`, name)
	if err != nil || len(found) == 0 {
		return nil, err
	}
	t := &table{name: found[0][0], refusesCopy: found[0][7] == "t"}
	for _, row := range found {
		s := storage{name: row[2], hasDefault: row[5] == "t", widens: row[2] == "bigint" && row[6] == integerComment}
		if row[3] != "S" { // the category of strings
			s.class, s.scale = classOf(row[4])
		}
		t.columns, t.types = append(t.columns, row[1]), append(t.types, s)
	}
	return t, nil
}

func classOf(typeName string) (c class, scale int) {
	var precision int
	switch {
	case slices.Contains([]string{"smallint", "integer", "bigint", "numeric"}, typeName):
		return exactNumber, 0
	case typeName == "real":
		return single, 0
	case typeName == "double precision":
		return double, 0
	case typeName == "date":
		return date, finestScale
	case typeName == "money":
		return fixedPoint, 2
	case strings.HasSuffix(typeName, "[]"):
	case strings.HasPrefix(typeName, "timestamp") && strings.HasSuffix(typeName, "without time zone"):
		return localTime, scaleOfTime(typeName)
	case strings.HasPrefix(typeName, "timestamp"):
		return instant, scaleOfTime(typeName)
	case strings.HasSuffix(typeName, "without time zone"):
		return clock, scaleOfTime(typeName)
	default:
		if _, err := fmt.Sscanf(typeName, "numeric(%d,%d)", &precision, &scale); err == nil {
			return fixedPoint, scale
		}
	}
	return parsed, 0
}

// scaleOfTime reads the one digit of a type such as timestamp(3) with time zone.
func scaleOfTime(typeName string) int {
	if _, rest, ok := strings.Cut(typeName, "("); ok && isDigit(rest[0]) {
		return int(rest[0] - '0')
	}
	return finestScale
}

func (p *postgres) lockName(ctx context.Context, name string) error {
	_, err := p.Query(ctx, "SELECT pg_advisory_xact_lock(hashtext('flowrun'), hashtext($1))", name)
	return err
}

// integerComment marks the columns that may widen. Tables store it, so it must never change.
const integerComment = "Type chosen by flowrun"

func (p *postgres) markIntegers(ctx context.Context, table string, columns []column) error {
	var statements strings.Builder
	for _, c := range columns {
		if c.Kind == integerKind && table != loadsTable {
			fmt.Fprintf(&statements, "COMMENT ON COLUMN %s.%s IS '%s';", quote(table), quote(c.Name), integerComment)
		}
	}
	return p.Exec(ctx, statements.String())
}

func (p *postgres) uniqueKeys(ctx context.Context, table string) ([][]string, error) {
	return p.Query(ctx, `SELECT i.indexrelid, a.attname FROM pg_index i
		JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = ANY (i.indkey[0:i.indnkeyatts - 1])
		WHERE i.indrelid = $1::text::regclass AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL`, quote(table))
}

func (*postgres) typeName(k kind) string {
	return map[kind]string{textKind: "text", integerKind: "bigint", decimalKind: "numeric", longNumberKind: "numeric",
		booleanKind: "boolean", dateKind: "date", localTimeKind: "timestamp", instantKind: "timestamptz", jsonKind: "jsonb"}[k]
}

func (p *postgres) insert(ctx context.Context, r *rows) error {
	if len(r.keys) == 0 && !r.refusesCopy {
		return p.copy(ctx, r, quote(r.table))
	}
	temporary, err := p.copyToTemporary(ctx, r)
	if err != nil {
		return err
	}
	columns, keys := quoteAll(r.columns), quoteAll(r.keys)
	selection := fmt.Sprintf("%s FROM %s ORDER BY %s", columns, temporary, rowNumber)
	if len(r.keys) > 0 { // the last row of each key
		selection = fmt.Sprintf("DISTINCT ON (%s) %s FROM %s ORDER BY %s, %s DESC", keys, columns, temporary, keys, rowNumber)
	}
	return p.Exec(ctx, fmt.Sprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s%s; TRUNCATE %s",
		quote(r.table), columns, selection, r.onConflict(), temporary))
}

func (p *postgres) probe(ctx context.Context, r *rows) error {
	if !slices.ContainsFunc(r.types, func(s storage) bool { return s.name != "text" }) {
		return nil
	}
	_, err := p.copyToTemporary(ctx, r)
	return err
}

// rowNumber is the column by which copyToTemporary keeps the rows' order.
const rowNumber = `"flowrun row number"`

// copyToTemporary copies rows into a temporary table with the same types, which numbers them. Loads with
// the same columns share one, because each table holds locks until the transaction ends.
func (p *postgres) copyToTemporary(ctx context.Context, r *rows) (temporary string, err error) {
	columns := rowNumber + " bigserial"
	for i, name := range r.columns {
		columns += ", " + quote(name) + " " + r.types[i].name
	}
	temporary = "pg_temp.flowrun_" + paths.Digest(columns)
	if err := p.Exec(ctx, "CREATE TEMPORARY TABLE IF NOT EXISTS "+temporary+" ("+columns+") ON COMMIT DROP"); err != nil {
		return "", err
	}
	return temporary, p.copy(ctx, r, temporary)
}

func (p *postgres) copy(ctx context.Context, r *rows, into string) error {
	source, finish := io.Reader(r.staged), func() error { return nil }
	if !r.isVerbatim() {
		source, finish = checkedReader(r)
	}
	err := p.CopyFrom(ctx, source, "COPY "+into+" ("+quoteAll(r.columns)+") FROM STDIN")
	if refusal := finish(); refusal != nil {
		return refusal
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		if place := regexp.MustCompile(`COPY .*?, line (\d+)(, column .*)?`).FindStringSubmatch(refusal.Where); place != nil {
			line, _ := strconv.ParseInt(place[1], 10, 64) // digits
			if place[2] != "" {
				return r.inRow(line, fmt.Errorf("%s: %w", place[2][len(", "):], err))
			}
			return r.inRow(line, err)
		}
	}
	return err
}

// checkedReader returns the rows as they are after their checks, and a function that ends the reading
// and returns its error.
func checkedReader(r *rows) (_ io.Reader, finish func() error) {
	reader, writer := io.Pipe()
	done := make(chan error, 1)
	go func() {
		out := bufio.NewWriterSize(writer, int(min(r.size, 60<<10)))
		err := r.each(func(fields [][]byte) error {
			line := out.AvailableBuffer()
			for _, field := range fields {
				if field == nil {
					line = append(line, null...)
				}
				line = append(append(line, field...), '\t')
			}
			line[len(line)-1] = '\n'
			_, err := out.Write(line)
			return err
		})
		if err == nil {
			err = out.Flush()
		}
		writer.CloseWithError(err)
		done <- err
	}()
	return reader, func() error {
		reader.Close()
		if err := <-done; !errors.Is(err, io.ErrClosedPipe) {
			return err
		}
		return nil
	}
}

// isDataError accepts bad data, a broken constraint or policy, an exceeded limit and a trigger's exception.
func (*postgres) isDataError(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	return ok && (database.BreaksPolicy(refusal) ||
		slices.ContainsFunc([]string{"22", "23", "54", "P0001"}, func(code string) bool { return strings.HasPrefix(refusal.Code, code) }))
}
