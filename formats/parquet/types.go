package parquet

import (
	"encoding/binary"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/flowrun/flowrun/formats/internal/encode"
	"github.com/flowrun/flowrun/pins"
)

// The digits of a decimal that fit in 8 and in 16 bytes.
const narrowDigits, wideDigits = 18, 38

// profile sums up the values of a column, to choose a type that holds them all exactly.
type profile struct {
	types         uint8 // a bit for each pins.Type
	before, after int   // the most digits on each side of the point
	beyond64      bool
	zoned, local  bool
	nanos         bool // a time is finer than a microsecond
	distant       bool // or outside the years that 64 bits of nanoseconds reach
	unreadable    bool
}

func (p *profile) note(t pins.Type, text []byte) {
	p.types |= 1 << t
	switch t {
	case pins.Integer, pins.Decimal:
		before, after := encode.ParseNumber(text).Places()
		p.before, p.after = max(p.before, before), max(p.after, after)
		if before > narrowDigits {
			_, err := strconv.ParseInt(string(text), 10, 64)
			p.beyond64 = p.beyond64 || err != nil
		}
	case pins.Date, pins.DateTime:
		at, zoned, ok := pins.ParseTime(text)
		p.zoned, p.local, p.unreadable = p.zoned || zoned, p.local || !zoned, p.unreadable || !ok
		p.nanos, p.distant = p.nanos || at.Nanosecond()%1000 != 0, p.distant || at.Year() < 1678 || at.Year() > 2261
	}
}

// conversion makes a value of a cell's text. The value may point into the text.
type conversion func(text []byte) parquet.Value

// choose returns the column's type. The declared one counts if the values allow it.
func (p *profile) choose(declared pins.Type) (parquet.Node, conversion) {
	const numbers, times = 1<<pins.Integer | 1<<pins.Decimal, 1<<pins.Date | 1<<pins.DateTime
	types := p.types
	if types == 0 || declared == pins.Decimal || declared == pins.DateTime {
		types |= 1 << declared
	}
	switch digits := p.before + p.after; {
	case types == 1<<pins.Boolean:
		return parquet.Leaf(parquet.BooleanType), func(text []byte) parquet.Value { return parquet.BooleanValue(text[0] == 't') }
	case types == 1<<pins.Integer && !p.beyond64:
		return parquet.Int(64), p.narrow
	case types&^numbers == 0 && digits <= narrowDigits:
		return parquet.Decimal(p.after, narrowDigits, parquet.Int64Type), p.narrow
	case types&^numbers == 0 && digits <= wideDigits:
		return parquet.Decimal(p.after, wideDigits, parquet.FixedLenByteArrayType(16)), p.wide
	case types == 1<<pins.JSON:
		return parquet.JSON(), parquet.ByteArrayValue
	case types&^times != 0, p.unreadable, p.zoned && p.local, p.nanos && p.distant:
		return parquet.String(), parquet.ByteArrayValue
	case types == 1<<pins.Date:
		return parquet.Date(), timeAs(func(t time.Time) parquet.Value { return parquet.Int32Value(int32(t.Unix() / 86400)) })
	case p.nanos:
		return parquet.TimestampAdjusted(parquet.Nanosecond, p.zoned), timeAs(func(t time.Time) parquet.Value { return parquet.Int64Value(t.UnixNano()) })
	}
	return parquet.TimestampAdjusted(parquet.Microsecond, p.zoned), timeAs(func(t time.Time) parquet.Value { return parquet.Int64Value(t.UnixMicro()) })
}

func timeAs(value func(time.Time) parquet.Value) conversion {
	return func(text []byte) parquet.Value {
		t, _, _ := pins.ParseTime(text) // the profile has seen it
		return value(t)
	}
}

func (p *profile) narrow(text []byte) parquet.Value {
	_, low := encode.ParseNumber(text).Scaled(p.after)
	return parquet.Int64Value(int64(low))
}

func (p *profile) wide(text []byte) parquet.Value {
	high, low := encode.ParseNumber(text).Scaled(p.after)
	return parquet.FixedLenByteArrayValue(binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(make([]byte, 0, 16), high), low))
}
