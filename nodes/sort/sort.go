// Package sort is the Sort node.
package sort

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flowrun/flowrun/engine"
	"github.com/flowrun/flowrun/expr"
	"github.com/flowrun/flowrun/nodes/kit/rows"
	"github.com/flowrun/flowrun/pins"
)

// Type declares the node.
var Type = engine.Consumer("Sort", `Orders the rows of a batch.
Rows that are equal in By keep their order. Empty values come first, then numbers, then dates and times, then text by its code points. Text that spells a number, or a date in ISO form, counts as one. What does not fit in memory waits on disk.`, (*node).begin)

type node struct {
	Output engine.Output[*pins.Records] `doc:"The rows in order, when the batch ends."`

	By         []string `required:"true" fixed:"true" columns:"Input" doc:"The columns to order by, the most important first. A minus before a name, as in -total, puts the greatest first."`
	AsText     []string `fixed:"true" columns:"Input" doc:"The columns of By to order by their characters alone, so that 10 comes before 9."`
	BatchScope engine.BatchScope
}

func (n *node) Check(c *engine.Checker) {
	if !c.Known("By") {
		return
	}
	if len(n.By) == 0 || slices.Contains(n.names(), "") {
		c.Errorf("By", "name the columns to order by; a minus, as in -total, puts the greatest first")
	}
	for _, name := range n.AsText {
		if !containsFold(n.names(), name) {
			c.Errorf("AsText", "%s is not in By; add it there, or remove it here", name)
		}
	}
}

func (n *node) names() (names []string) {
	for _, by := range n.By {
		names = append(names, strings.TrimPrefix(by, "-"))
	}
	return names
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// eachKey visits the order key of each row.
func (n *node) eachKey(c *engine.Call, block *pins.Records, visit func(key []byte, row int) error) error {
	names := n.names()
	columns, err := rows.Columns(c, block, "By", names)
	if err != nil {
		return err
	}
	asText := make([]bool, len(names))
	for i, name := range names {
		asText[i] = containsFold(n.AsText, name)
	}
	var key []byte
	for row := range block.Len() {
		key = key[:0]
		for i, column := range columns {
			start := len(key)
			switch kind, text := block.Value(row, column); {
			case asText[i]:
				key = expr.AppendTextOrderKey(key, text)
			case kind == pins.Text && hidesOrder(text):
				return c.BadRow(row, fmt.Errorf("By: %.80q in column %s looks like a number or a date, but would be ordered as text; "+
					"give the column its Type in the decoder's Columns, or name it in AsText", text, names[i]))
			default:
				key = expr.AppendOrderKey(key, kind, text)
			}
			if n.By[i][0] == '-' {
				expr.ReverseOrder(key[start:])
			}
		}
		if err := visit(key, row); err != nil {
			return err
		}
	}
	return nil
}

// localForm matches amounts such as 9,5, 1,250.40 and $5, and dates such as 31/12/2026.
var localForm = regexp.MustCompile(`^(?:[-+]?\d[\d.']*(?:,\d+)+(?:\.\d+)?|-?\p{Sc} ?-?\d[\d.,]*|-?\d[\d.,]* ?[\p{Sc}%]|\d\d?[./-]\d\d?[./-]\d{4}(?: .*)?|\d\d?/\d\d?/\d\d)$`)

// hidesOrder reports whether text stands for an amount or a date whose order is not that of its characters.
func hidesOrder(text []byte) bool {
	text = bytes.TrimSpace(text)
	isLetter := len(text) > 0 && 'A' <= text[0] && text[0] <= 'z'
	if isLetter || len(text) >= len("2026-") && text[4] == '-' {
		return false
	}
	points := 0
	for i, b := range text {
		if b == '.' {
			points++
		}
		if points > 1 || (b < '0' || b > '9') && b != '.' && (i > 0 || b != '-') { // no plain number, which is the common case
			return localForm.Match(text)
		}
	}
	return false
}

// Vet implements engine.Vetter.
func (n *node) Vet(c *engine.Call, _ engine.Sink[*pins.Records]) func(*pins.Records) error {
	return func(block *pins.Records) error { return n.eachKey(c, block, func([]byte, int) error { return nil }) }
}

type sink struct {
	*node
	call *engine.Call
	rows *rows.Sorted
}

func (n *node) begin(c *engine.Call) (engine.Sink[*pins.Records], error) {
	return &sink{n, c, rows.NewSorted(c)}, nil
}

func (s *sink) Add(block *pins.Records) error {
	s.rows.Bind(block)
	return s.eachKey(s.call, block, s.rows.AddRow)
}

func (s *sink) Finish() error {
	defer s.Abort()
	return s.rows.Emit(s.Output.Emit, nil)
}

func (s *sink) Abort() { s.rows.Discard() }
