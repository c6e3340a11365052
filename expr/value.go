package expr

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/flowrun/flowrun/pins"
)

// value is an operand in a row expression. Each step of an expression owns one, and fills it anew for
// every row, so that evaluation allocates nothing.
type value struct {
	kind pins.Type
	// fromData marks what comes from a cell or a parameter. As text, it may stand for any kind.
	fromData   bool
	column     string // of the cell that it is
	passedOver string // its place, if it is a cell of Titles or Footer

	text []byte // lacking only while a number or a native value has not been written out
	// The value as a number and as a time, once hasNumber and hasTime say so.
	hasNumber, hasTime bool
	number             number
	time               time.Time
	native             any // a list, an object or a duration

	buffer []byte
}

// floatDigits is how many decimal digits a float64 always keeps.
const floatDigits = 15

func (v *value) set(kind pins.Type, text []byte) *value {
	v.kind, v.text, v.hasNumber, v.hasTime, v.native = kind, text, false, false, nil
	return v
}

func (v *value) setString(kind pins.Type, text string) *value {
	v.buffer = append(v.buffer[:0], text...)
	return v.set(kind, v.buffer)
}

func (v *value) setNumber(kind pins.Type, n number) *value {
	v.set(kind, nil)
	v.number, v.hasNumber = n, true
	return v
}

// setAny takes a result of the library.
func (v *value) setAny(result any) (*value, error) {
	switch x := result.(type) {
	case nil:
		return v.set(pins.Null, nil), nil
	case string:
		if !utf8.ValidString(x) {
			return nil, fmt.Errorf("the result %.80q is not UTF-8 text; keep binary data in Base64", x)
		}
		return v.setString(pins.Text, x), nil
	case bool:
		return v.setString(pins.Boolean, strconv.FormatBool(x)), nil
	case json.Number:
		return v.setString(pins.Decimal, string(x)), nil
	case time.Time:
		return v.setString(pins.DateTime, x.Format(time.RFC3339Nano)), nil
	case time.Duration:
		v.setString(pins.Text, x.String()).native = x
		return v, nil
	}
	switch x := reflect.ValueOf(result); {
	case x.CanInt():
		return v.setString(pins.Integer, strconv.FormatInt(x.Int(), 10)), nil
	case x.CanFloat():
		// Further digits are noise, as in 0.30000000000000004.
		n, ok := parseNumber(strconv.AppendFloat(nil, x.Float(), 'g', floatDigits, 64))
		if !ok || math.Abs(x.Float()) >= 1<<53 {
			return nil, fmt.Errorf("the result %v is not exact; calculate it with + - * and /", result)
		}
		return v.setNumber(pins.Decimal, n), nil
	}
	if object, ok := result.(map[any]any); ok { // from fromPairs
		byText := make(map[string]any, len(object))
		for key, item := range object {
			byText[fmt.Sprint(key)] = item
		}
		result = byText
	}
	text, err := encodeJSON(result)
	if err != nil {
		return nil, err
	}
	v.set(pins.JSON, text).native = result
	return v, nil
}

func encodeJSON(x any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(x)
	return bytes.TrimSpace(text.Bytes()), err
}

// any returns the value for the library.
func (v *value) any() any {
	switch {
	case v.native != nil || v.kind == pins.Null:
		return v.native
	case v.isNumber():
		return nativeNumbers(json.Number(v.bytes()))
	case v.kind == pins.Boolean:
		return v.text[0] == 't'
	case v.isTime() && v.readTime():
		return v.time
	case v.kind == pins.JSON:
		decoder := json.NewDecoder(bytes.NewReader(v.text))
		if decoder.UseNumber(); decoder.Decode(&v.native) == nil {
			v.native = nativeNumbers(v.native)
			return v.native
		}
	}
	return string(v.text)
}

// nativeNumbers makes ints and floats of the numbers that fit. The library refuses to calculate
// with the others, and hands them back with every digit.
func nativeNumbers(x any) any {
	switch x := x.(type) {
	case json.Number:
		if whole, err := strconv.Atoi(string(x)); err == nil {
			return whole
		}
		if n, ok := parseNumber([]byte(x)); ok && n.magnitude()+n.trimmed(0).scale <= floatDigits {
			float, _ := x.Float64()
			return float
		}
	case []any:
		for i, item := range x {
			x[i] = nativeNumbers(item)
		}
	case map[string]any:
		for key, item := range x {
			x[key] = nativeNumbers(item)
		}
	}
	return x
}

