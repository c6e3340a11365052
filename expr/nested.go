package expr

import (
	"bytes"
	"unicode/utf8"

	"github.com/expr-lang/expr/ast"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/flowrun/flowrun/pins"
)

// nestedPath leads into the text of a JSON cell, without building its value. The cell's type promises
// that the text is JSON, so nothing here checks that.
type nestedPath []pathStep

type pathStep struct {
	key   string
	index int // -1 for a key
}

// cellPath takes apart Row.customer.phones[0], with or without ?. in it.
func cellPath(node ast.Node) (from Column, path nestedPath, ok bool) {
	if chain, ok := node.(*ast.ChainNode); ok {
		node = chain.Node
	}
	member, ok := node.(*ast.MemberNode)
	if !ok || member.Method {
		return Column{}, nil, false
	}
	if variable, name := field(member); variable == "Row" && name != nil {
		return Column{name.Value, member.Optional}, nil, true
	}
	from, path, ok = cellPath(member.Node)
	switch property := member.Property.(type) {
	case *ast.StringNode:
		return from, append(path, pathStep{property.Value, -1}), ok
	case *ast.IntegerNode:
		return from, append(path, pathStep{index: property.Value}), ok
	}
	return Column{}, nil, false
}

// field is the rule that gives the single value at the end of the path.
func (path nestedPath) field(a *scalar, room *texts) bool {
	text, ok := path.follow(a)
	if !ok {
		return false
	}
	switch text[0] {
	case '{', '[': // the plain path sorts their keys
		return false
	case '"':
		a.setText(pins.Text, text[1:len(text)-1])
		if bytes.IndexByte(text, '\\') >= 0 {
			unquoted, err := jsontext.AppendUnquote(*room, text)
			if err != nil {
				return false
			}
			a.text = room.extend(unquoted)
		}
	case 't', 'f':
		a.setTruth(text[0] == 't')
	case 'n':
		a.setText(pins.Null, nil)
	default:
		n, ok := parseNumber(text)
		if !ok || len(text) > floatDigits || bytes.ContainsAny(text, "eE") {
			return false
		}
		a.setNumber(pins.Integer, n.trimmed(0))
		if n.scale > 0 {
			a.kind = pins.Decimal
		}
	}
	a.fromData = true
	return true
}

// length is the rule for len of a list at the end of the path, or of a cell that is not nested.
func (path nestedPath) length(a *scalar, _ *texts) bool {
	count := 0
	if len(path) == 0 && a.kind != pins.JSON {
		count = utf8.RuneCount(a.text)
	} else if list, ok := path.follow(a); ok && list[0] == '[' {
		for item, rest := cutValue(list[1:]); len(item) > 0; item, rest = cutValue(rest) {
			count++
		}
	} else {
		return false
	}
	a.setNumber(pins.Integer, number{small: int64(count)})
	return true
}

// follow returns the text at the end of the path, or false if a step finds no list or object to go into.
func (path nestedPath) follow(cell *scalar) (text []byte, ok bool) {
	text, ok = cell.text, cell.kind == pins.JSON && len(cell.text) > 0
	for _, step := range path {
		switch {
		case ok && step.index < 0 && text[0] == '{':
			text, ok = memberOf(text[1:], step.key)
		case ok && step.index >= 0 && text[0] == '[':
			text, ok = itemOf(text[1:], step.index)
		default:
			return nil, false
		}
	}
	return text, ok
}

var nullText = []byte("null")

// memberOf returns the last value with a key, or null. It gives up at a key that has an escape.
func memberOf(members []byte, key string) (found []byte, ok bool) {
	found = nullText
	for name, rest := cutValue(members); len(name) > 1; name, rest = cutValue(rest) {
		if bytes.IndexByte(name, '\\') >= 0 {
			return nil, false
		}
		var value []byte
		value, rest = cutValue(rest)
		if string(name[1:len(name)-1]) == key {
			found = value
		}
	}
	return found, len(found) > 0
}

func itemOf(items []byte, index int) (item []byte, ok bool) {
	item, items = cutValue(items)
	for ; index > 0 && len(item) > 0; index-- {
		item, items = cutValue(items)
	}
	return item, len(item) > 0
}

var isPunctuation = [256]bool{'"': true, '{': true, '[': true, '}': true, ']': true, ',': true, ':': true}

// cutValue cuts off the first value or key of what a list or an object holds, with the punctuation after it.
func cutValue(text []byte) (value, rest []byte) {
	depth := 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case !isPunctuation[c]:
		case c == '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '{' || c == '[':
			depth++
		case depth == 0:
			if i > 0 && (text[0] <= ' ' || text[i-1] <= ' ') {
				return bytes.TrimSpace(text[:i]), text[i+1:]
			}
			return text[:i], text[i+1:]
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil, nil
}
