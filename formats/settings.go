package formats

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/flowrun/flowrun/pins"
)

// Settings are the settings of every decoder.
type Settings SettingsOf[Column]

// SettingsOf is [Settings] for a format whose columns have more to say than a [Column].
type SettingsOf[C any] struct {
	SchemaName       string   `doc:"The name of the records' schema, which %SCHEMA% stands for. Empty means the node's id."`
	AddFileName      bool     `doc:"Add the column _file, with the file's name."`
	AddRowNumber     bool     `doc:"Add the column _row, which counts the file's rows of data from 1, rejected ones included."`
	Columns          []C      `main:"true" doc:"The types of columns, which are matched to the file's names ignoring case and outer spaces. In a file that has no names, they name the columns in order."`
	NullValues       []string `doc:"Values that mean null in any column, such as N/A or 0000-00-00. In a column with a type other than text, NULL and \\N always do."`
	InferTypes       bool     `main:"true" doc:"Give a column a type if every value in the file plainly has it. 00417 stays text. A large file is read twice."`
	AsciiColumnNames bool     `doc:"Reduce column names to ASCII letters, digits and underscores."` //nolint:revive,staticcheck // flows spell it this way
}

// Column gives one column a type.
type Column struct {
	Name               string     `required:"true" columns:"Output" doc:"The column's header."`
	Type               ColumnType `main:"true" doc:"What the column holds; without it, text. An empty value is null, except in text."`
	Format             string     `doc:"How dates are written, such as dd/MM/yyyy HH:mm. Without it, any common form is read unless it is ambiguous."`
	DecimalSeparator   string     `doc:"A point or a comma. Without it, either is read unless it is ambiguous, as in 1.234."`
	ThousandsSeparator string     `doc:"The character between groups of digits."`
	MaxYearsAhead      *int       `min:"0" max:"99" doc:"With yy in Format, how many years ahead a date may lie before it counts as one of the century before. By default 20; give 0 for dates of birth."`
}

// ColumnType is a [pins.Type] that a flow can ask for.
type ColumnType int

// Choices names the types, from number 1.
func (ColumnType) Choices() []string {
	return []string{"text", "integer", "decimal", "boolean", "date", "datetime"}
}

// CheckColumns applies the rules for a list of columns in a setting.
func CheckColumns(c Checker, setting string, columns []Column) {
	for _, problem := range columnProblems(columns) {
		c.Errorf(setting, "%v", problem)
	}
}

func columnProblems(columns []Column) (problems []error) {
	seen := map[string]bool{}
	for _, column := range columns {
		if _, err := column.converter(0); err != nil {
			problems = append(problems, fmt.Errorf("%q: %w", column.Name, err))
		}
		if seen[fold(column.Name)] {
			problems = append(problems, fmt.Errorf("%q is listed twice; remove one", column.Name))
		}
		seen[fold(column.Name)] = true
	}
	return problems
}

// SkipRows is a setting that is a number of lines, or Auto.
type SkipRows int

// SkipAuto leaves it to the decoder to find the header.
const SkipAuto SkipRows = -1

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *SkipRows) UnmarshalText(text []byte) error {
	rows, ok := autoOrCount(text)
	if !ok {
		return errors.New("give Auto, or the number of lines above the header")
	}
	*s = SkipRows(rows)
	return nil
}

// Footer is a setting that is the number of rows below a table's data, or Auto.
type Footer int

// FooterAuto passes over a total that agrees, and refuses any other odd ending.
const FooterAuto Footer = -1

// maxFooter bounds the rows that are kept in memory until the table ends.
const maxFooter = 10_000

// UnmarshalText implements encoding.TextUnmarshaler.
func (f *Footer) UnmarshalText(text []byte) error {
	rows, ok := autoOrCount(text)
	if !ok || rows > maxFooter {
		return fmt.Errorf("give Auto, or the number of rows below the data, up to %d", maxFooter)
	}
	*f = Footer(rows)
	return nil
}

// autoOrCount gives -1 for Auto.
func autoOrCount(text []byte) (count int, ok bool) {
	value := strings.TrimSpace(string(text))
	if strings.EqualFold(value, "Auto") {
		return -1, true
	}
	count, err := strconv.Atoi(value)
	return count, err == nil && count >= 0
}

// A Converter appends the canonical form of text, which is trimmed and not empty. It may remember
// what one value shows of the column's notation, so each file gets its own.
type Converter func(out, text []byte) ([]byte, error)

// converter returns nil for text.
func (c Column) converter(thisYear int) (Converter, error) {
	t := pins.Type(c.Type)
	isNumber, isTime := t == pins.Integer || t == pins.Decimal, t == pins.Date || t == pins.DateTime
	switch {
	case c.Format != "" && !isTime:
		return nil, errors.New("Format is for the types date and datetime; numbers take DecimalSeparator and ThousandsSeparator")
	case c.DecimalSeparator+c.ThousandsSeparator != "" && !isNumber:
		return nil, errors.New("separators are for numbers; set Type to integer or decimal")
	case c.MaxYearsAhead != nil && !hasShortYear(c.Format):
		return nil, errors.New("MaxYearsAhead is for years of two digits; give a Format with yy, or remove it")
	case isNumber:
		return numberConverter(c)
	case isTime:
		return timeConverter(c, thisYear)
	case t == pins.Boolean:
		return appendBoolean, nil
	}
	return nil, nil
}

func appendBoolean(out, text []byte) ([]byte, error) {
	switch strings.ToLower(string(text)) {
	case "true", "t", "yes", "y", "on", "1":
		return append(out, "true"...), nil
	case "false", "f", "no", "n", "off", "0":
		return append(out, "false"...), nil
	}
	return nil, errors.New("is not a boolean (true or false, yes or no, 1 or 0)")
}
