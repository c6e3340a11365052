package expr

import (
	"errors"
	"fmt"

	"github.com/expr-lang/expr/ast"

	"github.com/flowrun/flowrun/pins"
)

// defineTable defines the variables that describe the rows' table: Schema, Titles and Footer. A cell
// at a fixed place, such as Titles[0][1], becomes a variable of its own, which allocates nothing.
func (c *rowCompiler) defineTable(root *ast.Node) {
	p, name := c.RowProgram, new(value)
	c.variables["Schema"] = step{func() (*value, error) { return name.setString(pins.Text, p.block.Schema.Name), nil }, always(pins.Text)}
	c.variables["Titles"], c.variables["Footer"] = p.passedOverList("Titles"), p.passedOverList("Footer")
	p.passedOver = mentions(*root, "Titles", "Footer")
	if !c.atEnd && mentions(*root, "Footer") {
		c.fail(errors.New("Footer is known only after the last row; use it in Check's Totals, outside sum and the other aggregates"))
	}
	ast.Walk(root, visitor(func(place *ast.Node) {
		line, column, isCell := fixedIndex(*place)
		list, row, isRow := fixedIndex(line)
		if variable, ok := list.(*ast.IdentifierNode); isCell && isRow && ok && mentions(variable, "Titles", "Footer") {
			name := fmt.Sprintf("%s[%d][%d]", variable.Value, row, column)
			c.define(name, p.passedOverCell(name, variable.Value, row, column))
			ast.Patch(place, &ast.IdentifierNode{Value: name})
		}
	}))
}

// fixedIndex takes apart list[1] and list[-1].
func fixedIndex(node ast.Node) (list ast.Node, index int, ok bool) {
	member, ok := node.(*ast.MemberNode)
	if !ok || member.Optional {
		return nil, 0, false
	}
	property, sign := member.Property, 1
	if negated, ok := property.(*ast.UnaryNode); ok && negated.Operator == "-" {
		property, sign = negated.Node, -1
	}
	if written, ok := property.(*ast.IntegerNode); ok {
		return member.Node, sign * written.Value, true
	}
	return nil, 0, false
}

func (p *RowProgram) passedOverRows(variable string) [][]string {
	switch around := p.block.Schema.PassedOver; {
	case around == nil:
		return nil
	case variable == "Titles":
		return around.Titles
	default:
		return around.Footer
	}
}

func (p *RowProgram) passedOverList(variable string) step {
	out, builtFor := new(value), 0
	return step{kind: always(pins.JSON), eval: func() (*value, error) {
		if builtFor == p.blocks {
			return out, nil
		}
		list := []any{}
		for _, row := range p.passedOverRows(variable) {
			cells, _ := itemsOf(row)
			list = append(list, cells)
		}
		builtFor = p.blocks
		return out.setPart(list)
	}}
}

// passedOverCell gives null beyond the end of a row, since decoders drop the blank cells there.
func (p *RowProgram) passedOverCell(name, variable string, row, column int) step {
	out := &value{fromData: true, passedOver: name}
	return step{kind: always(pins.Text), eval: func() (*value, error) {
		rows := p.passedOverRows(variable)
		cells, ok := itemAt(rows, row)
		if !ok {
			return nil, fmt.Errorf("there is no %s[%d], as the decoder passed over %d such rows; "+
				"if the file is complete, count from 0, or set the decoder's SkipRows or Footer", variable, row, len(rows))
		}
		if text, ok := itemAt(cells, column); ok {
			return out.setString(pins.Text, text), nil
		}
		return out.set(pins.Null, nil), nil
	}}
}

// itemAt counts a negative index from the end.
func itemAt[T any](list []T, index int) (item T, ok bool) {
	if index < 0 {
		index += len(list)
	}
	if index < 0 || index >= len(list) {
		return item, false
	}
	return list[index], true
}
