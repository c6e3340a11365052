package expr

import (
	"bytes"
	"unicode"

	"github.com/flowrun/flowrun/pins"
)

// scalar is the fast path's value: a [value] without what only messages, times and lists need.
type scalar struct {
	kind      pins.Type
	fromData  bool
	hasNumber bool
	number    number
	text      []byte // lacking only while a number has not been written out
}

// unknown is the kind of a scalar whose row has to be evaluated by the plain path as a whole.
const unknown = pins.JSON + 1

// texts holds the text that the fast path computes.
type texts []byte

// maxTextBytes bounds it, however long the results. Rows beyond that are evaluated one at a time.
const maxTextBytes = 1 << 20

func (t *texts) isFull() bool { return len(*t) > maxTextBytes }

// extend takes the texts with something appended, and returns that.
func (t *texts) extend(longer []byte) []byte {
	added := longer[len(*t):len(longer):len(longer)]
	*t = longer
	return added
}

func (t *texts) join(a, b []byte) []byte { return t.extend(append(append(*t, a...), b...)) }

var trueText, falseText = []byte("true"), []byte("false")

func (s *scalar) setText(kind pins.Type, text []byte) {
	s.kind, s.fromData, s.hasNumber, s.text = kind, false, false, text
}

func (s *scalar) setNumber(kind pins.Type, n number) {
	s.kind, s.fromData, s.hasNumber, s.number, s.text = kind, false, true, n, nil
}

func (s *scalar) setTruth(truth bool) {
	s.setText(pins.Boolean, falseText)
	if truth {
		s.text = trueText
	}
}

func (s *scalar) isNumber() bool { return s.kind == pins.Integer || s.kind == pins.Decimal }
func (s *scalar) isEmpty() bool  { return isEmpty(s.kind, s.text) }

// truth reads a value that a comparison or the like has given.
func (s *scalar) truth() (truth, ok bool) {
	ok = s.kind == pins.Boolean && !s.fromData
	return ok && s.text[0] == 't', ok
}

// readNumber reports whether the value is a number or spells one without spaces, and fills s.number.
func (s *scalar) readNumber() bool {
	if !s.hasNumber {
		s.number, s.hasNumber = parseNumber(s.text)
	}
	return s.hasNumber
}

func (s *scalar) bytes(room *texts) []byte {
	if s.text == nil && s.hasNumber {
		s.text = room.extend(s.number.append(*room))
	}
	return s.text
}

// A rule replaces a with the result that the plain path would give, or reports false to leave it to that.
type (
	unaryRule  func(a *scalar, room *texts) bool
	binaryRule func(a, b *scalar, room *texts) bool
)

var unaryOperators = map[string]unaryRule{"!": negate, "not": negate, "-": onNumber(pins.Null, number.negated)}

var unaryFunctions = map[string]unaryRule{
	"float": onNumber(pins.Decimal, func(n number) number { return n }),
	"int":   onNumber(pins.Integer, func(n number) number { return n.whole(0) }),
	"round": onNumber(pins.Integer, func(n number) number { return n.rounded(0) }),
	"abs":   onNumber(pins.Null, number.abs),
	"upper": retext(recased(unicode.ToUpper)),
	"lower": retext(recased(unicode.ToLower)),
	"trim":  retext(trimmed),
	"string": func(a *scalar, room *texts) bool {
		a.setText(pins.Text, a.bytes(room))
		return true
	},
}

var binaryOperators = map[string]binaryRule{
	"+": addOrJoin(), "-": onNumbers(number.minus), "*": onNumbers(number.times), "/": divide,
	"==": equalTo(true), "!=": equalTo(false),
	"<": ordered(true, false, false), "<=": ordered(true, true, false),
	">": ordered(false, false, true), ">=": ordered(false, true, true),
	"contains": onTexts(bytes.Contains), "startsWith": onTexts(bytes.HasPrefix), "endsWith": onTexts(bytes.HasSuffix),
}

func negate(a *scalar, _ *texts) bool {
	truth, ok := a.truth()
	a.setTruth(!truth)
	return ok
}

