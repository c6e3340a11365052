package parquet

import (
	"bytes"
	"encoding/binary"
	"math"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/flowrun/flowrun/formats"
	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// outputColumn is how a column is written.
type outputColumn struct {
	name   string
	stored parquet.Type
	plain  plainEncoding
	isText bool
}

// plainEncoding appends values in Parquet's PLAIN encoding. It gets at least one, and the column's
// profile has made sure that they all fit. The bounds do not point into data.
type plainEncoding func(out, data []byte, values []pins.Cell) ([]byte, bounds)

// layout returns how Parquet stores the type.
func (t ColumnType) layout(scale int) outputColumn {
	switch t {
	case asBoolean:
		return outputColumn{stored: parquet.BooleanType, plain: appendBooleans}
	case asInteger:
		return outputColumn{stored: parquet.Int(64).Type(), plain: int64s(wholeNumber).append}
	case asLongInteger:
		return decimalLayout(0)
	case asDecimal:
		return decimalLayout(scale)
	case asJSON:
		return outputColumn{stored: parquet.JSON().Type(), plain: appendTexts}
	case asDate:
		return outputColumn{stored: parquet.Date().Type(), plain: appendDates}
	case asLocalTime, asInstant:
		return outputColumn{stored: parquet.TimestampAdjusted(parquet.Microsecond, t == asInstant).Type(), plain: int64s(microseconds).append}
	}
	return outputColumn{stored: parquet.String().Type(), plain: appendTexts, isText: true}
}

func appendBooleans(out, data []byte, values []pins.Cell) ([]byte, bounds) {
	trues := 0
	for i, cell := range values {
		if i%8 == 0 {
			out = append(out, 0)
		}
		if cell.In(data)[0] == 't' {
			out[len(out)-1] |= 1 << (i % 8)
			trues++
		}
	}
	return out, bounds{parquet.BooleanValue(trues == len(values)), parquet.BooleanValue(trues > 0)}
}

func appendTexts(out, data []byte, values []pins.Cell) ([]byte, bounds) {
	least, greatest := values[0].In(data), values[0].In(data)
	for _, cell := range values {
		text := cell.In(data)
		out = encode.AppendText(binary.LittleEndian.AppendUint32(out, uint32(len(text))), data, cell)
		if bytes.Compare(text, least) < 0 {
			least = text
		} else if bytes.Compare(text, greatest) > 0 {
			greatest = text
		}
	}
	return out, bounds{parquet.ByteArrayValue(bytes.Clone(least)), parquet.ByteArrayValue(bytes.Clone(greatest))}
}

// int64s reads the values of a column that is stored as INT64.
type int64s func(text []byte) int64

func (read int64s) append(out, data []byte, values []pins.Cell) ([]byte, bounds) {
	least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
	for _, cell := range values {
		n := read(cell.In(data))
		out, least, greatest = binary.LittleEndian.AppendUint64(out, uint64(n)), min(least, n), max(greatest, n)
	}
	return out, bounds{parquet.Int64Value(least), parquet.Int64Value(greatest)}
}

func wholeNumber(text []byte) (n int64) {
	digits, sign := text, int64(1)
	if text[0] == '-' {
		digits, sign = text[1:], -1
	}
	for _, digit := range digits {
		n = 10*n + int64(digit-'0')
	}
	return sign * n // the least int64 overflows twice, and so comes out right
}

func microseconds(text []byte) int64 {
	t, _, _ := pins.ParseTime(text)
	return t.UnixMicro()
}

func appendDates(out, data []byte, values []pins.Cell) ([]byte, bounds) {
	least, greatest := int32(math.MaxInt32), int32(math.MinInt32)
	for _, cell := range values {
		days := daysSince1970(cell.In(data))
		out, least, greatest = binary.LittleEndian.AppendUint32(out, uint32(days)), min(least, days), max(greatest, days)
	}
	return out, bounds{parquet.Int32Value(least), parquet.Int32Value(greatest)}
}

func daysSince1970(text []byte) int32 {
	if year, month, day, ok := formats.ParseDate(text); ok && year >= 1970 && year < 1970+len(monthStarts) {
		return monthStarts[year-1970][month-1] + int32(day-1)
	}
	t, _, _ := pins.ParseTime(text)
	return int32(t.Unix() / secondsPerDay)
}

const secondsPerDay = 24 * 60 * 60

// monthStarts has the first day of each month in the usual years, which spares the calendar's arithmetic.
var monthStarts = func() (days [100][12]int32) {
	for year := range days {
		for month := range days[year] {
			days[year][month] = int32(time.Date(1970+year, time.Month(month+1), 1, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay)
		}
	}
	return days
}()

// int128 is a decimal without its point, in two's complement.
type int128 struct{ high, low uint64 }

func (n int128) less(other int128) bool {
	return int64(n.high) < int64(other.high) || n.high == other.high && n.low < other.low
}

func (n int128) append(out []byte) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(out, n.high), n.low)
}

func decimalLayout(scale int) outputColumn {
	stored := parquet.Decimal(scale, decimalDigits, parquet.FixedLenByteArrayType(decimalBytes)).Type()
	return outputColumn{stored: stored, plain: decimals{scale}.append}
}

type decimals struct{ scale int }

func (d decimals) append(out, data []byte, values []pins.Cell) ([]byte, bounds) {
	var n, least, greatest int128
	for i, cell := range values {
		n.high, n.low = encode.Scale(cell.In(data), d.scale)
		out = n.append(out)
		if i == 0 || n.less(least) {
			least = n
		}
		if i == 0 || greatest.less(n) {
			greatest = n
		}
	}
	return out, bounds{parquet.FixedLenByteArrayValue(least.append(nil)), parquet.FixedLenByteArrayValue(greatest.append(nil))}
}
