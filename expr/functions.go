package expr

import (
	"bytes"
	"fmt"
	"math"
	"strconv"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/vm/runtime"

	"github.com/flowrun/flowrun/pins"
)

// function compiles the calls that must be exact or are common, and returns the zero step for others.
func (c *rowCompiler) function(n *ast.BuiltinNode) step {
	argument := func(i int) step { return c.compile(n.Arguments[i]) }
	if (n.Name == "min" || n.Name == "max") && len(n.Arguments) > 1 {
		best := argument(0)
		for i := range n.Arguments[1:] {
			best = binary(best, argument(i+1), either(best, argument(i+1)), extreme(n.Name == "max"))
		}
		return best
	}
	if function, ok := listFunctions[n.Name]; ok && len(n.Arguments) > 0 {
		return c.listFunction(n, function)
	}
	switch fmt.Sprint(n.Name, "/", len(n.Arguments)) {
	case "float/1":
		return numeric(argument(0), pins.Decimal, func(n number) number { return n })
	case "int/1":
		return numeric(argument(0), pins.Integer, func(n number) number { return n.whole(0) })
	case "floor/1":
		return numeric(argument(0), pins.Integer, func(n number) number { return n.whole(-1) })
	case "ceil/1":
		return numeric(argument(0), pins.Integer, func(n number) number { return n.whole(1) })
	case "round/1":
		return numeric(argument(0), pins.Integer, func(n number) number { return n.rounded(0) })
	case "round/2":
		return binary(argument(0), argument(1), always(pins.Decimal), round)
	case "abs/1":
		return numeric(argument(0), pins.Null, number.abs)
	case "string/1":
		return unary(argument(0), always(pins.Text), func(out, a *value) (*value, error) { return out.set(pins.Text, a.bytes()), nil })
	case "upper/1":
		return textual(argument(0), recased(unicode.ToUpper))
	case "lower/1":
		return textual(argument(0), recased(unicode.ToLower))
	case "trim/1":
		return textual(argument(0), trimmed)
	case "len/1":
		return unary(argument(0), always(pins.Integer), length)
	case "indexOf/2":
		return binary(argument(0), argument(1), always(pins.Integer), positionBy(bytes.Index))
	case "lastIndexOf/2":
		return binary(argument(0), argument(1), always(pins.Integer), positionBy(bytes.LastIndex))
	case "date/1":
		return unary(argument(0), always(pins.DateTime), toDate)
	}
	return step{}
}

// format compiles x.Format('layout'), which the library would call by reflection, and returns the zero step for other calls.
func (c *rowCompiler) format(n *ast.CallNode) step {
	method, isMethod := n.Callee.(*ast.MemberNode)
	if !isMethod || method.Optional || len(n.Arguments) != 1 || !c.liftable(method.Node) {
		return step{}
	}
	name, _ := method.Property.(*ast.StringNode)
	layout, isFixed := n.Arguments[0].(*ast.StringNode)
	if name == nil || name.Value != "Format" || !isFixed {
		return step{}
	}
	receiver := method.Node // before delegate replaces it
	byLibrary := c.delegate(n)
	return unary(c.compile(receiver), byLibrary.kind, func(out, a *value) (*value, error) {
		if !a.isTime() || !a.readTime() {
			return byLibrary.eval()
		}
		out.buffer = a.time.AppendFormat(out.buffer[:0], layout.Value)
		return out.set(pins.Text, out.buffer), nil
	})
}

// numeric applies a function to a number. Its result has the given kind, or for Null that of the number.
func numeric(operand step, kind pins.Type, apply func(number) number) step {
	kindFor := func(given pins.Type) pins.Type {
		if kind != pins.Null {
			return kind
		}
		return calculatedKind(given, given)
	}
	return unary(operand, func() pins.Type {
		if kind != pins.Null {
			return kind
		}
		return kindFor(operand.kind())
	}, func(out, a *value) (*value, error) {
		switch {
		case a.isEmpty():
			return out.set(pins.Null, nil), nil
		case !a.readNumber():
			return nil, a.notANumber()
		}
		return out.setNumber(kindFor(a.kind), apply(a.number)), nil
	})
}

