package parquet

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/flowrun/flowrun/pins"
)

// scalar is how a leaf's values become text. A value may have another type than its column: NaN is text.
type scalar struct {
	kind   pins.Type
	append func(out []byte, v *parquet.Value) ([]byte, pins.Type, error)
}

// always returns a scalar whose values all have its type.
func always(kind pins.Type, add func(out []byte, v *parquet.Value) []byte) scalar {
	return scalar{kind, func(out []byte, v *parquet.Value) ([]byte, pins.Type, error) { return add(out, v), kind, nil }}
}

func logicalTypeOf(c *parquet.Column) format.LogicalTypeValue {
	if logical := c.Type().LogicalType(); logical != nil {
		return logical.Value
	}
	return nil
}

func scalarOf(c *parquet.Column) (scalar, error) {
	switch logical := logicalTypeOf(c).(type) {
	case *format.StringType, *format.EnumType:
		return scalar{pins.Text, appendString}, nil
	case *format.JsonType:
		return scalar{pins.JSON, appendCompact}, nil
	case *format.UUIDType:
		return always(pins.Text, func(out []byte, v *parquet.Value) []byte { return append(out, uuid.UUID(v.ByteArray()).String()...) }), nil
	case *format.DecimalType:
		return decimalScalar(int(logical.Scale))
	case *format.DateType:
		return timeScalar(pins.Date, time.DateOnly, func(v *parquet.Value) time.Time { return time.Unix(integerOf(v)*86400, 0) }), nil
	case *format.TimeType:
		moment := momentIn(logical.Unit)
		return timeScalar(pins.Text, "15:04:05.999999999", moment), nil
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return timeScalar(pins.DateTime, time.RFC3339Nano, momentIn(logical.Unit)), nil
		}
		return timeScalar(pins.DateTime, localTimestamp, momentIn(logical.Unit)), nil
	case *format.IntType:
		if !logical.IsSigned {
			return always(pins.Integer, appendUnsigned), nil
		}
	}
	return physicalScalar(c.Type().Kind()), nil
}

const localTimestamp = "2006-01-02T15:04:05.999999999"

func physicalScalar(kind parquet.Kind) scalar {
	switch kind {
	case parquet.Boolean:
		return always(pins.Boolean, func(out []byte, v *parquet.Value) []byte { return strconv.AppendBool(out, v.Boolean()) })
	case parquet.Int32, parquet.Int64:
		return always(pins.Integer, func(out []byte, v *parquet.Value) []byte { return strconv.AppendInt(out, integerOf(v), 10) })
	case parquet.Int96: // the timestamp of Spark and Hive: nanoseconds, and a Julian day
		return timeScalar(pins.DateTime, localTimestamp, func(v *parquet.Value) time.Time {
			const epochDay = 2440588
			raw := v.ByteArray()
			return time.Unix((int64(binary.LittleEndian.Uint32(raw[8:]))-epochDay)*86400, int64(binary.LittleEndian.Uint64(raw)))
		})
	case parquet.Float, parquet.Double:
		return scalar{pins.Decimal, appendFloat}
	}
	return always(pins.Text, func(out []byte, v *parquet.Value) []byte { return base64.StdEncoding.AppendEncode(out, v.ByteArray()) })
}

func integerOf(v *parquet.Value) int64 {
	if v.Kind() == parquet.Int32 {
		return int64(v.Int32())
	}
	return v.Int64()
}

func appendUnsigned(out []byte, v *parquet.Value) []byte {
	if v.Kind() == parquet.Int32 {
		return strconv.AppendUint(out, uint64(v.Uint32()), 10)
	}
	return strconv.AppendUint(out, v.Uint64(), 10)
}

func appendString(out []byte, v *parquet.Value) ([]byte, pins.Type, error) {
	if !utf8.Valid(v.ByteArray()) {
		return out, 0, fmt.Errorf("the text %.40q is not UTF-8", v.ByteArray())
	}
	return append(out, v.ByteArray()...), pins.Text, nil
}

func appendCompact(out []byte, v *parquet.Value) ([]byte, pins.Type, error) {
	buffer := bytes.NewBuffer(out)
	if !utf8.Valid(v.ByteArray()) || json.Compact(buffer, v.ByteArray()) != nil {
		return out, 0, fmt.Errorf("%.40q is not JSON", v.ByteArray())
	}
	return buffer.Bytes(), pins.JSON, nil
}

// appendFloat writes the fewest digits that give the same float again.
func appendFloat(out []byte, v *parquet.Value) ([]byte, pins.Type, error) {
	value, bits := v.Double(), 64
	if v.Kind() == parquet.Float {
		value, bits = float64(v.Float()), 32
	}
	switch size := math.Abs(value); {
	case math.IsNaN(value), math.IsInf(value, 0):
		return strconv.AppendFloat(out, value, 'g', -1, bits), pins.Text, nil
	case size != 0 && size < 1e-20, size >= 1e21:
		return strconv.AppendFloat(out, value, 'e', -1, bits), pins.Decimal, nil
	}
	return strconv.AppendFloat(out, value, 'f', -1, bits), pins.Decimal, nil
}

func decimalScalar(scale int) (scalar, error) {
	const maxScale, maxBytes = 1000, 512
	if scale < 0 || scale > maxScale {
		return scalar{}, fmt.Errorf("a decimal has the scale %d", scale)
	}
	return scalar{pins.Decimal, func(out []byte, v *parquet.Value) ([]byte, pins.Type, error) {
		var digits string
		if v.Kind() == parquet.Int32 || v.Kind() == parquet.Int64 {
			digits = strconv.FormatInt(integerOf(v), 10)
		} else if raw := v.ByteArray(); len(raw) > 0 && len(raw) <= maxBytes {
			number := new(big.Int).SetBytes(raw)
			if raw[0] >= 0x80 { // two's complement
				number.Sub(number, new(big.Int).Lsh(big.NewInt(1), uint(8*len(raw))))
			}
			digits = number.String()
		} else {
			return out, 0, errors.New("a decimal has no digits, or more than 1,000")
		}
		digits, negative := strings.CutPrefix(digits, "-")
		if negative {
			out = append(out, '-')
		}
		digits = strings.Repeat("0", max(scale+1-len(digits), 0)) + digits
		out = append(out, digits[:len(digits)-scale]...)
		if scale > 0 {
			out = append(append(out, '.'), digits[len(digits)-scale:]...)
		}
		return out, pins.Decimal, nil
	}}, nil
}

func momentIn(unit format.TimeUnit) func(*parquet.Value) time.Time {
	switch unit.Value.(type) {
	case *format.MilliSeconds:
		return func(v *parquet.Value) time.Time { return time.UnixMilli(integerOf(v)) }
	case *format.MicroSeconds:
		return func(v *parquet.Value) time.Time { return time.UnixMicro(integerOf(v)) }
	}
	return func(v *parquet.Value) time.Time { return time.Unix(0, integerOf(v)) }
}

// timeScalar gives text for a year that has more than four digits, as some databases' infinity does.
func timeScalar(kind pins.Type, layout string, moment func(*parquet.Value) time.Time) scalar {
	return scalar{kind, func(out []byte, v *parquet.Value) ([]byte, pins.Type, error) {
		t := moment(v).UTC()
		if t.Year() < 1 || t.Year() > 9999 {
			return t.AppendFormat(out, layout), pins.Text, nil
		}
		return t.AppendFormat(out, layout), kind, nil
	}}
}
