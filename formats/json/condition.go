package json

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/theory/jsonpath"
	"github.com/theory/jsonpath/spec"

	"github.com/flowrun/flowrun/formats/internal/encode"
)

// Most filters only compare single values, or test for them. Those work on the values' text, where the
// library needs each member as maps and slices.

// condition tests the values that [scanner.gather] has found. It is nil for what needs the library.
type condition func() bool

// place is a value that a condition reads, or that holds such values.
type place struct {
	step  spec.Selector // the name or the index that leads here
	below []*place
	text  []byte // nil if the current member has no such value
}

// The library does not show the arguments of a call, so they are read from how it spells them.
const (
	spelledString  = `"(?:[^"\\]|\\.)*"`
	spelledOperand = `(@(?:\[(?:` + spelledString + `|\d+)\])*|exact_number\("[^"]*"\)|` + spelledString + `|true|false|null)`
)

var spelledComparison = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^exact_compare\(` + spelledOperand + `, "([=!<>]+)", ` + spelledOperand + `\)$`)
})

// anyOf compiles a filter on the member at p.
func (p *place) anyOf(alternatives spec.LogicalOr) condition {
	compiled := make([][]condition, len(alternatives))
	for i, terms := range alternatives {
		for _, term := range terms {
			test := p.term(term)
			if test == nil {
				return nil
			}
			compiled[i] = append(compiled[i], test)
		}
	}
	fails := func(test condition) bool { return !test() }
	allHold := func(terms []condition) bool { return !slices.ContainsFunc(terms, fails) }
	return func() bool { return slices.ContainsFunc(compiled, allHold) }
}

func (p *place) term(term spec.BasicExpr) condition {
	switch term := term.(type) {
	case *spec.ParenExpr:
		return p.anyOf(term.LogicalOr)
	case *spec.NotParenExpr:
		return not(p.anyOf(term.LogicalOr))
	case *spec.ExistExpr:
		return exists(p.at(term.PathQuery))
	case *spec.NonExistExpr:
		return not(exists(p.at(term.PathQuery)))
	case *spec.FuncExpr:
		if match := spelledComparison().FindStringSubmatch(term.String()); match != nil {
			if left, right := p.operand(match[1]), p.operand(match[3]); left != nil && right != nil {
				return func() bool { return holdsOnText(left.text, match[2], right.text) }
			}
		}
	}
	return nil
}

func not(test condition) condition {
	if test == nil {
		return nil
	}
	return func() bool { return !test() }
}

func exists(value *place) condition {
	if value == nil {
		return nil
	}
	return func() bool { return value.text != nil }
}

// operand returns the place of a query, or one that always has a literal.
func (p *place) operand(spelled string) *place {
	if query, ok := strings.CutPrefix(spelled, "@"); ok {
		parsed, err := jsonpath.Parse("$" + query)
		if err != nil {
			return nil
		}
		return p.at(parsed.Query())
	}
	if text, err := strconv.Unquote(spelled); err == nil {
		return &place{text: encode.AppendJSONString(nil, []byte(text))}
	}
	return &place{text: []byte(strings.TrimSuffix(strings.TrimPrefix(spelled, `exact_number("`), `")`))}
}

// at returns the place that a query leads to, or nil unless it has only names and indexes from 0.
func (p *place) at(query *spec.PathQuery) *place {
	if query.Singular() == nil {
		return nil
	}
	for _, segment := range query.Segments() {
		step := segment.Selectors()[0]
		if index, ok := step.(spec.Index); ok && index < 0 {
			return nil
		}
		known := slices.IndexFunc(p.below, func(below *place) bool { return below.step == step })
		if known < 0 {
			known, p.below = len(p.below), append(p.below, &place{step: step})
		}
		p = p.below[known]
	}
	return p
}

func (p *place) forget() {
	p.text = nil
	for _, below := range p.below {
		below.forget()
	}
}

// member returns the place of an object's or an array's member, or nil.
func (p *place) member(bracket byte, key []byte, index int) *place {
	for _, below := range p.below {
		if selects(below.step, bracket, key, index) {
			return below
		}
	}
	return nil
}

// gather checks the value at i, and notes its text at p and that of its parts below p.
func (s *scanner) gather(i, depth int, p *place) (end int) {
	p.forget() // the last of two equal keys counts
	start, bracket := i, s.at(i)
	if len(p.below) == 0 || bracket != '{' && bracket != '[' {
		i = s.skip(i, depth)
		p.text = s.text[start:i]
		return i
	}
	for index := 0; ; index++ {
		next, key, more := s.member(i, bracket, index == 0)
		if !more {
			p.text = s.text[start:next]
			return next
		}
		if below := p.member(bracket, key, index); below != nil {
			i = s.gather(next, depth+1, below)
		} else {
			i = s.skip(next, depth+1)
		}
	}
}

// holdsOnText is [holds] for two checked values. Nil stands for nothing.
func holdsOnText(left []byte, operator string, right []byte) bool {
	isNumber := func(text []byte) bool { return len(text) > 0 && (text[0] == '-' || text[0]-'0' < 10) }
	switch {
	case isNumber(left) && isNumber(right):
		roughLeft, _ := strconv.ParseFloat(string(left), 64)
		roughRight, _ := strconv.ParseFloat(string(right), 64)
		if roughLeft != roughRight || bytes.Equal(left, right) {
			return holdsFor(cmp.Compare(roughLeft, roughRight), roughLeft == roughRight, operator)
		}
	case len(left) > 0 && len(right) > 0 && left[0] == '"' && right[0] == '"':
		order := bytes.Compare(unescaped(left[1:len(left)-1]), unescaped(right[1:len(right)-1]))
		return holdsFor(order, order == 0, operator)
	}
	return holds(treeOf(left), operator, treeOf(right))
}

func treeOf(text []byte) any {
	if text == nil {
		return nothing{}
	}
	value, _ := (&scanner{text: text, ended: true}).tree(0, 0, nil)
	return value
}