// textual applies a function that appends to out. Null stays null.
func textual(operand step, apply func(out, text []byte) []byte) step {
	return unary(operand, always(pins.Text), func(out, a *value) (*value, error) {
		if a.kind == pins.Null {
			return a, nil
		}
		out.buffer = apply(out.buffer[:0], a.bytes())
		out.fromData, out.column = a.fromData, a.column // trim(Row.qty) is as much a number as Row.qty
		return out.set(pins.Text, out.buffer), nil
	})
}

func trimmed(out, text []byte) []byte { return append(out, bytes.TrimSpace(text)...) }

func recased(recase func(rune) rune) func(out, text []byte) []byte {
	var ascii [utf8.RuneSelf]byte
	for r := range rune(utf8.RuneSelf) {
		ascii[r] = byte(recase(r))
	}
	return func(out, text []byte) []byte {
		for _, r := range string(text) {
			if r < utf8.RuneSelf {
				out = append(out, ascii[r])
			} else {
				out = utf8.AppendRune(out, recase(r))
			}
		}
		return out
	}
}

func length(out, a *value) (*value, error) {
	count := utf8.RuneCount(a.bytes())
	if a.kind == pins.JSON {
		count = runtime.Len(a.any())
	}
	return out.setNumber(pins.Integer, number{small: int64(count)}), nil
}

func toDate(out, a *value) (*value, error) {
	switch {
	case a.isEmpty():
		return out.set(pins.Null, nil), nil
	case !a.readTime():
		return nil, a.notATime()
	}
	layout := "2006-01-02T15:04:05.999999999"
	if bytes.ContainsAny(bytes.TrimSpace(a.text)[len(time.DateOnly):], "Z+-") {
		layout = time.RFC3339Nano
	}
	out.buffer = a.time.AppendFormat(out.buffer[:0], layout)
	out.set(pins.DateTime, out.buffer)
	out.time, out.hasTime = a.time, true
	return out, nil
}

// count returns a value that is a whole number of modest size.
func (v *value) count() (int, bool) {
	if !v.readNumber() {
		return 0, false
	}
	n := v.number.trimmed(0)
	return int(n.small), n.large == nil && n.scale == 0 && max(n.small, -n.small) <= maxDigits
}

func round(out, a, b *value) (*value, error) {
	switch decimals, ok := b.count(); {
	case !ok:
		return nil, fmt.Errorf("round cannot keep %s decimals; give a whole number, as in round(Row.price, 2)", b)
	case a.isEmpty():
		return out.set(pins.Null, nil), nil
	case !a.readNumber():
		return nil, a.notANumber()
	default:
		return out.setNumber(pins.Decimal, a.number.rounded(decimals)), nil
	}
}

// extreme picks the higher or the lower of two values, and passes over an empty one.
func extreme(highest bool) operation {
	return func(_, a, b *value) (*value, error) {
		if b.isEmpty() {
			return a, nil
		} else if a.isEmpty() {
			return b, nil
		}
		found, err := order(a, b)
		if (found > 0) == highest {
			return a, err
		}
		return b, err
	}
}

// product multiplies numbers, or a duration by a number.
func product() operation {
	multiply := calculation(number.times)
	return func(out, a, b *value) (*value, error) {
		if b.isDuration() {
			a, b = b, a
		}
		duration, ok := a.native.(time.Duration)
		if !ok {
			return multiply(out, a, b)
		}
		nanoseconds, err := multiply(out, new(value).setString(pins.Integer, strconv.FormatInt(int64(duration), 10)), b)
		if err != nil || nanoseconds.kind == pins.Null {
			return nanoseconds, err
		}
		if whole := nanoseconds.number.rounded(0).big(); whole.IsInt64() {
			return out.setAny(time.Duration(whole.Int64()))
		}
		return nil, fmt.Errorf("%s times %s is more than the 292 years that a duration can hold", a, b)
	}
}

// power is exact for an exponent that is whole.
func power(out, a, b *value) (*value, error) {
	switch exponent, whole := b.count(); {
	case a.isEmpty() || b.isEmpty():
		return out.set(pins.Null, nil), nil
	case !a.readNumber():
		return nil, a.notANumber()
	case !b.readNumber():
		return nil, b.notANumber()
	case whole && exponent >= 0 && exponent*len(a.bytes()) <= 10*maxDigits:
		result := number{small: 1}
		for range exponent {
			result = result.times(a.number)
		}
		return out.setNumber(pins.Decimal, result), nil
	}
	return out.setAny(math.Pow(a.number.float(), b.number.float()))
}