func (v *value) bytes() []byte {
	if v.text == nil && v.hasNumber {
		v.buffer = v.number.append(v.buffer[:0])
		v.text = v.buffer
	} else if v.text == nil && v.native != nil {
		v.text, _ = encodeJSON(v.native) // see setPart
	}
	return v.text
}

func (v *value) isNumber() bool { return v.kind == pins.Integer || v.kind == pins.Decimal }
func (v *value) isTime() bool   { return v.kind == pins.Date || v.kind == pins.DateTime }

func (v *value) isEmpty() bool { return isEmpty(v.kind, v.text) }

// isEmpty reports whether a value is null or blank, which formats such as CSV cannot tell apart.
func isEmpty(kind pins.Type, text []byte) bool {
	return kind == pins.Null || kind == pins.Text && (len(text) == 0 || text[0] <= ' ' && len(bytes.TrimSpace(text)) == 0)
}

// readNumber reports whether the value is a number or spells one, and fills v.number.
func (v *value) readNumber() bool {
	if !v.hasNumber {
		v.number, v.hasNumber = parseNumber(bytes.TrimSpace(v.text))
	}
	return v.hasNumber
}

// readTime reports whether the value is a time or spells one in ISO form, and fills v.time.
// A time without an offset counts as UTC.
func (v *value) readTime() bool {
	const date = len(time.DateOnly)
	text := bytes.TrimSpace(v.text)
	if v.hasTime || len(text) < date || text[4] != '-' || text[7] != '-' {
		return v.hasTime
	}
	if len(text) > date && text[date] == ' ' {
		text = slices.Concat(text[:date], []byte("T"), bytes.ReplaceAll(text[date:], []byte(" "), nil))
	}
	v.time, _, v.hasTime = pins.ParseTime(text)
	if v.hasTime {
		return true
	}
	for _, layout := range [...]string{"2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05Z07", "2006-01-02T15:04", "2006-01-02T15:04Z07:00"} {
		if parsed, err := time.Parse(layout, string(text)); err == nil {
			v.time, v.hasTime = parsed, true
			break
		}
	}
	return v.hasTime
}

// truth reads the value as a condition, which an empty one does not meet.
func (v *value) truth() (bool, error) {
	if v.kind == pins.Boolean {
		return v.text[0] == 't', nil
	}
	truth, err := strconv.ParseBool(string(bytes.ToLower(bytes.TrimSpace(v.bytes()))))
	if err != nil && !v.isEmpty() {
		return false, fmt.Errorf("%s is neither true nor false; compare it with something, as in Row.status == 'paid'", v)
	}
	return truth, nil
}

// String names the value in a message.
func (v *value) String() string {
	if v.passedOver != "" {
		return fmt.Sprintf("%.80q in %s", v.bytes(), v.passedOver)
	}
	if v.column != "" {
		return fmt.Sprintf("%.80q in column %s", v.bytes(), v.column)
	}
	return fmt.Sprintf("%.80q", v.bytes())
}

func (v *value) notANumber() error {
	if v.passedOver != "" {
		return fmt.Errorf("%s is not a number; if it has separators, take them out, as replace(replace(%s, '.', ''), ',', '.') does for 1.250,40", v, v.passedOver)
	}
	return fmt.Errorf("%s is not a number; correct it, or give the column its Type and separators in the decoder's Columns", v)
}

func (v *value) notATime() error {
	if v.passedOver != "" {
		return fmt.Errorf("%s is not a date in ISO form; read it by its layout, as in date(%s, '02.01.2006')", v, v.passedOver)
	}
	return fmt.Errorf("%s is not a date in ISO form, such as 2026-01-31; correct it, or give the column its Type and Format in the decoder's Columns", v)
}

// Position is a number or a time, by which rows are in order.
type Position struct {
	isTime bool
	number number
	time   time.Time
}

// ParsePosition reads a number, or a date or a time in ISO form.
func ParsePosition(text []byte) (p Position, ok bool) {
	v := value{text: text}
	isTime := v.readTime()
	ok = isTime || v.readNumber()
	return Position{isTime, v.number, v.time}, ok
}

// Compare returns -1, 0 or 1, and false if one position is a number and the other a time.
func (p Position) Compare(q Position) (order int, ok bool) {
	if p.isTime {
		return p.time.Compare(q.time), q.isTime
	}
	return p.number.compare(q.number), !q.isTime
}

// Time returns the position as a time, if it is one.
func (p Position) Time() (time.Time, bool) { return p.time, p.isTime }

// Float returns the nearest float to a position that is a number.
func (p Position) Float() float64 { return p.number.float() }
