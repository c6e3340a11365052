package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/expr-lang/expr/parser"

	"github.com/flowrun/flowrun/pins"
)

// RowProgram is a compiled expression about a row. Operators and the common functions work on the
// cells' own text, with exact decimals; the rest of the language is left to the library.
// It is not safe for concurrent use.
type RowProgram struct {
	uses
	root    step
	columns []Column

	named      []namedStep // the aggregates and the cells of Titles and Footer that it reads
	passedOver bool        // it reads Titles or Footer

	env       *Env
	block     *pins.Records
	blocks    int   // how many have been bound
	positions []int // of columns in the block, or -1
	row       []pins.Cell

	evaluations int // how many have begun
	items       int // of lists, gone through in the current one

	fastPath
}

// Column is a column that an expression names.
type Column struct {
	Name     string
	Optional bool // it counts as null where it is missing
}

// step is a compiled part of an expression. Its value is valid until it is evaluated again.
type step struct {
	eval func() (*value, error)
	// kind returns the type of the results in the bound block, or Null if that is not known.
	kind func() pins.Type
}

type namedStep struct {
	name string
	step
}

// CompileRow checks an expression that can use Row. Its errors take one line.
func CompileRow(source string, scope Scope) (*RowProgram, error) {
	tree, err := parseRow(source)
	if err != nil {
		return nil, err
	}
	p, err := newRowCompiler(tree.Source, scope).program(tree.Node)
	if err != nil {
		return nil, err
	}
	p.compileTwin = func() (*RowProgram, error) { return CompileRow(source, scope) }
	return p, nil
}

func parseRow(source string) (*parser.Tree, error) {
	if !utf8.ValidString(source) {
		return nil, errors.New("the expression is not UTF-8 text; save the flow as UTF-8")
	}
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, compileError(err)
	}
	return tree, nil
}

// Columns lists the columns that the expression names.
func (p *RowProgram) Columns() []Column { return p.columns }

// Bind makes block the one whose rows are evaluated. Positions says where it has each of
// [RowProgram.Columns], with -1 for one that is missing.
func (p *RowProgram) Bind(env *Env, block *pins.Records, positions []int) {
	p.env, p.block, p.positions = env, block, positions
	p.blocks++
	p.window.start, p.window.end = 0, 0
}

// Type returns the type of the results for the bound block, or Null if it varies or is not known.
// Before any Bind, it is the type that they have for every block.
func (p *RowProgram) Type() pins.Type { return p.root.kind() }

// Test evaluates a condition on a row of the bound block.
func (p *RowProgram) Test(row int) (bool, error) {
	if known := p.known(row); known != nil && known.kind == pins.Boolean {
		return known.text[0] == 't', nil
	}
	result, err := p.evalRow(p.root, row)
	if err != nil {
		return false, err
	}
	return result.truth()
}

// Value evaluates the expression on a row of the bound block. The text is valid until the next call.
func (p *RowProgram) Value(row int) (pins.Type, []byte, error) {
	if known := p.known(row); known != nil {
		return known.kind, p.asValue(known).bytes(), nil
	}
	result, err := p.evalRow(p.root, row)
	if err != nil {
		return pins.Null, nil, err
	}
	return result.kind, result.bytes(), nil
}

func (p *RowProgram) evalRow(plain step, row int) (*value, error) {
	p.row = p.block.Row(row)
	return p.eval(plain)
}

func (p *RowProgram) eval(plain step) (_ *value, err error) {
	defer func() { // the library's operators panic at operands that do not fit
		if cause := recover(); cause != nil {
			err = errors.New(oneLine(fmt.Sprint(cause)))
		}
	}()
	p.evaluations, p.items = p.evaluations+1, 0
	return plain.eval()
}

// position returns the index of a column in p.columns, where it is added if need be.
func (p *RowProgram) position(column Column) int {
	if !slices.Contains(p.columns, column) {
		p.columns = append(p.columns, column)
	}
	return slices.Index(p.columns, column)
}

func (p *RowProgram) cell(column Column) step {
	i, out := p.position(column), &value{fromData: true, column: column.Name}
	return step{
		eval: func() (*value, error) {
			var cell pins.Cell
			if at := p.positions[i]; at >= 0 {
				cell = p.row[at]
			}
			return out.set(cell.Type(), cell.In(p.block.Data())), nil
		},
		kind: func() pins.Type {
			if at := p.positions[i]; at >= 0 {
				return p.block.Schema.Columns[at].Type
			}
			return pins.Null
		},
	}
}

// cellAt returns a cell of the bound block, or null for the position -1.
func (p *RowProgram) cellAt(row, position int) pins.Cell {
	if position < 0 {
		return 0
	}
	return p.block.Row(row)[position]
}

// FindColumn returns the position of the column with this name, or else of the only one that differs
// from it in letter case and outer spaces, or -1.
func FindColumn(columns []pins.Column, name string) int {
	if exact := slices.IndexFunc(columns, func(c pins.Column) bool { return c.Name == name }); exact >= 0 {
		return exact
	}
	similar := func(c pins.Column) bool { return strings.EqualFold(strings.TrimSpace(c.Name), strings.TrimSpace(name)) }
	first := slices.IndexFunc(columns, similar)
	if slices.ContainsFunc(columns[first+1:], similar) {
		return -1
	}
	return first
}
