package expr

import (
	"bytes"
	"cmp"
	"fmt"
	"reflect"
	"time"
	"unicode"

	"github.com/expr-lang/expr/vm/runtime"

	"github.com/flowrun/flowrun/pins"
)

// operation computes a result from two operands, in out unless it is one of them.
type operation func(out, a, b *value) (*value, error)

func (v *value) setTruth(truth bool) *value {
	const words = "truefalse"
	if len(v.buffer) == 0 {
		v.buffer = []byte(words)
	}
	if truth {
		return v.set(pins.Boolean, v.buffer[:4])
	}
	return v.set(pins.Boolean, v.buffer[4:])
}

func (v *value) isDuration() bool {
	_, ok := v.native.(time.Duration)
	return ok
}

// order compares two values that are not empty. Text is read as what the other side is.
func order(a, b *value) (int, error) {
	numbers, times := a.isNumber() || b.isNumber(), a.isTime() || b.isTime()
	if a.kind == pins.Text && b.kind == pins.Text {
		if a.isDuration() || b.isDuration() {
			return orderOfDurations(a, b)
		}
		// Cells are ordered by what they spell, so that 10 is above 9. Beside text that the expression
		// gives, that text decides.
		numbers = b.fromData && a.readNumber() || a.fromData && b.readNumber()
		times = !numbers && (b.fromData && a.readTime() || a.fromData && b.readTime())
	}
	switch {
	case numbers && !a.readNumber():
		return 0, a.notANumber()
	case numbers && !b.readNumber():
		return 0, b.notANumber()
	case numbers:
		return a.number.compare(b.number), nil
	case times && !a.readTime():
		return 0, a.notATime()
	case times && !b.readTime():
		return 0, b.notATime()
	case times:
		return a.time.Compare(b.time), nil
	case a.kind != pins.Text || b.kind != pins.Text:
		return 0, fmt.Errorf("%s and %s have no order; compare numbers, dates or text", a, b)
	case a.fromData && a.hidesOrder() && b.looksNumeric():
		return 0, a.hasNoOrder()
	case b.fromData && b.hidesOrder() && a.looksNumeric():
		return 0, b.hasNoOrder()
	}
	return bytes.Compare(a.text, b.text), nil
}

// hidesOrder reports whether text stands for an amount or a date whose order is not that of its
// characters, as 9,5 and 31/12/2026 do, and 09:30 and 2026-12 do not.
func (v *value) hidesOrder() bool {
	switch digits := len(v.text) - len(bytes.TrimLeft(v.text, "0123456789")); {
	case digits == len(v.text):
	case digits == 2 && v.text[2] == ':', digits == 4 && (v.text[4] == '-' || v.text[4] == '/'):
		return false
	}
	return v.looksNumeric()
}

func (v *value) hasNoOrder() error {
	return fmt.Errorf("%s looks like a number or a date, but would be ordered as text; "+
		"give the column its Type in the decoder's Columns, or put both sides in string()", v)
}

func orderOfDurations(a, b *value) (int, error) {
	x, errA := time.ParseDuration(string(a.text))
	y, errB := time.ParseDuration(string(b.text))
	if errA != nil || errB != nil {
		return 0, fmt.Errorf("only one of %s and %s is a duration; write one as duration('36h')", a, b)
	}
	return cmp.Compare(x, y), nil
}

// ordering returns the operation that is true for these results of order, and false for an empty operand.
func ordering(below, equal, above bool) operation {
	results := [...]bool{below, equal, above}
	return func(out, a, b *value) (*value, error) {
		if a.isEmpty() || b.isEmpty() {
			return out.setTruth(false), nil
		}
		found, err := order(a, b)
		return out.setTruth(results[found+1]), err
	}
}

func equalValues(a, b *value) (bool, error) {
	switch {
	case a.isEmpty() || b.isEmpty():
		return a.isEmpty() && b.isEmpty(), nil
	case a.kind == pins.Text && b.kind == pins.Text && a.native == nil && b.native == nil:
		// Two cells may hold one amount as 10.0 and 10.00. A leading zero marks a code.
		return bytes.Equal(a.text, b.text) || a.fromData && b.fromData && a.isAmount() && b.isAmount() && a.number.compare(b.number) == 0, nil
	case a.kind == pins.JSON || b.kind == pins.JSON:
		return equal(a.any(), b.any())
	case a.kind == pins.Boolean || b.kind == pins.Boolean:
		x, errA := a.truth()
		y, errB := b.truth()
		return x == y, cmp.Or(errA, errB)
	}
	found, err := order(a, b)
	return found == 0, err
}

func (v *value) isAmount() bool {
	isCode := len(v.text) > 1 && v.text[0] == '0' && v.text[1] != '.' || bytes.ContainsAny(v.text, "eE")
	return !isCode && v.readNumber()
}

func equality(want bool) operation {
	return func(out, a, b *value) (*value, error) {
		found, err := equalValues(a, b)
		return out.setTruth(found == want), err
	}
}