// onNumber is the rule for [numeric].
func onNumber(kind pins.Type, apply func(number) number) unaryRule {
	return func(a *scalar, _ *texts) bool {
		switch {
		case a.isEmpty():
			a.setText(pins.Null, nil)
		case !a.readNumber():
			return false
		case kind == pins.Null:
			a.setNumber(calculatedKind(a.kind, a.kind), apply(a.number))
		default:
			a.setNumber(kind, apply(a.number))
		}
		return true
	}
}

// retext is the rule for [textual].
func retext(apply func(out, text []byte) []byte) unaryRule {
	return func(a *scalar, room *texts) bool {
		if a.kind != pins.Null {
			text := a.bytes(room)
			a.kind, a.hasNumber, a.text = pins.Text, false, room.extend(apply(*room, text))
		}
		return true
	}
}

// onNumbers is the rule for [calculation].
func onNumbers(calculate func(a, b number) number) binaryRule {
	return func(a, b *scalar, _ *texts) bool {
		switch {
		case a.readNumber() && b.readNumber():
			a.setNumber(calculatedKind(a.kind, b.kind), calculate(a.number, b.number))
		case a.isEmpty() || b.isEmpty():
			a.setText(pins.Null, nil)
		default:
			return false
		}
		return true
	}
}

// addOrJoin is the rule for [addition].
func addOrJoin() binaryRule {
	add := onNumbers(number.plus)
	return func(a, b *scalar, room *texts) bool {
		written := a.kind == pins.Text && !a.fromData || b.kind == pins.Text && !b.fromData
		computed := a.isNumber() && !a.fromData || b.isNumber() && !b.fromData
		if !written {
			return (a.isNumber() || b.isNumber()) && add(a, b, room)
		}
		if !computed {
			a.setText(pins.Text, room.join(a.bytes(room), b.bytes(room)))
		}
		return !computed
	}
}

func divide(a, b *scalar, _ *texts) bool {
	ok := a.readNumber() && b.readNumber() && b.number.sign() != 0
	if ok {
		a.setNumber(pins.Decimal, a.number.dividedBy(b.number))
	}
	return ok
}

func roundTo(a, b *scalar, _ *texts) bool {
	ok := a.readNumber() && b.readNumber() && b.number.large == nil && b.number.scale == 0 && uint64(b.number.small) <= smallDigits
	if ok {
		a.setNumber(pins.Decimal, a.number.rounded(int(b.number.small)))
	}
	return ok
}

// equalTo is the rule for [equality].
func equalTo(want bool) binaryRule {
	return func(a, b *scalar, _ *texts) bool {
		var equal bool
		switch {
		case a.isEmpty() || b.isEmpty():
			equal = a.isEmpty() && b.isEmpty()
		case a.kind == pins.Text && b.kind == pins.Text:
			equal = bytes.Equal(a.text, b.text)
			if !equal && a.fromData && b.fromData { // they may be one amount
				return false
			}
		case max(a.kind, b.kind) <= pins.Decimal && a.readNumber() && b.readNumber():
			equal = a.number.compare(b.number) == 0
		default:
			return false
		}
		a.setTruth(equal == want)
		return true
	}
}

// ordered is the rule for [ordering].
func ordered(below, equal, above bool) binaryRule {
	results := [...]bool{below, equal, above}
	return func(a, b *scalar, _ *texts) bool {
		asNumbers := a.isNumber() || b.isNumber() || a.kind == pins.Text && b.kind == pins.Text && (a.fromData || b.fromData)
		switch {
		case a.isEmpty() || b.isEmpty():
			a.setTruth(false)
		case asNumbers && a.readNumber() && b.readNumber():
			a.setTruth(results[a.number.compare(b.number)+1])
		default:
			return false
		}
		return true
	}
}

func onTexts(test func(text, part []byte) bool) binaryRule {
	return func(a, b *scalar, room *texts) bool {
		a.setTruth(test(a.bytes(room), b.bytes(room)))
		return true
	}
}