// isAmong reports a mismatch of kinds only when no item matches, so that a list may mix them.
func isAmong(wanted *value, items []*value) (found bool, mismatch error) {
	for _, item := range items {
		equal, err := equalValues(wanted, item)
		if equal && err == nil {
			return true, nil
		}
		mismatch = cmp.Or(mismatch, err)
	}
	return false, mismatch
}

// membership is the operator in, for a collection that is not written out as a list.
func membership() operation {
	var text []byte // of the list that items holds
	var items []*value
	return func(out, wanted, collection *value) (*value, error) {
		if !bytes.Equal(text, collection.bytes()) || items == nil {
			switch list := reflect.ValueOf(collection.any()); list.Kind() {
			case reflect.Invalid:
				return out.setTruth(false), nil
			case reflect.Map:
				return out.setTruth(runtime.In(string(wanted.bytes()), list.Interface())), nil
			case reflect.Slice:
				fresh := make([]*value, list.Len())
				for i := range fresh {
					var err error
					if fresh[i], err = new(value).setAny(list.Index(i).Interface()); err != nil {
						return nil, err
					}
				}
				text, items = bytes.Clone(collection.text), fresh
			default:
				return nil, fmt.Errorf("%s is no list; to search in text, use contains", collection)
			}
		}
		found, err := isAmong(wanted, items)
		return out.setTruth(found), err
	}
}

func onText(test func(text, part []byte) bool) operation {
	return func(out, a, b *value) (*value, error) { return out.setTruth(test(a.bytes(), b.bytes())), nil }
}

// calculation returns the operation on two numbers, which gives null if one is empty.
// Its result is an integer if both are.
func calculation(calculate func(a, b number) number) operation {
	return func(out, a, b *value) (*value, error) {
		switch {
		case a.isEmpty() || b.isEmpty():
			return out.set(pins.Null, nil), nil
		case !a.readNumber():
			return nil, a.notANumber()
		case !b.readNumber():
			return nil, b.notANumber()
		}
		return out.setNumber(calculatedKind(a.kind, b.kind), calculate(a.number, b.number)), nil
	}
}

func calculatedKind(a, b pins.Type) pins.Type {
	if a == pins.Integer && b == pins.Integer {
		return pins.Integer
	}
	return pins.Decimal
}

func division(divide func(a, b number) number) operation {
	calculate := calculation(divide)
	return func(out, a, b *value) (*value, error) {
		if !a.isEmpty() && b.readNumber() && b.number.sign() == 0 {
			return nil, errDivisionByZero
		}
		return calculate(out, a, b)
	}
}

func remainder(a, b number) number {
	_, rest := a.split(b)
	return rest
}

// withTimes leaves to the library a sum or a difference that has a time or a duration in it.
func withTimes(ofTimes func(a, b any) any, otherwise operation) operation {
	operand := func(v *value) any {
		if v.readTime() {
			return v.time
		}
		return v.any()
	}
	return func(out, a, b *value) (*value, error) {
		switch {
		case !a.isDuration() && !b.isDuration() && (!a.isTime() || !b.isTime()):
			return otherwise(out, a, b)
		case a.isEmpty() || b.isEmpty():
			return out.set(pins.Null, nil), nil
		case !a.isDuration() && !a.readTime():
			return nil, a.notATime()
		case !b.isDuration() && !b.readTime():
			return nil, b.notATime()
		}
		return out.setAny(ofTimes(operand(a), operand(b)))
	}
}

// addition adds numbers and joins text, and refuses to guess where either could be meant.
func addition() operation {
	add := calculation(number.plus)
	return func(out, a, b *value) (*value, error) {
		written := func(v *value) bool { return v.kind == pins.Text && !v.fromData }
		computed := func(v *value) bool { return v.isNumber() && !v.fromData }
		switch {
		case written(a) && computed(b), computed(a) && written(b):
			return nil, fmt.Errorf("%s + %s mixes text and a number; to add, put the text in float(), and to join, put the number in string()", a, b)
		case written(a) || written(b):
		case a.isNumber() || b.isNumber(), a.kind == pins.Null && b.kind == pins.Null:
			return add(out, a, b)
		case a.looksNumeric() && (b.looksNumeric() || b.isEmpty()), a.isEmpty() && b.looksNumeric():
			return nil, fmt.Errorf("%s and %s are text that could be added or joined; write float(x) + y to add, or string(x) + y to join", a, b)
		}
		out.buffer = append(append(out.buffer[:0], a.bytes()...), b.bytes()...)
		return out.set(pins.Text, out.buffer), nil
	}
}

// looksNumeric includes what is no number to us, such as 1,50 and $5.
func (v *value) looksNumeric() bool {
	return bytes.ContainsAny(v.text, "0123456789") && !bytes.ContainsFunc(v.text, unicode.IsLetter)
}
